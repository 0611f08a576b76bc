"""Losses that count intense pixels more, as B-MSE and B-MAE do (Shi et al., 2017)."""

import itertools
from typing import Any

from keras import ops

from vp_keras.errors import OptionError
from vp_keras.layers import serializable
from vp_keras.losses.pixel import AbsoluteError, Bounds, Loss, SquaredError
from vp_keras.typing import Positive, Tensor

# Scaling rounds, and quantised data often lies exactly on a threshold.
ROUNDING = 1e-6


class IntensityWeighted(Loss):
    """Multiplies each pixel's error by a weight that its true value picks.

    Args:
        thresholds: Rising values in the data's units. Below the first, the weight is 1.
        weights: For each threshold, the weight from it up to the next.
    """

    def __init__(self, thresholds: list[float], weights: list[Positive], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not thresholds or any(a >= b for a, b in itertools.pairwise(thresholds)):
            raise OptionError("thresholds", f"List one or more rising values, not {thresholds}.")
        if len(weights) != len(thresholds):
            raise OptionError(
                "weights",
                f"Give one for each of the {len(thresholds)} thresholds, not {len(weights)}. "
                "Below the first threshold the weight is 1.",
            )
        self.bands = tuple(zip(thresholds, weights, strict=True))

    def __call__(self, y_true: Tensor, y_pred: Tensor, valid: Tensor | None = None) -> Tensor:
        return self.of_scaled(y_true, y_pred, valid, (0.0, 1.0))

    def of_scaled(
        self, y_true: Tensor, y_pred: Tensor, valid: Tensor | None, bounds: Bounds
    ) -> Tensor:
        low, high = bounds
        weights = ops.ones_like(y_true)
        for threshold, weight in self.bands:
            reached = y_true >= (threshold - low) / (high - low) - ROUNDING
            weights = ops.where(reached, float(weight), weights)
        return self._mean(weights * self.error(y_true, y_pred), valid)


@serializable
class WeightedSquaredError(IntensityWeighted, SquaredError):
    """Mean squared error in which intense pixels count more: HKO-7's B-MSE."""

    name = "weighted_mse"


@serializable
class WeightedAbsoluteError(IntensityWeighted, AbsoluteError):
    """Mean absolute error in which intense pixels count more: HKO-7's B-MAE."""

    name = "weighted_mae"
