"""HKO-7's errors, which weigh heavy rain more (Shi et al., 2017, arXiv 1706.03458)."""

import itertools
import math
from typing import Any

import numpy as np

from vp_keras.description import Description
from vp_keras.errors import OptionError
from vp_keras.metrics.events import default_thresholds, reaches
from vp_keras.metrics.metric import FRAME, Metric
from vp_keras.typing import Positive

RATES = [2.0, 5.0, 10.0, 30.0]
THRESHOLDS = {"dBZ": [10 * math.log10(58.53 * rate**1.56) for rate in RATES], "mm/h": RATES}


class BalancedError(Metric):
    """A frame's sum of weighted errors, each as a share of the data's range.

    Args:
        thresholds: Rising values of the truth, in the data's units, at which the weight steps up.
            Default, for dBZ and mm/h: 2, 5, 10 and 30 mm/h, by HKO-7's Z-R relation.
        weights: The weight below the first threshold, then from each one on.
    """

    POWER: int

    def __init__(
        self,
        thresholds: list[float] | None = None,
        weights: tuple[Positive, ...] = (1, 2, 5, 10, 30),
    ) -> None:
        steps = RATES if thresholds is None else thresholds
        if any(a >= b for a, b in itertools.pairwise(steps)):
            raise OptionError("thresholds", f"They must rise, but they are {thresholds}.")
        if len(weights) != len(steps) + 1:
            raise OptionError(
                "weights", f"{len(steps)} thresholds need {len(steps) + 1}, not {len(weights)}."
            )
        self.thresholds = thresholds
        self.weights = np.array(weights)

    def for_data(self, data: Description) -> Metric:
        if self.thresholds is not None:
            return self
        thresholds: Any = default_thresholds(self.name, THRESHOLDS, data)
        return type(self)(**self._arguments | {"thresholds": thresholds})

    def __call__(self, y_true: np.ndarray, y_pred: np.ndarray, data_range: float) -> np.ndarray:
        if self.thresholds is None:
            raise OptionError("thresholds", "They are not set. Give them, or call `for_data`.")
        level = sum(reaches(y_true, threshold) for threshold in self.thresholds)
        errors = self.weights[level] * (abs(y_pred - y_true) / data_range) ** self.POWER
        return np.where(np.isnan(y_true), 0, errors).sum(FRAME)


class BalancedMSE(BalancedError):
    """HKO-7's B-MSE: a frame's sum of squared errors over the range, weighted by the true value."""

    name = "b_mse"
    POWER = 2


class BalancedMAE(BalancedError):
    """HKO-7's B-MAE: a frame's sum of errors over the range, weighted by the true value."""

    name = "b_mae"
    POWER = 1
