"""Scoring a model and baselines on held-out clips, a clip at a time."""

import collections
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from vp_keras.data.dataset import Splits
from vp_keras.description import Description
from vp_keras.errors import UserError
from vp_keras.evaluation.baselines import Persistence
from vp_keras.evaluation.inference import Inference
from vp_keras.metrics.metric import FRAME, plain_options
from vp_keras.metrics.tally import Scheme, Tally
from vp_keras.pictures.sheets import LARGEST_SIDE, comparison_gif
from vp_keras.recipes.sections import Baseline, Eval, Parts
from vp_keras.typing import Batch

PREVIEW_CLIPS = 4


class Scored(NamedTuple):
    scores: dict[str, Any]
    preview: bytes
    """A GIF of truth, forecast and baselines for a few of the clips."""


def check_scoring(parts: Parts, data: Description) -> None:
    """Raises a `UserError` for whatever would stop validation or scoring later."""
    for settings in (parts.eval, validation_settings(parts)):
        Scheme(settings.metrics, data, settings.convention)
    _named_baselines(parts.eval)


def validation_settings(parts: Parts) -> Eval:
    """Returns what training scores at each validation: the monitor, and whatever is cheap.

    `eval` may change when a run resumes, so none of it may change what the monitor means.
    """
    monitor = parts.train.monitor
    others = [m for m in parts.eval.metrics if m.name != monitor.name and not m.is_costly]
    return Eval([monitor, *others], split="validation", clips=parts.train.validation_clips)


def score(
    inference: Inference,
    splits: Splits,
    settings: Eval,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Scored:
    """Scores the model and the baselines on the same pixels. None is shown a future frame."""
    return Evaluation(inference, splits, settings).run(on_progress)


class Evaluation:
    """Scores a model as often as its weights change, and the baselines only the first time."""

    def __init__(self, inference: Inference, splits: Splits, settings: Eval) -> None:
        self.inference = inference
        self.data = inference.data
        self.settings = settings
        self.notes = splits.notes
        self.clips = splits.by_name()[settings.split]
        self.indices = self.clips.spread(settings.clips)
        self.scheme = Scheme(settings.metrics, self.data, settings.convention)
        self.unscored = _named_baselines(settings)
        for baseline in self.unscored.values():
            baseline.fit(splits.train, self.data)
        self.tallies: dict[str, Tally] = {}
        self.previews: dict[str, dict[int, np.ndarray]] = collections.defaultdict(dict)

    def run(self, on_progress: Callable[[int, int], None] = lambda done, total: None) -> Scored:
        data, count = self.data, len(self.indices)
        self.tallies |= {name: Tally(self.scheme) for name in ("model", *self.unscored)}
        shown = {(2 * i + 1) * count // (2 * PREVIEW_CLIPS) for i in range(PREVIEW_CLIPS)}
        masked_pixels = masked_frames = 0

        for place, (batch, samples) in enumerate(self._forecasts()):
            context, future = np.split(batch["frames"][0], [data.context])
            # From the data alone: a mask from the forecast would hide a diverged model.
            seen = np.isfinite(context).any(axis=0)
            masked = ~(seen & np.isfinite(future))
            masked_pixels += int(np.count_nonzero(masked))
            masked_frames += int(masked.all(FRAME).sum())
            truth = np.where(masked, np.nan, future)
            if place in shown:
                self.previews["truth"][place] = _small(context, future)
            for name in ("model", *self.unscored):
                forecast = samples if name == "model" else self._baseline(name, batch, masked)
                self.tallies[name].add(context, truth, forecast)
                if place in shown:
                    label = "forecast" if name == "model" else name
                    frames = np.where(seen, forecast[0], np.nan)
                    self.previews[label][place] = _small(context, frames)
            on_progress(place + 1, count)
        self.unscored = {}

        pixels = count * data.horizon * math.prod(data.frame_shape)
        masking = {"masked_share": masked_pixels / pixels, "masked_frames": masked_frames}
        rows = {label: np.stack(list(clips.values())) for label, clips in self.previews.items()}
        return Scored(self._results(masking), comparison_gif(rows, data.context, data.shown_range))

    def _forecasts(self) -> Iterator[tuple[Batch, np.ndarray]]:
        """Yields each clip as a batch of one, with the model's samples `(N, T, H, W, C)`."""
        data, samples = self.data, self.settings.samples
        waiting: collections.deque[Batch] = collections.deque()

        def requests() -> Iterator[tuple[Batch, int]]:
            for index in self.indices:
                waiting.append({name: np.asarray(v)[None] for name, v in self.clips[index].items()})
                inputs = {name: value[0] for name, value in data.inputs(waiting[-1]).items()}
                # Seeds follow the clip, so neither the batch size nor `eval.clips` changes them.
                yield from ((inputs, (index * samples + n) % 2**31) for n in range(samples))

        count, shape = len(self.indices) * samples, data.batch_shape("frames", 1)
        size = self.inference.even_batch_size(count, shape)
        outputs = self.inference.stream(requests(), size, data.horizon, clip=False)
        for _ in self.indices:
            ensemble = np.stack([next(outputs)["prediction"] for _ in range(samples)])
            yield waiting.popleft(), ensemble

    def _baseline(self, name: str, batch: Batch, masked: np.ndarray) -> np.ndarray:
        inputs = {key: value.copy() for key, value in self.data.inputs(batch).items()}
        forecast = np.asarray(self.unscored[name](inputs, self.data.horizon))
        if forecast.shape != (1, *masked.shape) or not (np.isfinite(forecast) | masked).all():
            raise UserError(
                f"The baseline {name} must give {(1, *masked.shape)}, finite wherever the context "
                f"has data. It gave {forecast.shape} with {np.isnan(forecast).sum()} NaN."
            )
        return forecast

    def _results(self, masking: dict[str, Any]) -> dict[str, Any]:
        data, settings = self.data, self.settings
        means, curves = {}, {}
        for label, tally in self.tallies.items():
            scores = tally.scores()
            means[label] = {name: each.value for name, each in scores.items()}
            curves[label] = {name: each.by_lead for name, each in scores.items() if each.by_lead}
        return {
            "metrics": means.pop("model"),
            "by_lead": curves.pop("model"),
            "baselines": means,
            "baselines_by_lead": curves,
            "protocol": {
                "convention": settings.convention,
                "split": settings.split,
                "notes": list(self.notes),
                "clips": len(self.indices),
                "samples": settings.samples,
                "context": data.context,
                "horizon": data.horizon,
                "frame_shape": list(data.frame_shape),
                "data_range": list(data.range),
                "units": data.units,
                "clipped": all(reading.clipped for reading in self.scheme.readings.values()),
                **masking,
                "metrics": self.scheme.protocol(),
                "baselines": {
                    name: plain_options(each) for name, each in _named_baselines(settings).items()
                },
                "counts": {label: dict(tally.counts) for label, tally in self.tallies.items()},
            },
        }


def _named_baselines(settings: Eval) -> dict[str, Baseline]:
    named: dict[str, Baseline] = {"persistence": Persistence()}
    for baseline in settings.baselines or ():
        if type(baseline) is Persistence:
            continue
        if baseline.name in (*named, "model", "forecast", "truth"):
            raise UserError(
                f"eval.baselines: the name {baseline.name} is taken. List each baseline once."
            )
        named[baseline.name] = baseline
    return named


def _small(context: np.ndarray, future: np.ndarray) -> np.ndarray:
    """Joins a clip for the preview, with no more pixels than that will show."""
    skip = -(-max(context.shape[1:3]) // LARGEST_SIDE)
    return np.concatenate([context[:, ::skip, ::skip], future[:, ::skip, ::skip]], dtype="float32")
