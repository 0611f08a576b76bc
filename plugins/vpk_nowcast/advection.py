"""Backward semi-Lagrangian advection along a steady flow."""

from keras import ops

from vp_keras import backend
from vp_keras.typing import Tensor
from vpk_nowcast.grids import pixels, sample, sample_valid


def origins(flow: Tensor, steps: Tensor) -> Tensor:
    """Returns where each pixel's content was 0, 1, ... frames ago: `(B, steps + 1, H, W, 2)`."""

    def step(_: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        return points - sample(flow, points), points

    start = pixels(flow) + ops.zeros_like(flow)
    return ops.swapaxes(backend.scan(step, start, steps + 1, like=start)[:, :, 0], 0, 1)


def advect(frames: Tensor, valid: Tensor, points: Tensor, inflow: Tensor) -> Tensor:
    """Reads `frames` at `points`, and gives `inflow` where those lie outside the data.

    Each result is interpolated once, so that it does not blur further with each step.
    """
    values, cover = sample_valid(frames, valid, points)
    return ops.where(cover > 0.5, values, inflow)


def ever_valid(valid: Tensor) -> Tensor:
    """The pixels of a filled last frame that hold an observation, `(B, 1, H, W, C)`."""
    return ops.max(valid, axis=1, keepdims=True)
