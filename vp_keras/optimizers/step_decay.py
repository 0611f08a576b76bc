"""A learning rate that falls in steps."""

from keras import ops

from vp_keras.optimizers.schedules import Schedule
from vp_keras.typing import Count, Fraction, Positive, Tensor


class StepDecay(Schedule):
    """Starts at the peak, and is multiplied by a factor at even intervals.

    Args:
        peak: The first rate.
        every: Updates between drops.
        factor: What each drop multiplies the rate by.
        floor: The lowest rate, as a share of the peak.
    """

    def __init__(
        self, peak: Positive, every: Count, factor: Fraction = 0.1, floor: Fraction = 0.0
    ) -> None:
        self.peak = peak
        self.every = every
        self.factor = factor
        self.floor = floor

    def __call__(self, number: Tensor, total: int) -> Tensor:
        drops = ops.floor(number / self.every)
        return self.peak * ops.maximum(ops.power(float(self.factor), drops), self.floor)
