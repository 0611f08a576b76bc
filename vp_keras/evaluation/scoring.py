"""Scoring a model on held-out clips, a batch at a time."""

import collections
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from vp_keras.data.dataset import Splits, stack
from vp_keras.description import Description
from vp_keras.evaluation.baselines import Persistence
from vp_keras.evaluation.inference import Inference
from vp_keras.metrics import Metric
from vp_keras.pictures.sheets import comparison_gif
from vp_keras.recipes.sections import Eval, Parts

PREVIEW_CLIPS = 4


class Scored(NamedTuple):
    scores: dict[str, Any]
    preview: bytes
    """A GIF of truth, forecast and persistence for a few of the clips."""


class Tally:
    """One forecaster's scores, summed over clips for each lead time."""

    def __init__(self, metrics: list[Metric], data_range: float) -> None:
        self.metrics = {metric.name: metric for metric in metrics}
        self.data_range = data_range
        self.sums: dict[str, Any] = dict.fromkeys(self.metrics, 0.0)
        self.counts: collections.Counter[str] = collections.Counter()
        self.clips = 0

    def add(self, y_true: np.ndarray, y_pred: np.ndarray) -> None:
        y_true, y_pred = y_true.astype("float64"), y_pred.astype("float64")
        self.clips += len(y_true)
        for name, metric in self.metrics.items():
            scores = metric(y_true, y_pred, self.data_range)
            self.sums[name] += scores.sum(axis=0)
            self.counts.update(metric.counts(scores))

    def by_lead(self) -> dict[str, list[float]]:
        return {name: (total / self.clips).tolist() for name, total in self.sums.items()}

    def means(self) -> dict[str, float]:
        return {name: float(np.mean(curve)) for name, curve in self.by_lead().items()}


def check_scoring(parts: Parts, data: Description) -> None:
    """Raises a `UserError` for whatever would stop validation or scoring later."""
    for metric in (parts.train.monitor, *parts.eval.metrics):
        metric.check(data.frame_shape)


def score(
    inference: Inference,
    splits: Splits,
    settings: Eval,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Scored:
    """Scores the model and persistence on the same clips. Neither is shown a future frame."""
    clips, metrics = splits.by_name()[settings.split], settings.metrics
    data, indices = inference.data, clips.spread(settings.clips)
    low, high = data.range
    tallies = {name: Tally(metrics, high - low) for name in ("forecast", "persistence")}
    shown = {(2 * i + 1) * len(indices) // (2 * PREVIEW_CLIPS) for i in range(PREVIEW_CLIPS)}
    previews = collections.defaultdict(list)

    size = inference.even_batch_size(len(indices))
    for start in range(0, len(indices), size):
        wanted = indices[start : start + size]
        batch = stack(clips[i] for i in wanted + wanted[-1:] * (size - len(wanted)))
        inputs = data.inputs(batch)
        futures = {
            "truth": batch["frames"][:, data.context :],
            "forecast": inference(inputs, data.horizon)["prediction"],
            "persistence": np.clip(Persistence()(inputs, data.horizon), low, high),
        }
        for row in range(len(wanted)):
            for name, tally in tallies.items():
                tally.add(futures["truth"][row, None], futures[name][row, None])
            for name, future in futures.items() if start + row in shown else ():
                previews[name].append(np.concatenate([inputs["frames"][row], future[row]]))
        on_progress(start + len(wanted), len(indices))

    model = tallies.pop("forecast")
    scores = {
        "metrics": model.means(),
        "by_lead": model.by_lead(),
        "baselines": {name: tally.means() for name, tally in tallies.items()},
        "baselines_by_lead": {name: tally.by_lead() for name, tally in tallies.items()},
        "protocol": {
            "convention": "default",
            "split": settings.split,
            "notes": list(splits.notes),
            "clips": len(indices),
            "samples": 1,
            "context": data.context,
            "horizon": data.horizon,
            "frame_shape": list(data.frame_shape),
            "data_range": [low, high],
            "clipped": True,
            "counts": {name: dict(t.counts) for name, t in ({"model": model} | tallies).items()},
        },
    }
    rows = {name: np.stack(clips) for name, clips in previews.items()}
    return Scored(scores, comparison_gif(rows, data.context, data.range))
