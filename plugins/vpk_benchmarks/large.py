"""Opening sets that are too large to hash or decode whole."""

import collections
import hashlib
import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

import numpy as np

from vp_keras.data import Clock, Sequence, Span, cached_frames, read_frame, resized
from vp_keras.encoding import brightness
from vp_keras.errors import UserError
from vp_keras.files import digest

BYTES_PER_SAMPLE = 2**16
FRAMES_PER_BLOCK = 32
# Raise it whenever the same files would give another copy.
CACHE_VERSION = 1

Read = Callable[[int, int], np.ndarray]
Size = tuple[int, int]
Framing = Literal["squash", "cover", "central half"]


def sampled_fingerprint(path: Path, samples: int = 16) -> str:
    """Identifies a file by its size and by evenly spaced parts of it."""
    size = path.stat().st_size
    found = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for index in range(samples):
            file.seek(index * size // samples)
            found.update(file.read(BYTES_PER_SAMPLE))
    return found.hexdigest()[:16]


def cached_on_use(identity: tuple, read: Read, count: int, pictures: bool) -> Read:
    """Wraps a slow `read` of float32, so that each block of frames is decoded only once."""

    def block(first: int) -> Iterator[np.ndarray]:
        values = read(first, min(first + FRAMES_PER_BLOCK, count))
        yield np.rint(255 * values).astype("uint8") if pictures else values.astype("float16")

    def read_copy(start: int, stop: int) -> np.ndarray:
        parts = []
        for first in range(start - start % FRAMES_PER_BLOCK, stop, FRAMES_PER_BLOCK):
            copy = cached_frames((CACHE_VERSION, *identity, first), block(first))
            parts.append(copy.read(max(0, start - first), stop - first))
        return brightness(np.concatenate(parts))

    return read_copy


def in_parallel(load: Callable[[int], np.ndarray]) -> Read:
    """Reads frames with `load(index)`. The image decoders release the interpreter's lock."""

    def read(start: int, stop: int) -> np.ndarray:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return np.stack(list(pool.map(load, range(start, stop))))

    return read


def framed(pixels: np.ndarray, size: Size, framing: Framing) -> np.ndarray:
    """Brings a picture `(H, W, C)` to `size`, as float32 on [0, 1]."""
    height, width = pixels.shape[:2]
    if framing == "central half":
        pixels = pixels[height // 4 : 3 * height // 4, width // 4 : 3 * width // 4]
    if framing != "cover":
        return resized(brightness(pixels), size)
    scale = max(size[0] / height, size[1] / width)
    height, width = round(scale * height), round(scale * width)
    top, left = (height - size[0]) // 2, (width - size[1]) // 2
    return resized(brightness(pixels), (height, width))[top : top + size[0], left : left + size[1]]


class FrameFiles:
    """The numbered image files of one recording.

    It is known by its name, its files' numbers and sizes, and the start of its first file.
    """

    def __init__(self, name: str, numbered: Iterable[tuple[int, str]]) -> None:
        self.name = name
        self.numbers, self.files = map(list, zip(*sorted(numbered), strict=True))
        for index, (one, other) in enumerate(itertools.pairwise(self.numbers)):
            if one == other:
                twins = " and ".join(self.files[index : index + 2])
                raise UserError(f"{twins} are the same frame. Remove one.")
        try:
            stats = list(map(os.stat, self.files))
            first = sampled_fingerprint(Path(self.files[0]), samples=1)
        except OSError as error:
            raise UserError(f"{error.filename} cannot be read: {error.strerror}.") from error
        sizes = [stat.st_size for stat in stats]
        if 0 in sizes:
            raise UserError(f"{self.files[sizes.index(0)]} is empty. Repair or remove it.")
        self.span = Span(digest((name, self.numbers, sizes, first)), 0, len(sizes))
        # An edit that keeps a file's size must not leave the old pixels in the cache.
        self.version = digest((self.span, [stat.st_mtime_ns for stat in stats]))

    def pictures(
        self, size: Size, framing: Framing = "squash", channels: int = 3, step: int = 1
    ) -> Sequence:
        """Takes the first `channels` of RGB. Numbers that are not `step` apart mark a gap."""

        def load(index: int) -> np.ndarray:
            pixels = read_frame(Path(self.files[index])).as_picture(3)
            return framed(pixels[..., :channels], size, framing)

        identity = self.version, tuple(size), framing, channels
        read = cached_on_use(identity, in_parallel(load), len(self.files), pictures=True)
        clock = Clock(np.array(self.numbers, "float64"), step=step)
        return Sequence(self.name, self.span, read, clock=clock)


def files_below(folder: Path) -> Iterator[str]:
    """Yields paths in no order, as text: a million `Path`s take long to make and to sort."""
    for parent, folders, names in os.walk(folder.absolute(), followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (f"{parent}/{name}" for name in names if not name.startswith("."))


def recordings(folder: Path, pattern: str) -> dict[str, list[tuple[int, str]]]:
    """Groups the files whose paths end in `pattern` by its group `name`, with their `number`."""
    search, found = re.compile(f"/{pattern}$").search, collections.defaultdict(list)
    for file in files_below(folder):
        if match := search(file.replace(os.sep, "/")):
            found[match["name"]].append((int(match["number"]), file))
    return {name: sorted(found[name]) for name in sorted(found)}
