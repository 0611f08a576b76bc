"""Scoring a restorer on whole frames, beside the compressed input."""

import collections
import itertools
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from vp_keras.data.dataset import Splits
from vp_keras.data.pairs import PairClips
from vp_keras.description import Description
from vp_keras.encoding import brightness
from vp_keras.errors import UserError
from vp_keras.evaluation.base import Evaluation, OnProgress, Scored
from vp_keras.evaluation.gains import fluctuation, scored_planes, which_luma
from vp_keras.evaluation.gallery import Gallery
from vp_keras.evaluation.inference import Inference
from vp_keras.evaluation.sketches import Passage
from vp_keras.evaluation.tiled import TiledRestorer
from vp_keras.metrics import PSNR
from vp_keras.metrics.metric import mean_of_defined
from vp_keras.metrics.tally import Scheme, Tally
from vp_keras.pictures.details import blinking_gif, worst_part
from vp_keras.recipes.sections import Eval

Scores = dict[str, float | None]


class Video(NamedTuple):
    """A held-out video, and which of its frames to score."""

    name: str
    degraded: np.ndarray
    clean: np.ndarray
    scored: list[int]


class Record:
    """The scores of one video's frames so far, either restored or as they were given."""

    def __init__(self, scheme: Scheme) -> None:
        self.tally, self.peak = Tally(scheme), scheme.range[1] - scheme.range[0]
        self.curve: list[float] = []
        self.exact = 0  # Frames that the codec left as they were, which are not on the curve.

    def add(self, degraded: np.ndarray, clean: np.ndarray, answer: np.ndarray) -> None:
        self.tally.add(degraded[None], clean[None], answer[None, None])
        given, truth, restored = (
            scored_planes(frame.astype("float64"))[None, None]
            for frame in (degraded, clean, answer)
        )
        if np.array_equal(given, truth):
            self.exact += 1
        else:
            self.curve.append(PSNR()(truth, restored, self.peak).item())

    def scores(self, frames: int) -> Scores:
        """Fluctuation needs all of the video's `frames`."""
        scores = {name: score.value for name, score in self.tally.scores().items()}
        whole = len(self.curve) == frames - self.exact > 1
        return scores | (fluctuation(np.array(self.curve)) if whole else {})


class RestorationEvaluation(Evaluation):
    """Averages over each video's frames, then over the videos. A clip is one scored frame."""

    baseline = "compressed"
    criterion = "the gain in luma PSNR over the compressed input, in passages of up to 8 frames"

    def __init__(self, inference: Inference, splits: Splits, settings: Eval) -> None:
        super().__init__(inference, splits, settings)
        self.scheme = Scheme(settings.metrics, self.data, settings.convention)
        self.restorer = TiledRestorer(inference.model)
        self.before: dict[str, Scores] = {}

    @classmethod
    def check(cls, settings: Eval, data: Description, stochastic: bool) -> None:
        if settings.baselines or settings.samples > 1:
            raise UserError(
                "eval.baselines and eval.samples are for prediction. A restorer is scored once, "
                "beside its compressed input."
            )
        Scheme(settings.metrics, data, settings.convention)

    def run(self, on_progress: OnProgress = lambda done, total: None) -> Scored:
        count, done = len(self.indices), 0
        self.gallery = Gallery(count)
        details, sequences = collections.defaultdict(list), {}
        for video in self._videos():
            after, before = Record(self.scheme), Record(self.scheme)
            passage = Passage(video.name, self.gallery)
            for time, restored in zip(video.scored, self._restored(video), strict=True):
                degraded, clean = brightness(video.degraded[time]), brightness(video.clean[time])
                self.gallery.note(video.degraded[time], video.clean[time])
                after.add(degraded, clean, restored)
                passage.add(time, done, degraded, restored, clean)
                if video.name not in self.before:
                    before.add(degraded, clean, degraded)
                if done in self.gallery.places:
                    part = worst_part(degraded, clean)
                    frames = {self.baseline: degraded, "restored": restored, "original": clean}
                    for label, frame in frames.items():
                        details[label].append(frame[part].copy())
                done += 1
                on_progress(done, count)
            passage.end()
            if video.name not in self.before:
                self.before[video.name] = before.scores(len(video.clean))
            sequences[video.name] = {
                "frames": len(video.scored),
                "exact_frames": after.exact,
                "frame_shape": list(video.clean.shape[1:]),
                "metrics": after.scores(len(video.clean)),
                self.baseline: self.before[video.name],
            }
        return self.scored(self._results(sequences), blinking_gif(details, self.data.shown_range))

    def better(self) -> dict[str, Literal["higher", "lower"]]:
        ways = super().better()
        ways["luma"] = "higher"
        ways["psnr_std"] = ways["psnr_pvd"] = "lower"
        return ways

    def _videos(self) -> Iterator[Video]:
        if not isinstance(self.clips, PairClips):  # Each clip stands alone, scored at its centre.
            for index in self.indices:
                clip = self.clips[index]
                yield Video(str(index), clip["frames"], clip["clean"], [len(clip["clean"]) // 2])
            return
        places = map(self.clips.locate, self.indices)
        for pair, group in itertools.groupby(places, lambda place: place[0]):
            degraded, clean = pair.videos()
            yield Video(pair.name, degraded, clean, [centre for _, centre in group])

    def _restored(self, video: Video) -> Iterator[np.ndarray]:
        """Reads only the frames that are in reach of a scored one."""
        reach = np.arange(-self.restorer.reach, self.restorer.reach + 1)
        needed = np.unique(np.add.outer(video.scored, reach).clip(0, len(video.clean) - 1))
        only = set(np.searchsorted(needed, video.scored).tolist())
        return self.restorer((brightness(video.degraded[time]) for time in needed), only=only)

    def _results(self, sequences: dict[str, dict[str, Any]]) -> dict[str, Any]:
        def mean(label: str) -> Scores:
            every = [sequence[label] for sequence in sequences.values()]
            names = dict.fromkeys(itertools.chain.from_iterable(every))
            return {name: mean_of_defined(each.get(name) for each in every) for name in names}

        largest = max((sequence["frame_shape"] for sequence in sequences.values()), key=np.prod)
        notes = list(self.notes)
        if exact := sum(sequence["exact_frames"] for sequence in sequences.values()):
            notes.append(f"Frames that the codec left exact, and luma scores leave out: {exact:,}.")
        return {
            "metrics": mean("metrics"),
            "by_lead": {},
            "baselines": {self.baseline: mean(self.baseline)},
            "baselines_by_lead": {},
            "sequences": sequences,
            "protocol": self.protocol()
            | {
                "notes": notes,
                "frame_shape": largest,
                "luma": which_luma(self.data),
                "clipped": True,
                "metrics": self.scheme.protocol(),
            },
        }
