"""Scoring a classifier on held-out videos, beside the commonest class."""

import collections
import dataclasses
import functools
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from vp_keras.data.dataset import Clips, Splits
from vp_keras.data.labelled import VideoClips
from vp_keras.description import Description
from vp_keras.errors import UserError
from vp_keras.evaluation.base import Evaluation, OnProgress, Scored
from vp_keras.evaluation.gallery import Gallery, Sketch
from vp_keras.evaluation.inference import Inference
from vp_keras.evaluation.sketches import verdict_sketch
from vp_keras.metrics.tally import Scheme, Tally
from vp_keras.pictures.verdicts import Verdict, verdicts_gif
from vp_keras.recipes.sections import Eval
from vp_keras.typing import Batch

COUNTED_CLIPS = 2048  # Of data whose labels come only with its frames.


def averaged(
    inference: Inference, videos: Iterable[Iterable[np.ndarray]], count: int, seed: int = 0
) -> Iterator[np.ndarray]:
    """Yields the mean probabilities of each video's views. A call may span several videos.

    Args:
        count: How many videos there are. With the first, it sizes the calls.
    """
    rest = map(iter, videos)
    head = next(rest)
    first = list(itertools.islice(head, inference.batch_size))
    owners: collections.deque[int] = collections.deque()

    def requests() -> Iterator[tuple[Batch, list[int]]]:
        for number, video in enumerate(itertools.chain([itertools.chain(first, head)], rest)):
            for view in video:
                owners.append(number)
                yield {"frames": view}, [seed]

    shape = inference.call_shape(count * len(first), 1, (1, *first[0].shape))
    answers = inference.stream(requests(), shape, horizon=0, clip=False)
    for _, its in itertools.groupby(answers, key=lambda _: owners.popleft()):
        yield np.mean([answer["prediction"][0] for answer in its], axis=0, dtype="float64")


class ClassificationEvaluation(Evaluation):
    """Scores each video once, by the mean of its views' probabilities. A plain clip is one view.

    The baseline answers every video with the classes' shares of the training videos.
    """

    baseline = "majority"
    criterion = "the probability given to the true class"

    def __init__(self, inference: Inference, splits: Splits, settings: Eval) -> None:
        super().__init__(inference, splits, settings)
        self.scheme = _scheme(settings, self.data)
        self.shares = _shares(splits.train, len(self.data.classes))
        self.views = self.clips.viewing.views if isinstance(self.clips, VideoClips) else (1, 1)

    @classmethod
    def check(cls, settings: Eval, data: Description, stochastic: bool) -> None:
        usual = Eval(settings.metrics)
        for option in ("baselines", "convention", "samples"):
            if getattr(settings, option) != getattr(usual, option):
                raise UserError(f"eval.{option} is for prediction, and the data has classes.")
        _scheme(settings, data)

    def run(self, on_progress: OnProgress = lambda done, total: None) -> Scored:
        classes, count = self.data.classes, len(self.indices)
        tallies = {name: Tally(self.scheme) for name in ("model", self.baseline)}
        confusion = np.zeros((len(classes), len(classes)), "int64")
        self.gallery = Gallery(count)
        verdicts, no_frames = [], np.empty((0, *self.data.frame_shape))

        ahead, behind = itertools.tee(map(self._video, self.indices))
        videos = itertools.starmap(self._noted, ahead)
        answers = averaged(self.inference, videos, count, self.settings.seed)
        for place, (answer, (label, _)) in enumerate(zip(answers, behind, strict=True)):
            truth = np.arange(len(classes)) == label
            for tally, probabilities in zip(tallies.values(), (answer, self.shares), strict=True):
                tally.add(no_frames, truth.astype("float64"), probabilities[None])
            confusion[label, answer.argmax()] += 1
            index, spaced = self.indices[place], place in self.gallery.places
            if spaced:
                verdicts.append(Verdict(self.clips[index]["frames"], label, answer))
            sketch = functools.partial(self._sketch, index, label, answer)
            self.gallery.offer(sketch, -answer[label], spaced)
            on_progress(place + 1, count)
        return self.scored(self._results(tallies, confusion), verdicts_gif(verdicts, self.data))

    def _noted(self, label: int, views: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        for view in views:
            self.gallery.note(np.array(label, "int32"), view)
            yield view

    def _sketch(self, index: int, label: int, answer: np.ndarray) -> Sketch:
        verdict = Verdict(self.clips[index]["frames"], label, answer)
        return verdict_sketch(f"Video {index + 1:,}", verdict, self.data.classes)

    def _video(self, index: int) -> tuple[int, Iterable[np.ndarray]]:
        if isinstance(self.clips, VideoClips):
            return self.clips.labels[index], self.clips.views(index)
        clip = self.clips[index]
        if not 0 <= (label := int(clip["label"])) < len(self.data.classes):
            raise UserError(f"A clip has the label {label}, of {len(self.data.classes)} classes.")
        return label, [clip["frames"]]

    def _results(self, tallies: dict[str, Tally], confusion: np.ndarray) -> dict[str, Any]:
        means = {
            label: {name: score.value for name, score in tally.scores().items()}
            for label, tally in tallies.items()
        }
        return {
            "metrics": means.pop("model"),
            "by_lead": {},
            "baselines": means,
            "baselines_by_lead": {self.baseline: {}},
            "confusion": {"classes": list(self.data.classes), "counts": confusion.tolist()},
            "protocol": {
                **self.protocol(),
                "views": list(self.views),
                "averaged": "probabilities",
                "metrics": {k: each.recorded_options() for k, each in self.scheme.metrics.items()},
                "baselines": {self.baseline: {"class": self.data.classes[self.shares.argmax()]}},
            },
        }


def _scheme(settings: Eval, data: Description) -> Scheme:
    return Scheme(settings.metrics, dataclasses.replace(data, range=(0.0, 1.0)))


def _shares(train: Clips, classes: int) -> np.ndarray:
    """Counts each class once more than it occurs, so that none has an endless cross-entropy."""
    if isinstance(train, VideoClips):
        labels = train.labels
    else:
        labels = [int(train.draw(n, 0)["label"]) for n in range(min(len(train), COUNTED_CLIPS))]
    counts = np.bincount(labels, minlength=classes) + 1
    return counts / counts.sum()
