"""Reading what a trained classifier is asked about, as its test videos were read."""

import dataclasses
import functools
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vp_keras.components import Component
from vp_keras.data import formats
from vp_keras.data.array_files import ArrayFile
from vp_keras.data.inputs import check_shape, context_from_array
from vp_keras.data.recordings import Recording, recordings_of
from vp_keras.data.viewing import Reel, Viewing, Views, scaled
from vp_keras.description import Description, Layout
from vp_keras.errors import UserError
from vp_keras.typing import FrameCount


class SubjectOptions(Component):
    """How an input is viewed, if not as in testing. Each is the data set's option of that name."""

    def __init__(
        self,
        context: FrameCount | None = None,
        frame_stride: FrameCount | None = None,
        views: Views | None = None,
        pattern: str | None = None,
        key: str | None = None,
    ) -> None:
        viewing = {"context": context, "frame_stride": frame_stride, "views": views}
        self.changes: dict[str, Any] = {name: value for name, value in viewing.items() if value}
        self.layout = Layout(pattern=pattern, key=key)


class Subject(NamedTuple):
    """One video to classify. `open` reads it, and tells how it is to be viewed."""

    name: str
    open: Callable[[], tuple[Reel, Viewing]]


class Subjects(NamedTuple):
    """`batched` tells a batch or a folder that holds one video from a video alone."""

    each: list[Subject]
    batched: bool


def subjects_in(
    source: Any, data: Description, viewing: Viewing, options: SubjectOptions
) -> Subjects:
    """Takes a path, `(T, H, W, C)`, `(B, T, H, W, C)`, or a mapping that has such `frames`."""
    viewing = dataclasses.replace(viewing, **options.changes)
    if not isinstance(source, str | os.PathLike):
        try:
            array = np.asarray(source.get("frames") if isinstance(source, Mapping) else source)
        except ValueError as error:
            raise UserError("The input's videos differ in shape. Give one at a time.") from error
        return _in_array(array, "The input", data, viewing, options)
    if not (path := Path(source)).exists():
        raise UserError(f"{path} does not exist. Give a video, an array or a folder.")
    family, files, _ = formats.contents(path, options.layout)
    if family == "arrays":
        found = []
        for file in files:
            stored = ArrayFile(file, options.layout.key or formats.frames_key(file, "frames"))
            found.append(_in_array(stored, str(file), data, viewing, options))
        return Subjects(
            [one for part in found for one in part.each], path.is_dir() or found[0].batched
        )
    if not data.pictures or viewing.channels not in (1, 3):
        raise UserError(f"This run was not trained on pictures, so it cannot classify {path}.")
    if family == "frames" and path.is_file():
        raise UserError(f"{path} is one picture. Give a video, or a folder of its frames.")
    recordings = recordings_of(files, as_frames=family == "frames")
    each = [Subject(str(one.path), functools.partial(_opened, one, viewing)) for one in recordings]
    return Subjects(each, [one.path for one in recordings] != [path])


def _opened(recording: Recording, viewing: Viewing) -> tuple[Reel, Viewing]:
    return recording.reel(recording.facts(), viewing), viewing


def _in_array(
    array: Any, name: str, data: Description, viewing: Viewing, options: SubjectOptions
) -> Subjects:
    check_shape(name, shape := array.shape, data)
    if array.dtype.kind not in "biuf":
        raise UserError(f"{name} holds {array.dtype}, not numbers.")
    if shape[-4] == viewing.context and "frame_stride" not in options.changes:
        viewing = dataclasses.replace(viewing, frame_stride=1)  # It is a clip, as an export takes.

    def read(row: tuple[int, ...], numbers: list[int]) -> np.ndarray:
        frames = np.stack([array[(*row, number)] for number in numbers])
        if frames.dtype != np.uint8 or not data.pictures:
            whole = dataclasses.replace(data, context=len(frames))
            frames = context_from_array(frames, whole, name).frames
        return scaled(frames, viewing.kept_size(frames.shape[1:3]))

    def opened(row: tuple[int, ...]) -> tuple[Reel, Viewing]:
        return Reel(shape[-4], functools.partial(read, row)), viewing

    each = [
        Subject(f"{name}{list(row) or ''}", functools.partial(opened, row))
        for row in np.ndindex(shape[:-4])
    ]
    return Subjects(each, len(shape) == 5)
