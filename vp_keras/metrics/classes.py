"""Scores of a classifier. Each video counts once."""

import numpy as np

from vp_keras.metrics.metric import Case, Metric, Score, mean_of_defined, ratios
from vp_keras.typing import Count

LEAST_PROBABILITY = float(np.finfo("float32").tiny)


def ranking(probabilities: np.ndarray) -> np.ndarray:
    """Orders the classes from the likeliest down. Of equals, the earlier class comes first."""
    return np.argsort(-probabilities, stable=True)


class ClassMetric(Metric):
    """A mean over videos. A case's `truth` is one-hot, and its one sample is probabilities."""

    tasks = ("classification",)

    def of_video(self, label: int, probabilities: np.ndarray) -> float:
        raise NotImplementedError

    def clip_sums(self, case: Case) -> np.ndarray:
        """Returns each class's total score and its count of videos, `(2, K)`."""
        return np.outer([self.of_video(int(case.truth.argmax()), case.samples[0]), 1], case.truth)

    def from_sums(self, sums: np.ndarray) -> dict[str, Score]:
        total, count = sums.sum(axis=1)
        return {self.name: Score(float(total / count))}


class TopK(ClassMetric):
    """The share of videos whose class is among the `k` likeliest. A tie goes to the earlier class.

    Args:
        k: Also names the result, as in `top3`.
    """

    higher_is_better = True

    def __init__(self, k: Count) -> None:
        self.k, self.name = k, f"top{k}"

    def of_video(self, label: int, probabilities: np.ndarray) -> float:
        return float(label in ranking(probabilities)[: self.k])


class Top1(TopK):
    """The share of videos whose class is the likeliest one."""

    def __init__(self) -> None:
        super().__init__(1)


class Top5(TopK):
    """The share of videos whose class is among the five likeliest; 1 if there are no others."""

    def __init__(self) -> None:
        super().__init__(5)


class ClassAccuracy(Top1):
    """Each class's `top1`, averaged over the classes that are scored. Rare ones count in full."""

    def __init__(self) -> None:
        super().__init__()
        self.name = "class_accuracy"

    def from_sums(self, sums: np.ndarray) -> dict[str, Score]:
        return {self.name: Score(mean_of_defined(ratios(*sums)))}


class CrossEntropy(ClassMetric):
    """The mean of minus the natural logarithm of the true class's probability."""

    name = "cross_entropy"

    def of_video(self, label: int, probabilities: np.ndarray) -> float:
        return float(-np.log(max(probabilities[label], LEAST_PROBABILITY)))
