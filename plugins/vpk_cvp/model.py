"""Compositional video prediction (Ye et al., 2019, arXiv 1908.08522)."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from annotated_types import Ge, Gt, Le, Len
from keras import ops

from vp_keras import backend
from vp_keras.backend import Noise
from vp_keras.description import Description
from vp_keras.errors import OptionError, UserError
from vp_keras.layers import ResNet, serializable
from vp_keras.losses import AbsoluteError
from vp_keras.models import Picture, Predictor, TrainingStep
from vp_keras.typing import Batch, Count, Depth, Shape, Tensor
from vpk_cvp.blocks import Norm
from vpk_cvp.dynamics import Dynamics, neighbours
from vpk_cvp.encoders import RESNET_LEVELS, ResNetEncoder, SmallEncoder
from vpk_cvp.latents import LATENTS, Kind, Memory, Summary
from vpk_cvp.scenes import REFINING, Entities, Fusion, WholeFrame

Index = Annotated[int, Ge(0)]
Weight = Annotated[float, Ge(0)]


class Start(NamedTuple):
    """What a rollout knows of the first frame.

    Attributes:
        frame: `(B, 1, H, W, C)`.
        appearance: `(B, 1, nodes, D)`.
        centres: `(B, 1, N, 2)`.
        present: `(B, N)`, 0 for padding.
        background: `(B, h, w, F)`.
    """

    frame: Tensor
    appearance: Tensor
    centres: Tensor
    present: Tensor
    background: Tensor


@serializable
class CVP(Predictor):
    """CVP (Ye et al., 2019): moves a frame's entities, and composes each future frame from them.

    It reads the last context frame and the entities' `centres` in it, which are NaN for padding.
    Its outputs include the predicted `centres`. One latent picks the whole future.

    Args:
        encoder: `resnet` is the paper's ResNet-18. `small` is a few strided convolutions, for small
            frames; its posterior reads the entities' mean centre in place of the frames.
        pretrained: Whether the ResNets start from ImageNet's weights, `timm/resnet18.a1_in1k`.
            That needs the extra `pretrained`.
        weights: A folder that holds those as `model.safetensors`. Default: download them once.
        half_size: Half the side of an entity's square box, as a share of the frame's shorter side.
            The box has to cover an entity at any angle.
        appearance: Channels of each of an appearance's 2×2 cells.
        filters: Of the decoder's blocks, each at twice the size of the last. `resnet` needs six.
        norm: In those blocks: `batch`, `group` (with one group) or `none`.
        fusion: Where entities and background meet: two blocks before the end (`early`), one
            (`mid`), after the last (`late`), or as colours (`pixel`).
        mask_power: Raises all masks to this power. The paper has 1. Its code has 10, at which a
            pixel goes almost wholly to one entity, or to the background.
        predictor: `graph` lets entities interact. In `no_edge` each moves alone. `no_factor` has
            one state for the whole frame, and so a fixed number and order of entities.
        edges: Pairs of entities that interact, counted from 0, such as a skeleton's bones. They
            fix the number of entities. Default: all pairs.
        blocks: The predictor's residual blocks.
        start_still: Whether their last layers start at zero, so that at first nothing moves.
        latent: `trajectory` unrolls one latent by an LSTM, and `no_z` repeats it. `fixed_prior` and
            `learned_prior` draw one for each step, as SVG does.
        latent_size: Its length.
        location_weight: Of the centres' mean squared error, beside the frames' absolute error.
        kl_weight: Of the mean KL. Too low, and samples stray; too high, and they are all alike.
        decoded_steps: Trains the decoder on this many random steps of each clip. Default: all.
    """

    needs = "frames", "centres"

    def __init__(
        self,
        encoder: Literal["resnet", "small"] = "resnet",
        pretrained: bool = True,
        weights: Path | None = None,
        half_size: Annotated[float, Gt(0), Le(1)] = 35 / 224,
        appearance: Count = 32,
        filters: Annotated[tuple[Count, ...], Len(2, 8)] = (256, 128, 64, 32, 16, 8),
        norm: Norm = "batch",
        fusion: Fusion = "late",
        mask_power: Annotated[float, Ge(1), Le(16)] = 1.0,
        predictor: Literal["graph", "no_edge", "no_factor"] = "graph",
        edges: list[tuple[Index, Index]] | None = None,
        blocks: Depth = 4,
        start_still: bool = False,
        latent: Kind = "trajectory",
        latent_size: Count = 8,
        location_weight: Weight = 100.0,
        kl_weight: Weight = 0.01,
        decoded_steps: Count | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.is_resnet, self.is_factored = encoder == "resnet", predictor != "no_factor"
        if self.is_resnet and len(filters) != RESNET_LEVELS:
            raise OptionError("filters", f"With a ResNet it needs 6 widths, not {len(filters)}.")
        if len(filters) <= REFINING[fusion]:
            raise OptionError("filters", f"{fusion} fusion needs over {REFINING[fusion]} widths.")
        if weights and not (self.is_resnet and pretrained):
            raise OptionError("weights", "They need `encoder: resnet` and `pretrained: true`.")
        if not self.is_factored and fusion != "late":
            raise OptionError("fusion", "`predictor: no_factor` has no entities to fuse.")
        self.pretrained, self.weights_folder = pretrained and self.is_resnet, weights
        self.edges = None if edges is None else tuple((one, other) for one, other in edges)
        self.location_weight, self.kl_weight = location_weight, kl_weight
        self.decoded_steps = decoded_steps
        self.dynamics_options: dict[str, Any] = {
            "blocks": blocks,
            "interacts": predictor == "graph",
            "depth": 4 if self.is_factored else 2,
            "start_still": start_still,
        }

        dtype = self.dtype_policy
        reader = (ResNetEncoder if self.is_resnet else SmallEncoder)(
            appearance, filters, dtype=dtype
        )
        shared: dict[str, Any] = {
            "encoder": reader,
            "widths": filters,
            "norm": norm,
            "half_size": half_size,
        }
        if self.is_factored:
            self.scene: Entities | WholeFrame = Entities(fusion, mask_power, dtype=dtype, **shared)
        else:
            self.scene = WholeFrame(dtype=dtype, **shared)
        self.latent = LATENTS[latent](latent_size, Summary(self.is_resnet, half_size, dtype=dtype))

    @property
    def prefers_xla(self) -> bool:
        return not backend.on_cpu()

    @property
    def stochastic(self) -> bool:
        return True

    @property
    def fixes_frame_size(self) -> bool:
        return True

    @property
    def hindsight(self) -> str:
        seen = "every" if self.latent.reads_every_step else "last"
        return f"posterior_mean_saw_{seen}_frame"

    @property
    def open_axes(self) -> dict[str, int]:
        return {"centres": 1} if self.is_factored and self.edges is None else {}

    @property
    def pictures(self) -> dict[str, Picture]:
        return {
            "boxes": Picture("boxes", "Each entity's box, and the path of its centre."),
            "masks": Picture("shares", "Each entity's share of each pixel."),
            "background": Picture("frames", "What the decoder draws when there is no entity."),
        }

    def build_for(self, data: Description) -> None:
        self.build(data.batch_shape("frames", None), data.batch_shape("centres", None))

    def build(self, frames_shape: Shape, centres_shape: Shape | None = None) -> None:
        self.entities = centres_shape[-2] if centres_shape else 1
        if self.edges and (last := max(map(max, self.edges))) >= self.entities:
            raise UserError(
                f"model.edges names entity {last}, but the data has 0 to {self.entities - 1}."
            )
        self.scene.build(frames_shape)
        self.latent.build(frames_shape)
        coordinates = 2 if self.is_factored else 2 * self.entities
        self.dynamics = Dynamics(self.scene.encoder.channels, coordinates, **self.dynamics_options)
        state_shape = None, None, self.scene.appearance_size + coordinates
        self.dynamics.build(state_shape, (None, self.latent.size))
        # The decoder's outputs are standard scores: ImageNet's, for the paper's loss weights.
        self.mean, self.std = np.float32(0.5), np.float32(1)
        if self.is_resnet:
            self.mean, self.std = (
                np.array(each, "float32").reshape(frames_shape[-1], -1).mean(-1)
                for each in (ResNet.MEAN, ResNet.STD)
            )

    def load_pretrained(self) -> None:
        if self.pretrained:
            for resnet in (each for each in self._flatten_layers() if isinstance(each, ResNet)):
                resnet.load_imagenet(self.weights_folder, "model.weights")

    def call(self, frames: Tensor, horizon: int = 1, centres: Tensor | None = None) -> Tensor:
        """Without `centres` the scene has no entity, and the forecast is its background."""
        clips = ops.shape(frames)[0]
        if centres is None:
            centres = ops.full((clips, 1, self.entities, 2), np.nan, "float32")
        inputs = {"frames": frames, "centres": centres}
        return self.infer(inputs, horizon, Noise(ops.zeros((clips,), "int32")))["prediction"]

    def loss_terms(self, batch: Batch, step: TrainingStep) -> dict[str, Tensor]:
        frames, centres, known = self._from(batch, step.context - 1)
        horizon = frames.shape[1] - 1
        future = _some_steps(self.decoded_steps, horizon, step.noise.fold("steps"))

        def with_first(x: Tensor) -> Tensor:
            return ops.concatenate([x[:, :1], future(x[:, 1:])], axis=1)

        true_frames, true_centres, shown = map(with_first, (frames, centres, known))
        appearance, background = self.scene.encode(true_frames, true_centres, shown, training=True)
        first = ops.stop_gradient(appearance[:, :1])
        start = Start(frames[:, :1], first, centres[:, :1], known[:, 0], background)
        memory, draw, kl = self._posterior(frames, centres, known, step.noise.fold("latent"), True)
        imagined, moved = self.roll_out(start, horizon, memory, draw)

        # Among few steps the first would weigh enough to teach the background to keep the entities.
        steps = true_frames.shape[1] - 1
        since = 0 if steps == horizon else 1
        present = ops.repeat(known[:, :1], steps, axis=1)
        pairs = (appearance, future(imagined)), (true_centres, future(moved)), (shown, present)
        # One pass for the true states and the predicted ones, so that they share a batch norm.
        looks, places, there = (ops.concatenate([a[:, since:], b], axis=1) for a, b in pairs)
        decoded, _ = self.scene.decode(looks, places, there, background, training=True)
        decoded = ops.cast(decoded, "float32")
        rebuilt, predicted = ops.split(decoded, [steps + 1 - since], axis=1)
        target = (true_frames - self.mean) / self.std
        valid = with_first(batch["valid"][:, step.context - 1 :]) if "valid" in batch else None

        def error(frames: Tensor, first: int) -> Tensor:
            mask = None if valid is None else valid[:, first:]
            return AbsoluteError()(target[:, first:], frames, mask)

        scored = (known[:, 1:] * known[:, :1])[..., None]
        squares = ops.sum(scored * ops.square(moved - centres[:, 1:]), (1, 2, 3))
        location = squares / ops.maximum(2 * ops.sum(scored, (1, 2, 3)), 1)
        return {
            "reconstruction": error(rebuilt, since),
            "prediction": error(predicted, 1),
            "location": self.location_weight * location,
            "kl": self.kl_weight * kl,
        }

    def infer(self, inputs: Batch, horizon: Tensor, noise: Noise) -> Batch:
        return self.ensemble(inputs, horizon, noise, 1)

    def ensemble(self, inputs: Batch, horizon: Tensor, noise: Noise, samples: int) -> Batch:
        start = self.start(inputs)
        if samples > 1:
            start = Start(*(ops.repeat(each, samples, axis=0) for each in start))
        return self._outputs(start, horizon, *self.latent.prior(noise.fold("latent")))

    def infer_in_hindsight(self, batch: Batch, context: int) -> Batch:
        """The rollout from the posterior's mean. It has seen the future, so it is no forecast."""
        frames, centres, known = self._from(batch, context - 1)
        memory, draw, _ = self._posterior(frames, centres, known, None, False)
        start = self.start({name: batch[name][:, :context] for name in self.needs})
        return self._outputs(start, frames.shape[1] - 1, memory, draw)

    def explain(self, inputs: Batch, horizon: int, noise: Noise) -> Batch:
        start = self.start(inputs)
        states = self.roll_out(start, horizon, *self.latent.prior(noise.fold("latent")))
        appearance = ops.concatenate([start.appearance, states[0]], axis=1)
        centres = ops.concatenate([start.centres, states[1]], axis=1)
        frames, shares = self._draw(start, appearance, centres)
        empty = start._replace(present=ops.zeros_like(start.present))
        strength = ops.ones_like(centres[..., :1]) * start.present[:, None, :, None]
        half = self.scene.half_sizes
        return {
            "prediction": frames[:, 1:],
            "boxes": ops.concatenate([centres - half, centres + half, strength], axis=-1),
            "masks": ops.moveaxis(shares[..., 0], 2, -1),
            "background": self._draw(empty, start.appearance, start.centres)[0],
        }

    def start(self, inputs: Batch) -> Start:
        """Encodes the last frame of the context."""
        frame, centres, known = self._from(inputs, -1)
        appearance, background = self.scene.encode(frame, centres, known)
        return Start(frame, appearance, centres, known[:, 0], background)

    def roll_out(
        self, start: Start, horizon: Tensor, memory: Memory, draw: Callable
    ) -> tuple[Tensor, Tensor]:
        """Returns the next steps' appearances `(B, T, nodes, D)` and centres `(B, T, N, 2)`."""
        size, links = self.scene.appearance_size, neighbours(start.present, self.edges)
        present = start.present[:, None, :, None]

        def apart(states: Tensor) -> tuple[Tensor, Tensor]:
            appearance, centres = ops.split(states, [size], axis=-1)
            if not self.is_factored:
                centres = ops.reshape(centres, (*ops.shape(states)[:2], self.entities, 2))
            return appearance, centres

        def step(t: Tensor, loop: tuple[Tensor, Memory]) -> tuple[Any, Tensor]:
            state, memory = loop

            def look() -> Tensor:
                appearance, centres = apart(state[:, None])
                frame = start.frame
                if self.is_resnet:
                    drawn = ops.clip(self._draw(start, appearance, centres)[0], 0, 1)
                    frame = ops.where(ops.equal(t, 0), frame, drawn)
                return self.latent.summary.read(frame, centres, start.present, False)[:, 0]

            z, memory = draw(t, memory, look)
            state = self.dynamics(state, z, links)
            return (state, memory), state

        centres = start.centres * present
        if not self.is_factored:
            centres = ops.reshape(centres, (-1, 1, 1, 2 * self.entities))
        first = ops.concatenate([start.appearance, centres], axis=-1)[:, 0]
        return apart(ops.swapaxes(backend.scan(step, (first, memory), horizon, first), 0, 1))

    def _from(self, batch: Batch, first: int) -> tuple[Tensor, Tensor, Tensor]:
        """Returns from step `first` on: frames, finite centres, and 1 where those are known."""
        centres = ops.cast(batch["centres"][:, first:], "float32")
        if not self.open_axes and centres.shape[2] != self.entities:
            raise UserError(
                f"With model.edges or `predictor: no_factor`, this run needs its {self.entities} "
                f"entities, not {centres.shape[2]}. Leave a missing one's place blank, or NaN."
            )
        known = ops.all(ops.isfinite(centres), axis=-1)
        centres = ops.where(known[..., None], centres, 0.0)
        return batch["frames"][:, first:], centres, ops.cast(known, "float32")

    def _posterior(
        self, frames: Tensor, centres: Tensor, known: Tensor, noise: Noise | None, training: bool
    ) -> tuple[Memory, Callable, Tensor]:
        # An entity that goes missing must not read as a jump of the mean centre.
        centres = ops.where(known[..., None] > 0, centres, centres[:, :1])
        apart = 1 if self.latent.reads_every_step else frames.shape[1] - 1
        seen = frames[:, ::apart], centres[:, ::apart], known[:, 0]
        return self.latent.posterior(self.latent.summary.read(*seen, training), noise)

    def _draw(self, start: Start, appearance: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
        shown = ops.ones_like(centres[..., 0]) * start.present[:, None]
        frames, shares = self.scene.decode(appearance, centres, shown, start.background)
        return ops.cast(frames, "float32") * self.std + self.mean, shares

    def _outputs(self, start: Start, horizon: Tensor, memory: Memory, draw: Callable) -> Batch:
        appearance, centres = self.roll_out(start, horizon, memory, draw)

        # A step at a time, since every entity has a whole canvas of its own.
        def step(t: Tensor, unused: tuple) -> tuple[tuple, Tensor]:
            state = (ops.take(each, t, axis=1)[:, None] for each in (appearance, centres))
            return unused, self._draw(start, *state)[0][:, 0]

        frames = backend.scan(step, (), horizon, ops.cast(start.frame[:, 0], "float32"))
        return {
            "prediction": ops.swapaxes(frames, 0, 1),
            "centres": ops.where(start.present[:, None, :, None] > 0, centres, np.nan),
        }


def _some_steps(count: int | None, steps: int, noise: Noise) -> Callable[[Tensor], Tensor]:
    """Returns a function that takes the same `count` random steps of each `(B, steps, ...)`."""
    if count is None or count >= steps:
        return lambda x: x
    chosen = ops.one_hot(ops.top_k(noise.uniform(steps), count)[1], steps, dtype="float32")

    def take(x: Tensor) -> Tensor:
        rows = ops.reshape(ops.cast(x, "float32"), (ops.shape(x)[0], steps, -1))
        return ops.reshape(ops.matmul(chosen, rows), (-1, count, *x.shape[2:]))

    return take
