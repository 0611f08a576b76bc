"""Learning rates as functions of the step."""

import math

from keras import ops

from vp_keras.components import Component
from vp_keras.typing import Fraction, Positive, Tensor


class Schedule(Component):
    kind = "schedules"

    def __call__(self, number: Tensor, total: int) -> Tensor:
        """Returns the rate after `number` of a run's `total` updates. `number` is a float."""
        raise NotImplementedError


def _half_cosine(start: float, end: float, progress: Tensor) -> Tensor:
    return end + (start - end) * (1 + ops.cos(math.pi * ops.clip(progress, 0.0, 1.0))) / 2


class OneCycle(Schedule):
    """Rises from peak/25 to the peak, then falls to peak/250,000, both along half cosines.

    These are the rates of PyTorch's `OneCycleLR`, which OpenSTL uses. That also cycles Adam's
    `beta_1`; here it stays constant.

    Args:
        peak: The highest rate.
        warmup: Share of the run spent rising.
    """

    def __init__(self, peak: Positive, warmup: Fraction = 0.3) -> None:
        self.peak = peak
        self.warmup = warmup

    def __call__(self, number: Tensor, total: int) -> Tensor:
        top = max(self.warmup * total - 1, 0)
        rising = _half_cosine(self.peak / 25, self.peak, number / max(top, 1e-6))
        falling = _half_cosine(
            self.peak, self.peak / 25e4, (number - top) / max(total - 1 - top, 1)
        )
        return ops.where(number < top, rising, falling)


class Cosine(Schedule):
    """Rises linearly to the peak, then falls along half a cosine.

    Args:
        peak: The highest rate.
        warmup: Share of the run spent rising.
        floor: The rate at the end, as a share of the peak.
    """

    def __init__(self, peak: Positive, warmup: Fraction = 0.0, floor: Fraction = 0.0) -> None:
        self.peak = peak
        self.warmup = warmup
        self.floor = floor

    def __call__(self, number: Tensor, total: int) -> Tensor:
        top = round(self.warmup * total)
        progress = (number - top) / max(total - top, 1)
        falling = _half_cosine(self.peak, self.peak * self.floor, progress)
        return ops.where(number < top, self.peak * (number + 1) / max(top, 1), falling)


class Linear(Schedule):
    """Holds the peak, then falls in a straight line to zero at the end of the run.

    Args:
        peak: The highest rate.
        decay: Share of the run spent falling.
    """

    def __init__(self, peak: Positive, decay: Fraction = 0.5) -> None:
        self.peak = peak
        self.decay = decay

    def __call__(self, number: Tensor, total: int) -> Tensor:
        return self.peak * ops.clip((total - number) / max(self.decay * total, 1e-6), 0.0, 1.0)
