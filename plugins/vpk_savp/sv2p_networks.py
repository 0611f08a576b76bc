"""SV2P's generator, which is the CDNA model of Finn et al. (2016), and its posterior."""

import math
from collections.abc import Callable
from typing import Any

from keras import ops

from vp_keras.layers import ConvLSTMCell, Convolution, Doubling, FrameNorm, Halving, Layer, State
from vp_keras.typing import Batch, Shape, Tensor
from vpk_savp.warps import cdna, composite, normalised_kernels

States = dict[str, State]
Filters = tuple[int, int, int]

SHRINK = 8  # Of the frame, at the innermost level.
KERNEL = 5
# How often the frame has been halved at each ConvLSTM. The latent enters after the lower ones.
LOWER = {"lstm1": 1, "lstm2": 1, "lstm3": 2, "lstm4": 2}
UPPER = {"lstm5": 3, "lstm6": 2, "lstm7": 1}


def _built(layer: Any, channels: int) -> Any:
    layer.build((None, None, None, channels))
    return layer


class Generator(Layer):
    """One step from a frame to the next, in three parts, so that ensembles can share the first.

    Args:
        filters: Channels of the ConvLSTMs at a half, a quarter and an eighth of the frame's side.
        kernel_size: Side of their kernels.
        warps: Kernels predicted for each frame.
        condition_size: Channels that join the innermost level.
    """

    def __init__(
        self, filters: Filters, kernel_size: int, warps: int, condition_size: int, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.filters, self.warps, self.condition_size = tuple(filters), warps, condition_size
        own = {"kernel_size": kernel_size, "forget_bias": 1.0, "use_bias": True}
        self.cells = {
            name: ConvLSTMCell(filters[level - 1], **own, dtype=self.dtype_policy)
            for name, level in (LOWER | UPPER).items()
        }

    def build(self, frame_shape: Shape) -> None:
        (_, height, width, channels), (fine, middle, coarse) = frame_shape, self.filters
        own = {"dtype": self.dtype_policy}
        biased: dict[str, Any] = {"use_bias": True} | own
        inputs = fine, fine, fine, middle, middle, coarse, fine + middle
        for name, count in zip(LOWER | UPPER, inputs, strict=True):
            _built(self.cells[name], count)
        widths = {name: cell.filters for name, cell in self.cells.items()}
        widths |= {"first": fine, "last": 2 * fine}
        self.norms = {name: _built(FrameNorm(**own), count) for name, count in widths.items()}
        self.downs = [
            _built(Halving(fine, 5, **own), channels),
            _built(Halving(fine, 3, **biased), fine),
            _built(Halving(middle, 3, **biased), middle),
        ]
        self.join = _built(Convolution(middle, 1, **biased), middle + self.condition_size)
        self.ups = [
            _built(Doubling(coarse, 3, **biased), coarse),
            _built(Doubling(fine + middle, 3, **biased), fine + middle),
            _built(Doubling(2 * fine, 3, **own), 2 * fine),
        ]
        # The scratch image and the masks, side by side.
        self.head = _built(Convolution(channels + 2 + self.warps, 1, **biased), 2 * fine)
        self.flat = height * width // SHRINK**2 * coarse
        self.motion = _built(Convolution(KERNEL**2 * self.warps, 1, **biased), self.flat)

    def initial_states(self, frame: Tensor, levels: dict[str, int]) -> States:
        return {name: self.cells[name].initial_state(_grid(frame, n)) for name, n in levels.items()}

    def prepare_lower(self, like: Tensor, training: bool) -> Callable[..., Any]:
        """Returns `(frame, states) -> (the features of each level, states)`."""
        recur = self._prepare_cells(LOWER, like, training)

        def lower(frame: Tensor, states: States) -> tuple[list[Tensor], States]:
            states = dict(states)
            fine = ops.relu(self.norms["first"](self.downs[0](frame)))
            middle = ops.relu(self.downs[1](recur(fine, states, "lstm1", "lstm2")))
            coarse = ops.relu(self.downs[2](recur(middle, states, "lstm3", "lstm4")))
            return [fine, middle, coarse], states

        return lower

    def prepare_upper(self, like: Tensor, training: bool) -> Callable[..., Any]:
        """Returns `(features, condition, states) -> ((innermost, outermost), states)`."""
        recur = self._prepare_cells(UPPER, like, training)

        def upper(features: list[Tensor], condition: Tensor, states: States) -> tuple[Any, States]:
            (fine, middle, coarse), states = features, dict(states)
            x = ops.relu(self.join(ops.concatenate([coarse, condition], axis=-1)))
            x = innermost = recur(x, states, "lstm5")
            for up, name, skip in (self.ups[0], "lstm6", middle), (self.ups[1], "lstm7", fine):
                x = ops.concatenate([recur(ops.relu(up(x)), states, name), skip], axis=-1)
            return (innermost, x), states

        return upper

    def draw(self, frame: Tensor, innermost: Tensor, outermost: Tensor) -> Batch:
        """Returns the `prediction`, and the `candidates`, `masks` and `kernels` that make it."""
        logits = self.head(self.norms["last"](self.ups[2](outermost)))
        scratch, masks = ops.split(logits, [frame.shape[-1]], axis=-1)
        masks = ops.softmax(masks, axis=-1)
        kernels = self.motion(ops.reshape(innermost, (-1, 1, 1, self.flat)))
        kernels = normalised_kernels(ops.reshape(kernels, (-1, KERNEL, KERNEL, self.warps)))
        still = ops.stack([frame, ops.sigmoid(scratch)], axis=-1)
        candidates = ops.concatenate([still, cdna(frame, kernels, "constant")], axis=-1)
        in_a_row = ops.reshape(
            ops.swapaxes(candidates, 3, 4), (-1, *frame.shape[1:3], math.prod(candidates.shape[3:]))
        )
        return {
            "prediction": composite(candidates, masks),
            "candidates": in_a_row,
            "masks": masks,
            "kernels": kernels,
        }

    def _prepare_cells(self, levels: dict[str, int], like: Tensor, training: bool) -> Callable:
        steps = {
            name: self.cells[name].prepare(_grid(like, n), training) for name, n in levels.items()
        }

        def recur(x: Tensor, states: States, *names: str) -> Tensor:
            """Runs the named cells in turn, and replaces their entries in `states`."""
            for name in names:
                x, states[name], _ = steps[name](x, states[name], {})
                x = self.norms[name](x)
            return x

        return recur


class Posterior(Layer):
    """q(z | the whole clip): a mean and a log variance for each cell of the innermost level.

    Args:
        filters: As the generator's.
        latent_size: Channels of z.
        least_log_variance: The log variance's floor.
    """

    def __init__(
        self, filters: Filters, latent_size: int, least_log_variance: float, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.least_log_variance = least_log_variance
        (fine, middle, _), own = filters, {"dtype": self.dtype_policy}
        self.convolutions = [
            Halving(fine, 3, **own),
            Halving(middle, 3, **own),
            Convolution(middle, 3, **own),
            Halving(2 * latent_size, 3, **own),
        ]
        widths = fine, middle, middle, latent_size, latent_size
        self.norms = [_built(FrameNorm(**own), count) for count in widths]

    def build(self, frames_shape: Shape) -> None:
        channels = frames_shape[1] * frames_shape[-1]
        for layer in self.convolutions:
            channels = _built(layer, channels).filters

    def moments(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """Maps `(B, T, H, W, C)` to two of `(B, H/8, W/8, latent_size)`."""
        _, length, height, width, channels = frames.shape
        x = ops.transpose(frames, (0, 2, 3, 1, 4))
        x = ops.reshape(x, (-1, height, width, length * channels))
        for layer, norm in zip(self.convolutions[:3], self.norms[:3], strict=True):
            x = ops.relu(norm(layer(x, training=True)))  # Only training has a posterior.
        mean, spread = ops.split(self.convolutions[3](x), 2, axis=-1)
        return self.norms[3](mean), ops.relu(self.norms[4](spread)) + self.least_log_variance


def _grid(frame: Tensor, level: int) -> Tensor:
    """Returns something with the B, H and W of a level."""
    return frame[:, :: 2**level, :: 2**level]
