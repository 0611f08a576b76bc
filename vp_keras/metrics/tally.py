"""Adding up scores a clip at a time, so that neither memory nor batch size plays a part."""

import collections
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from vp_keras.description import Description
from vp_keras.errors import UserError
from vp_keras.metrics.conventions import CONVENTIONS, ConventionName
from vp_keras.metrics.extremes import Extremes
from vp_keras.metrics.metric import Case, Metric, Score
from vp_keras.typing import Batch


class Scheme:
    """Metrics made ready for a data set under a convention. It refuses what cannot be scored."""

    def __init__(
        self, metrics: Iterable[Metric], data: Description, convention: ConventionName = "default"
    ) -> None:
        self.range = data.range
        rules = CONVENTIONS[convention]
        self.metrics: dict[str, Metric] = {}
        for metric in (listed.for_data(data) for listed in rules.metrics(metrics)):
            first = self.metrics.setdefault(metric.name, metric)
            if not same_metric(first, metric):
                raise UserError(
                    f"eval.metrics has two different metrics named {metric.name}: with "
                    f"{first.recorded_options()} and with {metric.recorded_options()}. "
                    "Merge them into one, or score each with its own `vpk eval`."
                )
        self.readings = {name: rules.reading(metric) for name, metric in self.metrics.items()}

    def protocol(self) -> dict[str, dict[str, Any]]:
        return {
            name: metric.recorded_options() | self.readings[name]._asdict()
            for name, metric in self.metrics.items()
        }


def same_metric(a: Metric, b: Metric) -> bool:
    return type(a) is type(b) and a.recorded_options() == b.recorded_options()


class Tally:
    """One forecaster's scores so far.

    Args:
        ranks: Whether to keep the best and the worst of each clip's samples too.

    Attributes:
        diverged: Whether a forecast was NaN at a scored pixel. Every score is then NaN.
    """

    def __init__(self, scheme: Scheme, ranks: bool = False) -> None:
        self.scheme = scheme
        ranked = (metric for metric in scheme.metrics.values() if ranks and not metric.is_joint)
        self.extremes = {metric.name: Extremes(metric) for metric in ranked}
        self.sums: dict[str, Any] = {}
        self.counts: collections.Counter[str] = collections.Counter()
        self.diverged = False

    def add(
        self,
        context: np.ndarray,
        truth: np.ndarray,
        samples: np.ndarray,
        fields: Batch | None = None,
        outputs: Batch | None = None,
    ) -> None:
        """Scores `(N, T, H, W, C)` against `(T, H, W, C)`, which is NaN at masked pixels."""
        masked, extras = np.isnan(truth), (fields or {}, outputs or {})
        if (np.isnan(samples) & ~masked).any():
            self.diverged = True  # A threshold would take NaN for a forecast of no rain.
            samples = np.zeros_like(samples)
        if masked.any():
            samples = np.where(masked, np.nan, samples)
        truth = truth.astype("float64")
        case = Case(context, truth, samples, self.scheme.range, self.counts, *extras)
        cases = {reading: reading.of(case) for reading in set(self.scheme.readings.values())}
        for name, metric in self.scheme.metrics.items():
            if not case.outputs.keys() >= set(metric.reads):
                continue
            read = cases[self.scheme.readings[name]]
            sums = [metric.clip_sums(read)] if metric.is_joint else metric.sample_sums(read)
            self.sums[name] = self.sums.get(name, 0) + sum(sums)
            if name in self.extremes:
                self.extremes[name].add(sums)

    def scores(self) -> dict[str, Score]:
        """Returns the scores with all samples averaged or pooled."""
        return self._from(self.sums)

    def best_of(self, count: int) -> dict[str, Score]:
        """Returns the scores of the best of each clip's first `count` samples, or of all it had."""
        return self._from({name: e.best_of[:count][-1] for name, e in self.extremes.items()})

    def worst(self) -> dict[str, Score]:
        return self._from({name: each.worst for name, each in self.extremes.items()})

    def _from(self, sums: dict[str, Any]) -> dict[str, Score]:
        found: dict[str, Score] = {}
        for name, total in sums.items():
            scores = self.scheme.metrics[name].from_sums(total)
            if shared := sorted(found.keys() & scores.keys()):
                raise UserError(f"Two of eval.metrics give {shared[0]}. Take {name} out.")
            found |= scores
        if self.diverged:
            return {
                name: Score(math.nan, curve and [math.nan] * len(curve))
                for name, (_, curve) in found.items()
            }
        return found


def measure(
    metrics: Iterable[Metric],
    y_true: np.ndarray,
    y_pred: np.ndarray,
    value_range: tuple[float, float] = (0.0, 1.0),
    *,
    units: str | None = None,
    convention: ConventionName = "default",
) -> dict[str, Score]:
    """Scores arrays as evaluation scores a model.

    Args:
        y_true: `(B, T, H, W, C)`, NaN where there is no data.
        y_pred: The same shape, or an ensemble `(N, B, T, H, W, C)`.
        value_range: The data's least and greatest value.
        units: Such as `dBZ`, for default thresholds.
    """
    samples = y_pred if y_pred.ndim == 6 else y_pred[None]
    if y_true.ndim != 5 or samples.shape[1:] != y_true.shape or not samples.size:
        raise UserError(
            "The truth must be (B, T, H, W, C), and the forecast the same or (N, B, T, H, W, C), "
            f"with no axis empty. They are {y_true.shape} and {y_pred.shape}."
        )
    data = Description.of_frames(
        y_true.shape[2:], context=0, horizon=y_true.shape[1], range=value_range, units=units
    )
    tally = Tally(Scheme(metrics, data, convention))
    for index, truth in enumerate(y_true):
        tally.add(truth[:0], truth, samples[:, index])
    return tally.scores()
