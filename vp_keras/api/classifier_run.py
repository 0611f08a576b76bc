"""A trained classifier."""

import csv
import io
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from vp_keras.api.run import MAX_EXPLAINED_CLIPS, Run, Source
from vp_keras.data.inputs import Context
from vp_keras.data.labelled import LabelledVideos
from vp_keras.data.subjects import SubjectOptions, Subjects, subjects_in
from vp_keras.data.viewing import Viewing
from vp_keras.errors import UserError
from vp_keras.evaluation.classifying import averaged
from vp_keras.files import replacing, write_json, write_text
from vp_keras.metrics.classes import ranking
from vp_keras.progress import progress
from vp_keras.text import as_cell, one_line

SUFFIXES = (".csv", ".json", ".npy")
CLASSES_PRINTED = 5


class ClassifierRun(Run):
    """A run that says which class a video is in."""

    @property
    def classes(self) -> tuple[str, ...]:
        """The names, in the order of the probabilities."""
        return self.data.classes

    def predict(self, frames: Source | Context, *overrides: str) -> np.ndarray:
        """Scales, crops and samples a video as testing does, and averages over those views.

        Args:
            frames: A video, a folder of frames or of videos, `(T, H, W, C)` or `(B, T, H, W, C)`.
                Floats are in the data's units, and integers are stored values. An array of just
                `context` frames is a ready clip, from which no frame is skipped.
            overrides: Such as `data.views=[1,1]` or `data.frame_stride=2`.

        Returns:
            Each class's probability in float32: `(K,)` for one video, or else `(B, K)`.
        """
        subjects = self._subjects(frames, overrides)
        probabilities = self._probabilities(subjects)
        return probabilities if subjects.batched else probabilities[0]

    def read(self, source: Source, *overrides: str) -> Context:
        """Returns each video's middle view, which `explain` shows and an export takes."""
        subjects = self._subjects(source, overrides)
        if (count := len(subjects.each)) > MAX_EXPLAINED_CLIPS:
            raise UserError(f"At most {MAX_EXPLAINED_CLIPS} videos can be read, not {count:,}.")
        clips = [viewing.middle(reel) for reel, viewing in (one.open() for one in subjects.each)]
        return Context(np.stack(clips) if subjects.batched else clips[0], self.data.time_step)

    def predict_to(self, source: Path, overrides: Sequence[str], output: Path | None) -> str:
        if output and (output.suffix.lower() not in SUFFIXES or output.is_dir()):
            raise UserError(
                f"This run classifies, so it cannot write {output}. Name a "
                f"{', '.join(SUFFIXES)} file, or leave out -o."
            )
        if output:
            self.check_output(source, output)
        subjects = self._subjects(source, overrides)
        probabilities = self._probabilities(subjects)
        answers = {
            subject.name: {self.classes[label]: float(row[label]) for label in ranking(row)}
            for subject, row in zip(subjects.each, probabilities, strict=True)
        }
        if output and output.suffix.lower() == ".npy":
            with replacing(output) as draft, draft.open("wb") as file:
                np.save(file, probabilities if subjects.batched else probabilities[0])
        elif output:
            _write(output, answers)
        return "\n".join(_lines(answers, subjects.batched))

    @property
    def _viewing(self) -> Viewing:
        if isinstance(self._dataset, LabelledVideos):
            return self._dataset.viewing
        height, width, channels = self.data.frame_shape
        return Viewing(self.data.context, (height, width), channels)

    def _subjects(self, source: Source | Context, overrides: Sequence[str]) -> Subjects:
        frames = source.frames if isinstance(source, Context) else source
        with self._input_options(overrides, SubjectOptions) as options:
            return subjects_in(frames, self.data, self._viewing, options)

    def _probabilities(self, subjects: Subjects) -> np.ndarray:
        opened = (subject.open() for subject in subjects.each)
        videos = (viewing.spaced(reel) for reel, viewing in opened)
        count, rows = len(subjects.each), []
        with progress("classifying") as on_progress:
            for row in averaged(self._inference, videos, count):
                rows.append(row)
                on_progress(len(rows), count)
        return np.array(rows, "float32")


def _lines(answers: dict[str, dict[str, float]], named: bool) -> Iterator[str]:
    for video, ranked in answers.items():
        if named:
            yield one_line(video)
        for name, probability in itertools.islice(ranked.items(), CLASSES_PRINTED):
            yield f"{'  ' * named}{probability:.4f}  {one_line(name)}"


def _write(output: Path, answers: dict[str, dict[str, float]]) -> None:
    if output.suffix.lower() == ".json":
        write_json(
            output,
            [
                {"video": video, "class": next(iter(ranked)), "probabilities": ranked}
                for video, ranked in answers.items()
            ],
        )
        return
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerow(["video", "rank", "class", "probability"])
    for video, ranked in answers.items():
        for rank, (name, probability) in enumerate(ranked.items(), start=1):
            table.writerow([as_cell(video), rank, as_cell(name), f"{probability:.6g}"])
    write_text(output, text.getvalue())
