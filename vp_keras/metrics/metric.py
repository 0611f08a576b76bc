"""What evaluation asks of a metric."""

import collections
import dataclasses
import json
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from vp_keras.components import Component
from vp_keras.description import Description, Task
from vp_keras.typing import Batch

FRAME = (-3, -2, -1)


@dataclasses.dataclass(frozen=True)
class Case:
    """One clip and one forecaster's answer, in float64. Masked pixels are NaN in both.

    Args:
        context: The frames that the forecaster was given, as it was given them.
        truth: `(T, H, W, C)`.
        samples: `(N, T, H, W, C)`.
        range: Least and greatest value.
        counts: Where a metric counts its special cases, for the result's protocol.
        fields: All of the clip's fields, whole.
        outputs: All that the forecaster gave, each `(N, ...)`, and neither clipped nor masked.
    """

    context: np.ndarray
    truth: np.ndarray
    samples: np.ndarray
    range: tuple[float, float]
    counts: collections.Counter[str]
    fields: Batch = dataclasses.field(default_factory=dict)
    outputs: Batch = dataclasses.field(default_factory=dict)

    def sample(self, number: int) -> "Case":
        """The case with one of its samples alone."""
        one = slice(number, number + 1)
        outputs = {name: value[one] for name, value in self.outputs.items()}
        return dataclasses.replace(self, samples=self.samples[one], outputs=outputs)


class Score(NamedTuple):
    """A headline and, if it has one, its curve. None stands for undefined, as 0/0 is."""

    value: float | None
    by_lead: list[float | None] | None = None


class Metric(Component):
    """A score for each frame. Evaluation averages it over clips, then over lead times.

    A score that is no such average overrides `clip_sums` and `from_sums` in place of `__call__`.

    Attributes:
        name: The key of its headline in the results.
        is_costly: Validation leaves it out, unless it is the monitor.
        is_joint: It scores a clip's samples together. Other metrics are given one at a time, and
            have a best and a worst.
        reads: The `outputs` that it needs of a case. A baseline without them has no such score.
        tasks: Those whose results it can score.
    """

    kind = "metrics"
    name: str
    higher_is_better = False
    is_costly = False
    is_joint = False
    reads: tuple[str, ...] = ()
    tasks: tuple[Task, ...] = ("prediction", "restoration")

    def __call__(self, y_true: np.ndarray, y_pred: np.ndarray, data_range: float) -> np.ndarray:
        """Maps two float64 `(B, T, H, W, C)` to `(B, T)`.

        Masked pixels are NaN in both. A frame that has some, and scores NaN, is left out.
        """
        raise NotImplementedError

    @property
    def scores_frames(self) -> bool:
        """Whether it can be called on any two sets of frames, as a pooled score cannot."""
        return type(self).__call__ is not Metric.__call__

    def check(self, frame_shape: tuple[int, ...]) -> None:
        """Raises a `UserError` if such frames cannot be scored."""

    def counts(self, scores: np.ndarray) -> dict[str, int]:
        """Counts the special cases among `scores`, for the result's protocol."""
        return {}

    def for_data(self, data: Description) -> "Metric":
        """Returns the metric ready for this data, or raises a `UserError` for what it lacks."""
        self.check(data.frame_shape)
        return self

    def clip_sums(self, case: Case) -> np.ndarray:
        """Returns numbers that add up over clips, so that any number of clips can stream by."""
        return self.summed(self.frame_scores(case), case)

    def sample_sums(self, case: Case) -> list[np.ndarray]:
        """Returns the `clip_sums` of each sample alone."""
        return [self.clip_sums(case.sample(number)) for number in range(len(case.samples))]

    def summed(self, scores: np.ndarray, case: Case) -> np.ndarray:
        """Maps rows of `frame_scores` to each lead time's total and count of scored frames."""
        case.counts.update(self.counts(scores))
        masked = np.isnan(case.truth)
        skipped = np.isnan(scores) & masked.any(FRAME)
        kept = ~(skipped | masked.all(FRAME))
        if count := int((skipped & ~masked.all(FRAME)).sum()):
            case.counts[f"{self.name}_skipped_frames"] += count
        return np.stack([np.where(kept, scores, 0).sum(0), kept.sum(0)])

    def frame_scores(self, case: Case) -> np.ndarray:
        """Returns `(N, T)`: a row for each sample, or one for them all if it `is_joint`."""
        low, high = case.range
        return np.concatenate(
            [self(case.truth[None], one[None], high - low) for one in case.samples]
        )

    def from_sums(self, sums: np.ndarray) -> dict[str, Score]:
        """Maps the total of `clip_sums` to named scores, one of them under `name`."""
        curve = ratios(*sums)
        return {self.name: Score(mean_of_defined(curve), curve)}

    def badness(self, score: float) -> float:
        """Orders scores so that the best is the least."""
        return -score if self.higher_is_better else score

    def recorded_options(self) -> dict[str, Any]:
        """Returns what the protocol says of the metric, in JSON's types."""
        return plain_options(self)


def plain_options(component: Component) -> dict[str, Any]:
    """Returns the arguments that built `component`, in JSON's types."""
    return json.loads(json.dumps(component._arguments, default=_as_text))


def _as_text(option: Any) -> Any:
    if isinstance(option, Component):
        return {"type": type(option).__name__} | option._arguments
    return getattr(option, "__qualname__", None) or str(option)


def ratios(above: np.ndarray, below: np.ndarray) -> list[float | None]:
    return [float(a / b) if b else None for a, b in zip(above, below, strict=True)]


def mean_of_defined(values: Iterable[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return sum(defined) / len(defined) if defined else None
