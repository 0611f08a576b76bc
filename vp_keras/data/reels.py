"""Inputs to restore, read a frame at a time at their own size and depth."""

import dataclasses
import functools
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np

from vp_keras.data import formats, video_files
from vp_keras.data.array_files import ArrayFile, keys_matching
from vp_keras.data.footage import as_frame
from vp_keras.data.from_arrays import array_sources
from vp_keras.data.from_frames import frame_source, series_of
from vp_keras.data.inputs import BRIGHTEST
from vp_keras.data.pairs import unchanging
from vp_keras.data.stored import Stored
from vp_keras.data.video_copy import Original
from vp_keras.data.yuv import Yuv, luma
from vp_keras.description import Description, Layout
from vp_keras.encoding import brightness
from vp_keras.errors import UserError

PLAIN_AXES = {4: "THWC", 5: "NTHWC"}


class Coded(NamedTuple):
    """A frame of YUV. A restorer sees it as it is stored, before any rotation."""

    planes: Yuv

    def given(self, channels: int) -> np.ndarray:
        return brightness(self.planes.pixels(channels))

    def as_yuv(self, change: np.ndarray) -> Yuv:
        return self.planes.changed(change)

    def as_picture(self, change: np.ndarray) -> np.ndarray:
        return Coded(self.as_yuv(change)).given(len(self.planes.planes))


class Plain(NamedTuple):
    """A frame of RGB or grey, float32 `(H, W, C)`. `deep` is whether it had more than 8 bits."""

    picture: np.ndarray
    deep: bool

    def given(self, channels: int) -> np.ndarray:
        if self.picture.shape[-1] == channels:
            return self.picture
        return luma(self.picture) if channels == 1 else self.picture.repeat(3, axis=-1)

    def as_yuv(self, change: np.ndarray) -> Yuv:
        return Yuv.of(as_frame(quantised(self.as_picture(change), self.deep)))

    def as_picture(self, change: np.ndarray) -> np.ndarray:
        if change.shape[-1] == 1 and self.picture.shape[-1] == 3:
            change = change * np.float32(255 / 219)  # Luma spans 16 to 235.
        elif change.shape[-1] != self.picture.shape[-1]:
            change = change.mean(axis=-1, keepdims=True)
        return self.picture + change


Shot = Coded | Plain


@dataclasses.dataclass(frozen=True)
class Reel:
    """One sequence to restore.

    Args:
        shots: Reads the frames from some number on.
        size: `(H, W)` as stored.
        deep: Whether it has more than 8 bits.
        original: What a video file says beside its pixels.
        is_array: Whether a result should have its channels, not the run's.
    """

    name: str
    length: int
    shots: Callable[[int], Iterator[Shot]]
    size: tuple[int, ...]
    deep: bool
    original: Original | None = None
    is_array: bool = False

    def upright(self, frame: np.ndarray) -> np.ndarray:
        return np.rot90(frame, self.original.turns if self.original else 0)


def quantised(picture: np.ndarray, deep: bool) -> np.ndarray:
    depth = np.iinfo("uint16" if deep else "uint8")
    return np.rint(picture.clip(0, 1) * depth.max).astype(depth.dtype)


def reels_of(source: Any, data: Description) -> tuple[list[Reel], bool]:
    """Returns the sequences of a path or an array, and whether they are an array's batch."""
    if not isinstance(source, str | os.PathLike):
        frames = np.asarray(source.get("frames") if isinstance(source, Mapping) else source)
        _check_array("The input", frames)
        clips = frames if frames.ndim == 5 else frames[None]
        return [_of_stored(_in_memory(clip), data, True) for clip in clips], frames.ndim == 5
    path = Path(source)
    if not path.exists():
        raise UserError(f"{path} does not exist. Give a video, an array or a folder of frames.")
    family, files, _ = formats.contents(path, data.layout)
    series = series_of(files, data.layout.time_format) if family == "frames" else []
    if (count := len(series or files)) > 1:
        raise UserError(f"{path} holds {count:,} sequences. Restore one at a time.")
    if series:
        return [_of_stored(frame_source(series[0], data.pictures), data, False)], False
    if family == "arrays":
        return _of_array_file(files[0], data)
    if not data.pictures or data.frame_shape[-1] not in (1, 3):
        raise UserError(f"This run was not trained on pictures, so it cannot restore {path}.")
    return [_of_video(files[0], data.layout)], False


def _of_video(file: Path, layout: Layout) -> Reel:
    """Decodes it once now, to count its frames and to find any damage before the slow work."""
    stamps: list[tuple[int | None, int]] = []

    def timed() -> Iterator[Yuv]:
        for frame in video_files.frames_in(file, layout):
            stamps.append((frame.pts, frame.duration))
            yield Yuv.of(frame)

    def shots(start: int) -> Iterator[Shot]:
        frames = enumerate(video_files.frames_in(file, layout))
        return (_shot(frame) for number, frame in frames if number >= start)

    ((size, bits),) = {(frame.size, frame.bits) for frame in unchanging(str(file), timed())}
    return Reel(str(file), len(stamps), shots, size, bits > 8, Original(file, layout, stamps))


def _shot(frame: av.VideoFrame) -> Shot:
    if not (frame.format.is_rgb or frame.format.has_palette):
        return Coded(Yuv.of(frame))
    deep = frame.format.components[0].bits > 8
    return Plain(brightness(frame.to_ndarray(format=video_files.PIXEL_FORMATS[3, deep])), deep)


def _of_array_file(file: Path, data: Description) -> tuple[list[Reel], bool]:
    key, axes = data.layout.key or formats.frames_key(file, "frames"), data.layout.axes
    if not axes:
        array = ArrayFile(file, keys_matching(file, key)[0], reread=False)
        _check_array(str(file), array)
        axes = PLAIN_AXES[len(array.shape)]
    layout = dataclasses.replace(data.layout, key=key, axes=axes, time_key=False)
    sources = array_sources(file, layout, reread=False)
    if len(shapes := {source.shape for source in sources}) != 1:
        raise UserError(f"The sequences in {file} must be of one shape, not {sorted(shapes)}.")
    return [_of_stored(s, data, True) for s in sources], "N" in axes or len(sources) > 1


def _check_array(name: str, frames: Any) -> None:
    if len(frames.shape) not in PLAIN_AXES or 0 in frames.shape or frames.dtype.kind not in "fiu":
        raise UserError(
            f"{name} is {frames.dtype} {frames.shape}. It must be numbers, shaped (T, H, W, C) or "
            "(B, T, H, W, C). For a file, data.axes=THW and the like name other axes."
        )


def _in_memory(clip: np.ndarray) -> Stored:
    return Stored("The input", clip.shape, clip.dtype, lambda start, stop: clip[start:stop], str)


def _of_stored(source: Stored, data: Description, is_array: bool) -> Reel:
    (length, *size, channels), wanted = source.shape, data.frame_shape[-1]
    if channels != wanted and not (data.pictures and {channels, wanted} == {1, 3}):
        raise UserError(f"{source.name} has {channels} channels, but the run {wanted}.")
    deep = source.dtype == np.uint16
    shots = functools.partial(_stored_shots, source, data, deep)
    return Reel(source.name, length, shots, tuple(size), deep, is_array=is_array)


def _stored_shots(source: Stored, data: Description, deep: bool, start: int) -> Iterator[Shot]:
    for number in range(start, source.shape[0]):
        (picture,) = source.values(data, number, number + 1)
        if data.pictures and not np.abs(picture).max() <= BRIGHTEST:
            raise UserError(
                f"Frame {number + 1} of {source.name} goes from {picture.min():g} to "
                f"{picture.max():g}. Give finite floats on [0, 1], or uint8."
            )
        yield Plain(picture, deep)
