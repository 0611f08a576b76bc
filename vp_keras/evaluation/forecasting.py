"""Scoring a predictor and baselines on held-out clips, a clip at a time."""

import collections
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from vp_keras.data.dataset import Splits
from vp_keras.description import Description
from vp_keras.errors import UserError
from vp_keras.evaluation.base import Evaluation, OnProgress, Scored
from vp_keras.evaluation.baselines import Persistence
from vp_keras.evaluation.gallery import Gallery
from vp_keras.evaluation.inference import Inference
from vp_keras.evaluation.preview import Preview
from vp_keras.evaluation.reads import require_reads
from vp_keras.evaluation.sketches import Forecast
from vp_keras.metrics import CRPS, Diversity
from vp_keras.metrics.metric import FRAME, Score, plain_options
from vp_keras.metrics.perceptual import Perceptual
from vp_keras.metrics.tally import Scheme, Tally
from vp_keras.recipes.sections import SEEDS, Baseline, Eval
from vp_keras.typing import Batch

MAX_ENSEMBLE_BYTES = 2**30


class PredictionEvaluation(Evaluation):
    """Scores the model and the baselines on the same pixels, the baselines only the first time.

    None is shown a future frame.
    """

    baseline = "persistence"
    criterion = "mean squared error. A clip in which nothing changes is never among the best"

    def __init__(self, inference: Inference, splits: Splits, settings: Eval) -> None:
        super().__init__(inference, splits, settings)
        self.scheme = _scheme(settings, self.data, inference.stochastic)
        self.drawn = settings.samples if inference.stochastic else 1
        self.unscored = _named_baselines(settings)
        for baseline in self.unscored.values():
            baseline.fit(splits.train, self.data)
        self.tallies: dict[str, Tally] = {}
        self.preview = Preview(self.data, len(self.indices), inference.stochastic)

    @classmethod
    def check(cls, settings: Eval, data: Description, stochastic: bool) -> None:
        _scheme(settings, data, stochastic)
        _named_baselines(settings)

    def run(self, on_progress: OnProgress = lambda done, total: None) -> Scored:
        data, count = self.data, len(self.indices)
        self.tallies["model"] = Tally(self.scheme, ranks=self.settings.samples > 1)
        informed = self.inference.hindsight
        hindsight = [informed] if informed and self.settings.hindsight else []
        self.tallies |= {name: Tally(self.scheme) for name in (*self.unscored, *hindsight)}
        masked_pixels = masked_frames = 0
        self.gallery = Gallery(count)

        for place, (batch, outputs) in enumerate(self._forecasts()):
            context, future = np.split(batch["frames"][0], [data.context])
            # From the data alone: a mask from the forecast would hide a diverged model.
            seen = np.isfinite(context).any(axis=0)
            masked = ~(seen & np.isfinite(future))
            masked_pixels += int(np.count_nonzero(masked))
            masked_frames += int(masked.all(FRAME).sum())
            truth = np.where(masked, np.nan, future)
            require_reads(self.scheme.metrics.values(), outputs)
            answers = {"model": {name: value[: self.drawn] for name, value in outputs.items()}}
            for name in self.unscored:
                answers[name] = self._other_frames(name, outputs)
                answers[name] |= self._baseline(name, batch, masked)
            answers |= {name: self.inference.in_hindsight(batch) for name in hindsight}
            fields = {name: value[0] for name, value in batch.items()}
            for name, answer in answers.items():
                self.tallies[name].add(context, truth, answer["prediction"], fields, answer)
            baselines = {name: answers[name]["prediction"] for name in self.unscored}
            self.preview.add(place, context, future, outputs["prediction"], baselines)
            self.gallery.note(*(fields[name] for name in sorted(fields)))
            title, samples = f"Clip {self.indices[place] + 1:,}", outputs["prediction"]
            Forecast(title, data, context, truth, samples, baselines).offer(self.gallery, place)
            on_progress(place + 1, count)
        self.unscored = {}

        pixels = count * data.horizon * math.prod(data.frame_shape)
        masking = {"masked_share": masked_pixels / pixels, "masked_frames": masked_frames}
        return self.scored(self._results(masking), self.preview.gif())

    def _forecasts(self) -> Iterator[tuple[Batch, Batch]]:
        """Yields each clip as a batch of one, with the model's outputs `(N, ...)`."""
        data, samples = self.data, self.drawn
        waiting: collections.deque[Batch] = collections.deque()

        def requests() -> Iterator[tuple[Batch, list[int]]]:
            for place, index in enumerate(self.indices):
                waiting.append({name: np.asarray(v)[None] for name, v in self.clips[index].items()})
                inputs = {name: value[0] for name, value in data.inputs(waiting[-1]).items()}
                count = max(samples, self.preview.samples_wanted(place))
                # Neither the batch size, `eval.clips` nor `eval.samples` changes a sample's seed.
                numbers = range(self.settings.seed, self.settings.seed + count)
                yield inputs, [(number * len(self.clips) + index) % SEEDS for number in numbers]

        shape = self.inference.call_shape(len(self.indices), samples, data.batch_shape("frames", 1))
        for outputs in self.inference.stream(requests(), shape, data.horizon, clip=False):
            yield waiting.popleft(), outputs

    def _baseline(self, name: str, batch: Batch, masked: np.ndarray) -> Batch:
        inputs = {key: value.copy() for key, value in self.data.inputs(batch).items()}
        forecast = np.asarray(self.unscored[name](inputs, self.data.horizon))
        if forecast.shape != (1, *masked.shape) or not (np.isfinite(forecast) | masked).all():
            raise UserError(
                f"The baseline {name} must give {(1, *masked.shape)}, finite wherever the context "
                f"has data. It gave {forecast.shape} with {np.isnan(forecast).sum()} NaN."
            )
        return self.unscored[name].extras(inputs, self.data.horizon) | {"prediction": forecast}

    def _other_frames(self, name: str, outputs: Batch) -> Batch:
        """A baseline's answers to those of the model's `frame_outputs` that a metric reads."""
        reads = {read for metric in self.scheme.metrics.values() for read in metric.reads}
        keys = (read for read in reads if read in self.inference.model.model.frame_outputs)
        found = {k: self.unscored[name].other_frames((1, *outputs[k].shape[1:])) for k in keys}
        return {key: frames for key, frames in found.items() if frames is not None}

    def _results(self, masking: dict[str, Any]) -> dict[str, Any]:
        settings = self.settings
        means, curves = _means_and_curves({k: tally.scores() for k, tally in self.tallies.items()})
        return {
            "metrics": means.pop("model"),
            "by_lead": curves.pop("model"),
            "baselines": means,
            "baselines_by_lead": curves,
            **({"ensemble": self._ensemble()} if settings.samples > 1 else {}),
            "protocol": {
                **self.protocol(),
                "clipped": all(reading.clipped for reading in self.scheme.readings.values()),
                **masking,
                "metrics": self.scheme.protocol(),
                "baselines": {
                    name: plain_options(each) for name, each in _named_baselines(settings).items()
                },
                "counts": {label: dict(tally.counts) for label, tally in self.tallies.items()},
            },
        }

    def _ensemble(self) -> dict[str, Any]:
        tally = self.tallies["model"]
        best_of = [tally.best_of(count + 1) for count in range(self.settings.samples)]
        best, scores = best_of[-1], tally.scores()
        mean = {name: scores[name] for name in best}
        means, curves = _means_and_curves({"best": best, "mean": mean, "worst": tally.worst()})
        by_count = {name: [each[name].value for each in best_of] for name in best}
        return means | {"by_lead": curves, "best_of": by_count}


def _means_and_curves(scores: dict[str, dict[str, Score]]) -> tuple[dict, dict]:
    means, curves = {}, {}
    for label, named in scores.items():
        means[label] = {name: each.value for name, each in named.items()}
        curves[label] = {name: each.by_lead for name, each in named.items() if each.by_lead}
    return means, curves


def _scheme(settings: Eval, data: Description, stochastic: bool) -> Scheme:
    """Returns the listed metrics and, for several samples, those of an ensemble as well."""
    metrics = settings.metrics
    if settings.samples > 1:
        most = max(1, MAX_ENSEMBLE_BYTES // (4 * data.horizon * math.prod(data.frame_shape)))
        if stochastic and settings.samples > most:
            raise UserError(
                f"{settings.samples:,} samples of one clip are over 1 GiB. At this frame size and "
                f"horizon, at most {most:,} can be scored."
            )
        perceptual = (Diversity(metric) for metric in metrics if isinstance(metric, Perceptual))
        listed = {metric.name for metric in metrics}
        metrics = metrics + [m for m in (CRPS(), Diversity(), *perceptual) if m.name not in listed]
    return Scheme(metrics, data, settings.convention)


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
