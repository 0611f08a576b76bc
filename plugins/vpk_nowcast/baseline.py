"""The extrapolation that forecasters use when they have no trained model."""

import numpy as np
from keras import ops

from vp_keras import backend
from vp_keras.evaluation import Baseline
from vp_keras.models import filled
from vp_keras.typing import Batch, Positive, Tensor
from vpk_nowcast.advection import advect, ever_valid, origins
from vpk_nowcast.flow import SMOOTHING, optical_flow


class Flow(Baseline):
    """Estimates the motion in the context, holds it fixed, and moves the last frame along it.

    Pixels whose content would come from outside the frame, or from where there is no data, hold
    their last observed value.

    Args:
        smoothing: Standard deviation, in pixels, of the window that shares one motion.
    """

    def __init__(self, smoothing: Positive = SMOOTHING) -> None:
        self.smoothing = smoothing
        self.function = backend.compile_function(self._extrapolate, xla=False)

    def __call__(self, inputs: Batch, horizon: int) -> np.ndarray:
        # A clip at a time, since the work takes many times the memory of its result.
        clips = np.asarray(inputs["frames"], "float32")[:, None]
        return np.concatenate([self.function(clip, horizon) for clip in clips])

    def _extrapolate(self, frames: Tensor, horizon: int) -> Tensor:
        valid = ops.cast(ops.isfinite(frames), "float32")
        frames = filled(frames, 0.0, frames.shape[1])
        last, seen = frames[:, -1:], ever_valid(valid)
        points = origins(optical_flow(frames, valid, self.smoothing), horizon)[:, 1:]
        return ops.where(seen > 0, advect(last, seen, points, inflow=last), float("nan"))
