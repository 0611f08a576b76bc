"""The best and the worst of each clip's samples."""

import math
from typing import Any

import numpy as np

from vp_keras.metrics.metric import Metric


class Extremes:
    """One metric's sums over clips, for whole samples that are picked by their score on a clip.

    Attributes:
        best_of: Row `n - 1` is for the best of the first `n` samples.
        worst: For the worst of them all.
    """

    def __init__(self, metric: Metric) -> None:
        self.metric = metric
        self.best_of: Any = 0
        self.worst: Any = 0

    def add(self, sums: list[np.ndarray]) -> None:
        """Takes the `sample_sums` of one clip."""
        badness = [self._badness(each) for each in sums]
        leaders = [0]
        for number in range(1, len(sums)):
            leaders.append(min(leaders[-1], number, key=badness.__getitem__))
        self.best_of = self.best_of + np.stack([sums[leader] for leader in leaders])
        self.worst = self.worst + sums[np.argmax(badness)]

    def _badness(self, sums: np.ndarray) -> float:
        value = self.metric.from_sums(sums)[self.metric.name].value
        # Where other samples have a score, 0/0 is that of one that rightly forecast no event.
        return -math.inf if value is None else self.metric.badness(value)
