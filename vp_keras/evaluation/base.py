"""What scoring has in common, whatever the task."""

from collections.abc import Callable
from typing import Any, NamedTuple

from vp_keras.data.dataset import Splits
from vp_keras.description import Description
from vp_keras.evaluation.inference import Inference
from vp_keras.recipes.sections import Eval

OnProgress = Callable[[int, int], None]


class Scored(NamedTuple):
    """Scores, and a GIF of the truth, the model and the baselines for a few of the clips."""

    scores: dict[str, Any]
    preview: bytes


class Evaluation:
    """Scores a model on held-out clips, as often as its weights change.

    Attributes:
        baseline: The name of the one that is always scored, which training shows beside the model.
        indices: Of the `clips` to score.
    """

    baseline: str

    def __init__(self, inference: Inference, splits: Splits, settings: Eval) -> None:
        self.inference = inference
        self.data = inference.data
        self.settings = settings
        self.notes = splits.notes
        self.clips = splits.by_name()[settings.split]
        self.indices = self.clips.spread(settings.clips)

    @classmethod
    def check(cls, settings: Eval, data: Description, stochastic: bool) -> None:
        """Raises a `UserError` for whatever would stop `run` later."""

    def run(self, on_progress: OnProgress = lambda done, total: None) -> Scored:
        """The scores hold `metrics`, `by_lead`, `baselines`, `baselines_by_lead` and `protocol`."""
        raise NotImplementedError

    def protocol(self) -> dict[str, Any]:
        """The part of a result's `protocol` that every task has."""
        data, settings = self.data, self.settings
        return {
            "task": data.task,
            "convention": settings.convention,
            "split": settings.split,
            "notes": list(self.notes),
            "clips": len(self.indices),
            "samples": settings.samples,
            "seed": settings.seed,
            "stochastic": self.inference.stochastic,
            "context": data.context,
            "horizon": data.horizon,
            "frame_shape": list(data.frame_shape),
            "data_range": list(data.range),
            "units": data.units,
        }
