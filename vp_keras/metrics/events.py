"""Scores of where a field reaches a threshold, as forecasters of rain use."""

from typing import Any, Literal

import numpy as np

from vp_keras.description import Description
from vp_keras.errors import OptionError, UserError
from vp_keras.metrics.metric import Case, Metric, Score, mean_of_defined, ratios
from vp_keras.typing import Side

THRESHOLDS = {"dBZ": [20.0, 30.0, 40.0], "mm/h": [0.5, 2.0, 5.0, 10.0, 30.0]}


def reaches(values: np.ndarray, threshold: float) -> np.ndarray:
    """Whether each value is an event. NaN is none."""
    # Frames are float32, in which a value that was stored as 0.7 is just under the float64 0.7.
    return values.astype("float32", copy=False) >= np.float32(threshold)


def default_thresholds(name: str, known: dict[str, list[float]], data: Description) -> list[float]:
    for units, thresholds in known.items():
        if units.lower() == (data.units or "").lower():
            return thresholds
    low, high = data.range
    raise UserError(
        f"The metric {name} needs `thresholds`, in the data's units ({low:g} to {high:g}): write "
        f"{{type: {name}, thresholds: [...]}}. It has defaults only where data.units is "
        f"{' or '.join(known)}."
    )


def _distinct(option: str, given: Any) -> list[Any]:
    values = np.atleast_1d(given).tolist()
    if not values or len({f"{value:g}" for value in values}) < len(values):
        raise OptionError(option, f"It must list one or more different numbers, not {given}.")
    return values


class EventScore(Metric):
    """A ratio of sums that are pooled over all clips, for each threshold.

    Args:
        thresholds: An event is a value at or above one, in the data's units. Each has its own
            result, such as `csi_20`, and the headline is the mean of those that are defined.
            Default: 20, 30 and 40 for dBZ; 0.5, 2, 5, 10 and 30 for mm/h.
        leads: Whether lead times are `pooled` before dividing, or their scores are `averaged`.
    """

    higher_is_better = True

    def __init__(
        self,
        thresholds: list[float] | float | None = None,
        leads: Literal["pooled", "averaged"] = "pooled",
    ) -> None:
        self.thresholds = [] if thresholds is None else _distinct("thresholds", thresholds)
        self.leads = leads

    def for_data(self, data: Description) -> Metric:
        if self.thresholds:
            return self
        thresholds: Any = default_thresholds(self.name, THRESHOLDS, data)
        return type(self)(**self._arguments | {"thresholds": thresholds})

    def recorded_options(self) -> dict[str, Any]:
        return super().recorded_options() | {"thresholds": self.thresholds}

    def labels(self) -> list[str]:
        """Names each row of `clip_sums`, which is `(rows, terms, T)`."""
        return [f"{self.name}_{threshold:g}" for threshold in self.thresholds]

    def fraction(self, *terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the score's numerator and denominator."""
        raise NotImplementedError

    def from_sums(self, sums: np.ndarray) -> dict[str, Score]:
        values, curves = [], []
        for terms in sums.astype("float64"):  # Products of counts can pass int64's limit.
            pooled, *curve = ratios(*self.fraction(*np.column_stack([terms.sum(1), terms])))
            values.append(pooled if self.leads == "pooled" else mean_of_defined(curve))
            curves.append(curve)
        mean_curve = [mean_of_defined(lead) for lead in zip(*curves, strict=True)]
        each = zip(self.labels(), map(Score, values, curves), strict=True)
        return {self.name: Score(mean_of_defined(values), mean_curve)} | dict(each)


class Contingency(EventScore):
    """A score of hits, misses, false alarms and correct negatives, in that order."""

    def clip_sums(self, case: Case) -> np.ndarray:
        truth, samples = case.truth.astype("float32"), case.samples.astype("float32")
        pixels, rows = len(samples) * _count(~np.isnan(truth)[None]), []
        for threshold in self.thresholds:
            happened, forecast = reaches(truth, threshold), reaches(samples, threshold)
            hits = _count(happened & forecast)
            misses, alarms = len(samples) * _count(happened[None]) - hits, _count(forecast) - hits
            rows.append([hits, misses, alarms, pixels - hits - misses - alarms])
        return np.array(rows)


def _count(events: np.ndarray) -> np.ndarray:
    """Maps `(N, T, H, W, C)` to `(T,)`. NumPy counts far faster when it is given no axis."""
    return np.array([np.count_nonzero(lead) for lead in events.swapaxes(0, 1)], "int64")


class CSI(Contingency):
    """Critical success index: hits over hits, misses and false alarms."""

    name = "csi"

    def fraction(self, *terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hits, misses, alarms, _ = terms
        return hits, hits + misses + alarms


class POD(Contingency):
    """Probability of detection: the share of events that were forecast."""

    name = "pod"

    def fraction(self, *terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hits, misses, _, _ = terms
        return hits, hits + misses


class FAR(Contingency):
    """False alarm ratio: the share of forecast events that did not happen."""

    name = "far"
    higher_is_better = False

    def fraction(self, *terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hits, _, alarms, _ = terms
        return alarms, hits + alarms


class Bias(Contingency):
    """Frequency bias: forecast events over observed events. The best is 1."""

    name = "bias"

    def fraction(self, *terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hits, misses, alarms, _ = terms
        return hits + alarms, hits + misses

    def badness(self, score: float) -> float:
        return abs(score - 1)


class HSS(Contingency):
    """Heidke skill score: 1 is perfect, and 0 is no better than chance."""

    name = "hss"

    def fraction(self, *terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        h, m, f, r = terms
        return 2 * (h * r - f * m), (h + m) * (m + r) + (h + f) * (f + r)


class FSS(EventScore):
    """Fractions skill score: compares the share of events in the square around each pixel.

    Masked pixels, and those beyond the frame, hold no event.

    Args:
        scales: Sides of the square, in pixels. Each has its own result, such as `fss_20_5px`.
    """

    name = "fss"

    def __init__(self, scales: tuple[Side, ...] | Side = (1, 5, 15), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.scales = _distinct("scales", scales)

    def labels(self) -> list[str]:
        return [f"{label}_{scale}px" for label in super().labels() for scale in self.scales]

    def clip_sums(self, case: Case) -> np.ndarray:
        sums = np.zeros((len(self.thresholds), len(self.scales), 2, len(case.truth)))
        for row, threshold in zip(sums, self.thresholds, strict=True):
            for lead, truth in enumerate(case.truth):
                happened = _events_nearby(reaches(truth, threshold), self.scales)
                for sample in case.samples[:, lead]:
                    forecast = _events_nearby(reaches(sample, threshold), self.scales)
                    for terms, o, f in zip(row, happened, forecast, strict=True):
                        terms[:, lead] += 2 * np.vdot(f, o), np.vdot(f, f) + np.vdot(o, o)
        return sums.reshape(-1, *sums.shape[2:])

    def fraction(self, *terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # 1 - sum((f - o)²) / sum(f² + o²), from which the square's area cancels.
        return terms[0], terms[1]


def _events_nearby(events: np.ndarray, scales: list[int]) -> list[np.ndarray]:
    """Counts the events of `(H, W, C)` in each square, from one table of running sums."""
    table = np.pad(events, [(1, 0), (1, 0), (0, 0)]).cumsum(0, "int32").cumsum(1, "int32")
    found = []
    for scale in scales:
        counts = table
        for axis, size in enumerate(events.shape[:2]):
            start = np.arange(size) - scale // 2
            before = counts.take(start, axis, mode="clip")
            counts = counts.take(start + scale, axis, mode="clip") - before
        found.append(counts.astype("float64"))
    return found
