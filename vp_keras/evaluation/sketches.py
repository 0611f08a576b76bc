"""What the gallery keeps of a clip in each task: small copies, never the clip itself."""

import dataclasses
import functools

import numpy as np

from vp_keras.description import Description
from vp_keras.evaluation.gains import scored_planes
from vp_keras.evaluation.gallery import Gallery, Sketch
from vp_keras.evaluation.preview import SAMPLES_SHOWN
from vp_keras.pictures.details import worst_part
from vp_keras.pictures.ensembles import mean_and_spread
from vp_keras.pictures.films import MOST_CHANNELS, Track, shown_steps, shrinking
from vp_keras.pictures.verdicts import Verdict

CONTEXT_SHOWN = 10
PASSAGE_FRAMES = 8
LEAST_ERROR = 1e-10


@dataclasses.dataclass
class Forecast:
    """One clip and its forecasts, each `(N, T, H, W, C)`. `truth` is NaN where it is not scored."""

    title: str
    data: Description
    context: np.ndarray
    truth: np.ndarray
    samples: np.ndarray
    baselines: dict[str, np.ndarray]

    def offer(self, gallery: Gallery, place: int) -> None:
        """A stochastic model is judged by its first sample, which is the one that is shown."""
        error, spaced = self._error(self.samples[0]), place in gallery.places
        still = not (np.abs(self.truth - self.context[-1]) > 0).any()
        gallery.offer(functools.partial(self._sketch, error, spaced), error, spaced, still)
        if place == min(gallery.places) and len(self.samples) > 1:
            gallery.own.append(self._ensemble())

    def _error(self, forecast: np.ndarray) -> float:
        errors = np.square(forecast.clip(*self.data.range) - self.truth)
        if np.isnan(mean := errors.mean(dtype="float64")):
            scored = errors[~np.isnan(self.truth)]
            return float(scored.mean(dtype="float64")) if scored.size else 0.0
        return float(mean)

    def _sketch(self, error: float, spaced: bool) -> Sketch:
        tracks = [self._track("forecast", self.samples[0])]
        for name, (forecast,) in self.baselines.items() if spaced else ():
            tracks.append(self._track(name, forecast, shared=True))
        return self._beside_truth(self.title, f"mse {error:.3g}", tracks)

    def _ensemble(self) -> Sketch:
        count, shown = len(self.samples), self.samples[:SAMPLES_SHOWN]
        tracks = [self._track(f"sample {n}", one) for n, one in enumerate(shown, start=1)]
        mean, spread = mean_and_spread(self._small(self.samples))
        for label, frames in (("mean", mean), ("spread", spread)):
            tracks.append(
                Track(f"{label} of {count}", frames, self._lead_in, is_spread=frames is spread)
            )
        note = f"{self.title}, forecast {count} times. The spread is the standard deviation."
        return self._beside_truth("samples", note, tracks)

    def _beside_truth(self, title: str, note: str, tracks: list[Track]) -> Sketch:
        before = len(self.context) - self._lead_in
        frames = np.concatenate([self.context[before:][self._thin], self._small(self.truth)])
        steps = [f"context {number + 1}" for number in range(before, len(self.context))]
        steps += [f"forecast +{lead + 1}" for lead in self._leads]
        return Sketch(title, note, steps, [Track("truth", frames, shared=True), *tracks])

    def _track(self, label: str, forecast: np.ndarray, shared: bool = False) -> Track:
        return Track(label, self._small(forecast), self._lead_in, shared)

    def _small(self, future: np.ndarray) -> np.ndarray:
        seen = np.isfinite(self.context[self._thin]).any(axis=0)
        frames = future[self._thin].take(self._leads, axis=-4).clip(*self.data.range)
        return np.where(seen, frames, np.float32("nan"))

    @property
    def _lead_in(self) -> int:
        return min(len(self.context), CONTEXT_SHOWN)

    @property
    def _leads(self) -> np.ndarray:
        return shown_steps(len(self.truth))

    @property
    def _thin(self) -> tuple:
        return shrinking(self._lead_in + len(self._leads), self.truth.shape[1:])


class Passage:
    """Offers a video's scored frames a few at a time, cut down to where the codec did most harm."""

    def __init__(self, name: str, gallery: Gallery) -> None:
        self.name, self.gallery = name, gallery
        self._begin()

    def _begin(self) -> None:
        self.details: dict[int, np.ndarray] = {}
        self.gains: list[float] = []
        self.part: tuple[slice, ...] = ()
        self.spaced = False

    def add(self, time: int, place: int, *frames: np.ndarray) -> None:
        """Takes a frame's degraded, restored and clean versions."""
        *answers, clean = map(scored_planes, frames)
        before, after = (float(np.nanmean(np.square(each - clean))) for each in answers)
        if before:  # As in the scores, a frame that the codec left exact does not count.
            self.gains.append(10 * np.log10(before / max(after, LEAST_ERROR)))
        self.part = self.part or worst_part(answers[0], clean)
        self.details[time] = np.stack([frame[self.part][..., :MOST_CHANNELS] for frame in frames])
        self.spaced |= place in self.gallery.places
        if len(self.details) == PASSAGE_FRAMES:
            self.end()

    def end(self) -> None:
        if self.details:
            gain = float(np.mean(self.gains or 0))
            sketch = functools.partial(self._sketch, gain)
            self.gallery.offer(sketch, -gain, self.spaced, trivial=not self.gains)
        self._begin()

    def _sketch(self, gain: float) -> Sketch:
        before, after, truth = np.stack(list(self.details.values()), axis=1)
        tracks = [
            Track("original", truth, shared=True),
            Track("restored", after),
            Track("compressed", before, shared=True),
        ]
        steps = [f"frame {time + 1:,}" for time in self.details]
        return Sketch(f"{self.name} (from {steps[0]})", f"{gain:+.2f} dB", steps, tracks)


def verdict_sketch(title: str, verdict: Verdict, classes: tuple[str, ...]) -> Sketch:
    frames, label, probabilities = verdict
    answer = int(probabilities.argmax())
    said = f"{classes[answer]}, {probabilities[answer]:.0%}"
    note = f"✓ {said}" if answer == label else f"✗ {said} (truth {probabilities[label]:.0%})"
    steps = shown_steps(len(frames))
    small = frames[shrinking(len(steps), frames.shape[1:])][steps]
    track = Track(f"truth: {classes[label]}", small, shared=True)
    return Sketch(title, note, [f"frame {step + 1}" for step in steps], [track])
