"""What scoring has in common, whatever the task."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, Literal

from vp_keras.data.dataset import Splits, stack
from vp_keras.description import Description
from vp_keras.evaluation.explaining import Explainer
from vp_keras.evaluation.gallery import Gallery, Sketch
from vp_keras.evaluation.inference import Inference
from vp_keras.metrics import Metric
from vp_keras.metrics.tally import Scheme
from vp_keras.pictures.films import Scene
from vp_keras.recipes.sections import Eval
from vp_keras.runs.evidence import Evidence

OnProgress = Callable[[int, int], None]


@dataclasses.dataclass(frozen=True)
class Scored:
    """The result of scoring.

    Attributes:
        preview: A GIF of the truth, the model and the baselines for a few of the clips.
        evidence: Draws what a report shows. It runs the model again, for its own pictures.
    """

    scores: dict[str, Any]
    preview: bytes
    evidence: Callable[[], Evidence]


class Evaluation:
    """Scores a model on held-out clips, as often as its weights change.

    Attributes:
        baseline: The name of the one that is always scored, which training shows beside the model.
        criterion: What makes a clip the best or the worst.
        indices: Of the `clips` to score.
        gallery: Of the latest `run`.
    """

    baseline: str
    criterion: str
    scheme: Scheme
    gallery: Gallery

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

    def scored(self, scores: dict[str, Any], preview: bytes) -> Scored:
        return Scored(scores, preview, functools.partial(self._evidence, scores, self.gallery))

    def better(self) -> dict[str, Literal["higher", "lower"]]:
        """Which way each metric improves. One that aims at a value, as `bias` does, is left out."""
        return {
            name: "higher" if metric.higher_is_better else "lower"
            for name, metric in self.scheme.metrics.items()
            if type(metric).badness is Metric.badness
        }

    def _evidence(self, scores: dict[str, Any], gallery: Gallery) -> Evidence:
        def scenes(sketches: list[Sketch]) -> list[Scene]:
            return [sketch.scene(self.data) for sketch in sketches]

        best, worst = map(scenes, gallery.extremes())
        own = scenes(gallery.own) + self._pictures(min(gallery.places))
        parameters = self.inference.model.count_params()
        spaced = scenes(gallery.spaced)
        return Evidence(scores, self.better(), parameters, spaced, self.criterion, best, worst, own)

    def _pictures(self, place: int) -> list[Scene]:
        explainer = Explainer(self.inference.model)
        if not explainer.pictures:
            return []
        inputs = self.data.inputs(stack([self.clips[self.indices[place]]]))
        found = explainer(inputs, self.data.horizon, self.settings.seed)
        return [maps.scene(name) for name, maps in found.items()]

    def protocol(self) -> dict[str, Any]:
        """The part of a result's `protocol` that every task has."""
        data, settings = self.data, self.settings
        return {
            "task": data.task,
            "convention": settings.convention,
            "split": settings.split,
            "notes": list(self.notes),
            "clips": len(self.indices),
            "fingerprint": self.gallery.fingerprint,
            "samples": settings.samples,
            "seed": settings.seed,
            "stochastic": self.inference.stochastic,
            "context": data.context,
            "horizon": data.horizon,
            "frame_shape": list(data.frame_shape),
            "data_range": list(data.range),
            "units": data.units,
        }
