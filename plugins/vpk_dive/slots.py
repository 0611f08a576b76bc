"""What DIVE and DDPAE share: a clip is a sum of glimpses, each pasted into a moving box."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from annotated_types import Ge, Gt, Le
from keras import ops

from vp_keras import backend
from vp_keras.backend import Noise
from vp_keras.errors import OptionError
from vp_keras.layers import crop_boxes, paste_boxes
from vp_keras.models import Picture, Predictor, TrainingStep
from vp_keras.typing import Batch, Count, Fraction, Positive, Shape, Tensor
from vpk_dive.coders import Decoder, Encoder
from vpk_dive.latents import Futures, Means, Training, start_at
from vpk_dive.poses import Poses, boxes
from vpk_dive.vectors import Linear

MOST_OBJECTS = 16
DARK = 0.05  # The first brightness of a primed model's glimpses,
QUIET = 0.05  # and the first deviation of their latents.

Scale = Annotated[float, Gt(0.5)]


class Scene(NamedTuple):
    """A clip's latents.

    Args:
        poses: `(B, T, N, 3)`.
        appearance: `(B, T, N, A)`, or `(B, 1, N, A)` if it does not change.
        presence: `(B, K, N, 1)`: each object's weight in the context as it was seen. None, if the
            model takes every object to be there.
    """

    poses: Tensor
    appearance: Tensor
    presence: Tensor | None = None


class Slots(Predictor):
    """An unsupervised VAE of at most `objects` objects on a black ground. Its loss is the NELBO.

    Args:
        objects: Slots, each of which learns to follow one object.
        filters: Channels of the coders' finest maps.
        features: Length of a frame's code.
        units: Width of every LSTM.
        appearance_size: Length of an object's appearance.
        scale: A box's side is about 1 / `scale` of the frame's.
        scale_limits: The least and the greatest scale. Default: within 1 of `scale`.
        reach: How far a box may go towards the frame's edge. At 1, a quarter of it can be outside.
        pixel_deviation: The likelihood's standard deviation, on frames that span [0, 1].
        hidden_rows: Rows at the top that an occluder always hides. Objects may be drawn behind it.
        switch_step: The update from which they may, and from which DIVE leans more on its dynamic
            appearance.
        sample: Whether each seed gives another future. Otherwise latents take their means. It
            changes no weight.
        primed: Starts with dark glimpses, boxes of the prior's size, little noise, and every
            object seen. The papers start with grey ones, which training pushes out of the frame.
        kl_warmup: The share of the run over which the appearance's KL term rises from 0 to its
            full weight. The papers have none, but a short run without one draws only blobs.
    """

    needs = ("frames", "valid")
    frame_outputs = ("imputed", "reconstruction", "redrawn")
    chained_future: bool

    def __init__(
        self,
        objects: Annotated[int, Ge(1), Le(MOST_OBJECTS)] = 2,
        filters: Count = 8,
        features: Count = 256,
        units: Count = 64,
        appearance_size: Count = 128,
        scale: Scale = 3.0,
        scale_limits: tuple[Scale, Scale] | None = None,
        reach: Fraction = 1.0,
        pixel_deviation: Positive = 0.3,
        hidden_rows: Annotated[int, Ge(0)] = 0,
        switch_step: Annotated[int, Ge(0)] = 3000,
        sample: bool = False,
        primed: bool = True,
        kl_warmup: Fraction = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        least, most = scale_limits or (max(scale - 1, min(scale, 1.0)), scale + 1)
        if not least <= scale <= most:
            raise OptionError("scale_limits", f"They must lie either side of `scale`, {scale:g}.")
        self.objects, self.units, self.sample = objects, units, sample
        self.features, self.appearance_size = features, appearance_size
        self.pixel_deviation, self.kl_warmup = pixel_deviation, kl_warmup
        self.hidden_rows, self.switch_step = hidden_rows, switch_step
        self.frame_encoder = Encoder(filters, features, dtype=self.dtype_policy)
        self.glimpse_encoder = Encoder(filters, appearance_size, dtype=self.dtype_policy)
        self.primed, brightness = primed, DARK if primed else 0.5
        self.decoder = Decoder(filters, appearance_size, brightness, dtype=self.dtype_policy)
        self.poses = Poses(units, scale, (least, most), reach, self.chained_future)
        if primed:
            self.poses.prime()

    @property
    def multiple(self) -> int:
        return 16

    @property
    def prefers_xla(self) -> bool:
        return not backend.on_cpu()

    @property
    def stochastic(self) -> bool:
        return self.sample

    @property
    def fixes_frame_size(self) -> bool:
        return True

    @property
    def pictures(self) -> dict[str, Picture]:
        labels = tuple(f"object {number + 1}" for number in range(self.objects))
        return {
            "objects": Picture("frames", "What each slot draws, whether seen or missing.", labels),
            "boxes": Picture("boxes", "Each object's box; faint where it is missing.", labels),
        }

    def build(self, frames_shape: Shape) -> None:
        height, width, channels = frames_shape[2:]
        if self.hidden_rows >= height:
            raise OptionError("hidden_rows", f"It must be under the frame's height, {height}.")
        self.frame_size, self.glimpse_size = (height, width), (height // 2, width // 2)
        self.frame_encoder.build((height, width, channels))
        self.glimpse_encoder.build((*self.glimpse_size, channels))
        self.decoder.build((*self.glimpse_size, channels))

    def prime_appearance(self, head: Linear) -> None:
        if self.primed:
            start_at(head, np.zeros(self.appearance_size), QUIET)

    def scene(self, frames: Tensor, horizon: Tensor, latents: Means) -> Scene:
        """Infers the latents of the context `frames`, and of `horizon` more."""
        raise NotImplementedError

    def frame_codes(self, frames: Tensor, latents: Means) -> Tensor:
        """Returns `(B, K, N, features)`: each frame's code, once for every slot."""
        codes = self.frame_encoder.encode(frames, latents.share)
        return ops.stack([codes] * self.objects, axis=2)

    def glimpse_codes(self, frames: Tensor, poses: Tensor, latents: Means) -> Tensor:
        """Returns `(B, K, N, A)`: the code of what is in each box."""
        centres, half_sizes = boxes(poses[:, : ops.shape(frames)[1]])
        glimpses = crop_boxes(frames[:, :, None], centres, half_sizes, self.glimpse_size)
        return self.glimpse_encoder.encode(glimpses, latents.share)

    def drawn(self, scene: Scene, latents: Means, weights: Tensor | None = None) -> Tensor:
        """Returns `(B, T, N, H, W, C)`: each object alone, times its weight `(B, T, N, 1)`."""
        glimpses = self.decoder.decode(scene.appearance, latents.share)
        if weights is not None:  # Here there are a quarter as many pixels as after pasting.
            glimpses = glimpses * weights[..., None, None]
        return paste_boxes(glimpses, *boxes(scene.poses), self.frame_size)

    def loss_terms(self, batch: Batch, step: TrainingStep) -> dict[str, Tensor]:
        (frames, valid), context, latents = _observed(batch), step.context, Training(step)
        scene = self.scene(frames[:, :context], frames.shape[1] - context, latents)
        weights = self._weights(scene, frames.shape[1] - context)
        estimates = _summed(self.drawn(scene, latents, weights))
        if self.hidden_rows:
            # The context stays whole, since that is what teaches the labels.
            ahead = np.arange(frames.shape[1])[:, None, None, None] >= context
            hidden = ops.logical_and(ahead & self._behind(), step.number >= self.switch_step)
            estimates = ops.where(hidden, 0.0, estimates)
        costs = ops.sum(valid * self.surprise(estimates - frames), axis=(2, 3, 4))
        terms = {
            "reconstruction": ops.sum(costs[:, :context], axis=1),
            "prediction": ops.sum(costs[:, context:], axis=1),
        } | {f"kl_{name}": value for name, value in latents.divergences.items()}
        if self.kl_warmup:
            progress = ops.cast(step.number, "float32") / (self.kl_warmup * step.total)
            terms["kl_appearance"] *= ops.minimum(ops.square(progress), 1.0)
        return {name: value / math.prod(frames.shape[1:]) for name, value in terms.items()}

    def surprise(self, errors: Tensor) -> Tensor:
        """The negative log-likelihood of each pixel."""
        deviation = self.pixel_deviation
        return ops.square(errors / deviation) / 2 + math.log(deviation * math.sqrt(2 * math.pi))

    def infer(self, inputs: Batch, horizon: Tensor, noise: Noise) -> Batch:
        return self._inferred(inputs, horizon, noise)[0]

    def explain(self, inputs: Batch, horizon: int, noise: Noise) -> Batch:
        outputs, scene, objects = self._inferred(inputs, horizon, noise)
        centres, half_sizes = boxes(scene.poses)
        seen = self._weights(scene, horizon)
        return outputs | {
            "objects": ops.concatenate(ops.unstack(objects, axis=2), axis=-1),
            "boxes": ops.concatenate([centres - half_sizes, centres + half_sizes, seen], axis=-1),
            "seen": ops.swapaxes(seen, 2, 3)[:, :, None],
        }

    def _inferred(
        self, inputs: Batch, horizon: Tensor, noise: Noise
    ) -> tuple[Batch, Scene, Tensor]:
        frames, valid = _observed(inputs)
        context = ops.shape(frames)[1]
        latents = Futures(noise, context) if self.sample else Means()
        scene = self.scene(frames, horizon, latents)
        objects = self.drawn(scene, latents)
        whole, so_far = _summed(objects), objects[:, :context]
        redrawn = reconstruction = missing = whole[:, :context]
        outputs = {}
        if scene.presence is not None:
            reconstruction = _summed(so_far, scene.presence)
            missing = _summed(so_far, ops.cast(scene.presence < 0.5, "float32"))
            outputs["visibility"] = scene.presence[..., 0]
        in_view = (~self._behind()).astype("float32")
        outputs |= {
            "prediction": whole[:, context:] * in_view,
            "reconstruction": reconstruction,
            "redrawn": redrawn,
            "imputed": ops.maximum(frames, ops.where(valid * in_view > 0, missing, redrawn)),
        }
        return outputs, scene, objects

    def _behind(self) -> np.ndarray:
        """Marks the hidden rows, `(H, 1, 1)`."""
        return np.arange(self.frame_size[0])[:, None, None] < self.hidden_rows

    def _weights(self, scene: Scene, horizon: int) -> Tensor:
        """The objects' presence in all frames, `(B, T, N, 1)`. None is missing from the future."""
        if scene.presence is None:
            return ops.ones_like(scene.poses[..., :1])
        return ops.pad(scene.presence, [(0, 0), (0, horizon), (0, 0), (0, 0)], constant_values=1.0)


def _observed(batch: Batch) -> tuple[Tensor, Tensor]:
    """Returns the frames, black where they have no data, and the mask of where they have."""
    valid = batch.get("valid", ops.ones_like(batch["frames"]))
    return ops.where(valid > 0, batch["frames"], 0.0), valid


def _summed(objects: Tensor, weights: Tensor | None = None) -> Tensor:
    """Adds up `(B, T, N, H, W, C)` along N, to at most 1. As a product, that takes one pass."""
    leading, frame_shape = ops.shape(objects)[:3], tuple(objects.shape[3:])
    weights = ops.ones((*leading, 1), objects.dtype) if weights is None else weights
    rows = ops.reshape(objects, (*leading, math.prod(frame_shape)))
    total = ops.matmul(ops.swapaxes(weights, 2, 3), rows)
    return ops.minimum(ops.reshape(total, (*leading[:2], *frame_shape)), 1.0)
