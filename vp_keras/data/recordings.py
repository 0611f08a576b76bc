"""Videos and folders of frames that are checked once, and then read a few frames at a time."""

import json
import math
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vp_keras.data import image_files, video_files
from vp_keras.data.from_frames import Series, frame_source, series_of
from vp_keras.data.locations import cache_file, cached_frames, listing
from vp_keras.data.viewing import Reel, Size, Viewing, scaled
from vp_keras.description import Layout
from vp_keras.encoding import brightness
from vp_keras.errors import UserError
from vp_keras.files import digest, fingerprint, write_text

# Raise it whenever the same files would give other facts or another copy.
CACHE_VERSION = 1
FILES_PER_TURN = 256
VIDEO_SUFFIXES = video_files.SUFFIXES


class Facts(NamedTuple):
    """What decoding all of a recording found.

    Attributes:
        source: Identifies its files by their bytes. Runs store it.
        content: The same for a copy in another container too.
    """

    source: str
    content: str
    length: int
    height: int
    width: int
    time_step: float | None

    def kept_size(self, viewing: Viewing) -> Size:
        return viewing.kept_size((self.height, self.width))

    def cached_bytes(self, viewing: Viewing) -> int:
        return self.length * math.prod(self.kept_size(viewing)) * viewing.channels


class Recording(NamedTuple):
    """A video file, or a folder of frames. `files` are those frames, if they are already listed."""

    path: Path
    files: tuple[Path, ...] = ()

    def stamp(self) -> str:
        """Changes when the files do, and reads none of them."""
        stats = ((file.absolute(), file.stat()) for file in self._frame_files() or [self.path])
        return digest([(str(file), stat.st_size, stat.st_mtime_ns) for file, stat in stats])

    def facts(self) -> Facts:
        """Decodes every frame, and so raises a `UserError` for any damage."""
        if files := self._frame_files():
            for picture in self._pictures(range(len(files)), 3):
                _, height, width, _ = picture.shape
            source = digest([*map(fingerprint, files)])
            return Facts(source, source, len(files), height, width, None)
        frames = video_files.frames_in(self.path, Layout())
        height, width, _ = video_files.pixels_of(self.path, next(frames), None, 1).shape
        length, step = 1 + sum(1 for _ in frames), video_files.time_step(self.path)
        content = video_files.stream_digest(self.path)
        return Facts(fingerprint(self.path), content, length, height, width, step)

    def early_frame(self, number: int) -> np.ndarray:
        """Returns the last of the first `number` frames, RGB on [0, 1], and reads no further."""
        if files := self._frame_files():
            return brightness(next(self._pictures([min(number, len(files)) - 1], 3))[0])
        return video_files.first_frames(self.path, number, Layout())[-1]

    def reel(self, facts: Facts, viewing: Viewing, cached: bool = False) -> Reel:
        """A `cached` reel is decoded whole at its first use. The pixels are the same either way."""
        size, channels = facts.kept_size(viewing), viewing.channels

        def read(numbers: list[int]) -> np.ndarray:
            if not cached:
                return np.concatenate(list(self._frames(numbers, size, channels)))
            whole = self._frames(range(facts.length), size, channels)
            copy = cached_frames(("reel", CACHE_VERSION, facts.source, size, channels), whole)
            return np.concatenate([copy.read(number, number + 1) for number in numbers])

        return Reel(facts.length, read)

    def _frame_files(self) -> list[Path]:
        if self.files or not self.path.is_dir():
            return list(self.files)
        return listing(self.path, image_files.IMAGE_SUFFIXES)

    def _frames(self, numbers: Iterable[int], size: Size, channels: int) -> Iterator[np.ndarray]:
        """Yields uint8 `(1, H, W, C)` for each of the rising `numbers`."""
        if self.files or self.path.is_dir():
            yield from (scaled(picture, size) for picture in self._pictures(numbers, channels))
            return
        frames = enumerate(video_files.frames_in(self.path, Layout()))
        for number in numbers:
            if (frame := next((each for at, each in frames if at == number), None)) is None:
                raise UserError(f"{self.path} has changed since the data was opened.")
            pixels = video_files.pixels_of(self.path, frame, size, channels)[None]
            yield pixels if pixels.dtype == np.uint8 else np.rint(pixels / 257).astype("uint8")

    def _pictures(self, numbers: Iterable[int], channels: int) -> Iterator[np.ndarray]:
        source = frame_source(Series(str(self.path), self._frame_files()), channels=channels)
        if source.dtype != np.uint8 or source.shape[-1] != channels:
            raise UserError(f"{self.path} must hold 8-bit grey or RGB pictures to be classified.")
        return (source.read(number, number + 1) for number in numbers)


def recordings_of(files: list[Path], as_frames: bool) -> list[Recording]:
    """Each file is a video, or else each series of numbered files is."""
    if not as_frames:
        return list(map(Recording, files))
    return [Recording(Path(series.name), tuple(series.files)) for series in series_of(files)]


def checked(recordings: list[Recording], root: Path) -> list[Facts | str]:
    """Returns each recording's facts, or what is wrong with it.

    The facts of those below `root` are remembered, even from a check that was interrupted.
    """
    index = cache_file(Facts._fields, CACHE_VERSION, str(root.resolve())).with_suffix(".json")
    known = json.loads(index.read_bytes()) if index.exists() else {}
    before = len(known)

    def check(recording: Recording) -> Facts | str:
        try:
            if (stamp := recording.stamp()) not in known:
                known[stamp] = recording.facts()
        except UserError as error:
            return str(error)
        except OSError as error:
            return f"{error.filename} cannot be read: {error.strerror}."
        return Facts(*known[stamp])

    found: list[Facts | str] = []
    try:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for first in range(0, len(recordings), FILES_PER_TURN):
                found += pool.map(check, recordings[first : first + FILES_PER_TURN])
    finally:
        if len(known) > before:
            write_text(index, json.dumps(known))
    return found
