"""Running a restorer over a video of any length and size, in bounded memory."""

import contextlib
import itertools
import math
import tempfile
from collections.abc import Container, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from keras import ops

from vp_keras import backend
from vp_keras.data.locations import cache_file
from vp_keras.errors import UserError
from vp_keras.models import InUnits
from vp_keras.typing import Tensor

TILE_SIDE = 512
# Of the features that are held for the frames in reach. 7 frames of 1080p by 64 take 3.9 GiB.
MOST_BYTES = 5 * 2**30


class Tile(NamedTuple):
    """The part of a frame that a model is given, and which of its output goes where."""

    given: tuple[slice, ...]
    kept: tuple[slice, ...]
    target: tuple[slice, ...]


def tiles(size: tuple[int, ...], margin: int, multiple: int) -> list[Tile]:
    """Covers a frame with tiles of one shape, each of which keeps no pixel near a cut."""
    most = max(TILE_SIDE, 4 * (margin + multiple))
    most = max(size) if math.prod(size) <= most**2 else most
    rows, columns = (_strips(side, most, margin, multiple) for side in size)
    return [Tile(*zip(*both, strict=True)) for both in itertools.product(rows, columns)]


def _strips(side: int, most: int, margin: int, multiple: int) -> list[tuple[slice, ...]]:
    count = 1 if side <= most else -(-(side - 2 * margin) // (most - 2 * margin))
    step = (side - 2 * margin) // count // multiple * multiple
    length, starts = side - (count - 1) * step, [index * step for index in range(count)]
    cuts = [0, *(start + (length - step) // 2 for start in starts[1:]), side]
    return [
        (slice(start, start + length), slice(first - start, last - start), slice(first, last))
        for start, (first, last) in zip(starts, itertools.pairwise(cuts), strict=True)
    ]


class Features:
    """One frame's features by tile: in memory, or in a nameless file in the cache folder."""

    def __init__(self, parts: Iterator[Tensor], held: int) -> None:
        """`held` is how many such parts are kept at once, over all tiles and frames."""
        first = next(parts)
        self.parts, self.file = [first], None
        if 4 * math.prod(first.shape) * held <= MOST_BYTES:
            self.parts += parts
            return
        self.parts, self.file = [], tempfile.TemporaryFile(dir=cache_file().parent)  # noqa: SIM115
        for part in itertools.chain([first], parts):
            self.parts.append(self.file.tell())
            np.save(self.file, np.asarray(part))

    def __getitem__(self, tile: int) -> Tensor:
        if not self.file:
            return self.parts[tile]
        self.file.seek(self.parts[tile])
        return np.load(self.file)

    def close(self) -> None:
        if self.file:
            self.file.close()


class TiledRestorer:
    """Encodes each frame once, and holds its features only while a frame in reach needs them."""

    def __init__(self, model: InUnits) -> None:
        def restore(frame: Tensor, features: list[Tensor], clip: bool) -> Tensor:
            return model.restore(frame, ops.stack(features, axis=1), clip)

        self.network: Any = model.model
        self.data, self.reach = model.data, self.network.reach
        self._encode = backend.compile_function(model.encode, self.network.prefers_xla)
        self._restore = backend.compile_function(restore, self.network.prefers_xla)

    def __call__(
        self, frames: Iterable[np.ndarray], clip: bool = True, only: Container[int] | None = None
    ) -> Iterator[np.ndarray]:
        """Yields each float32 `(H, W, C)` restored, or `only` those at some places.

        It reads `reach` frames ahead. Past either end, the end frame repeats.
        """
        held: dict[int, tuple[np.ndarray, Features]] = {}
        reach, span, last = self.reach, 2 * self.reach + 1, 0
        try:
            for ahead, frame in enumerate(itertools.chain(frames, [None] * reach)):
                with contextlib.suppress(KeyError):
                    held.pop(ahead - span)[1].close()
                if frame is not None:
                    parts = self._tiles(frame.shape)
                    encoded = (self._encode(frame[tile.given][None]) for tile in parts)
                    held[ahead], last = (frame, Features(encoded, span * len(parts))), ahead
                if (now := ahead - reach) >= 0 and (only is None or now in only):
                    around = np.arange(now - reach, ahead + 1).clip(0, last)
                    yield self._frame(held[now][0], [held[t][1] for t in around], clip)
        finally:
            for _, features in held.values():
                features.close()

    def _frame(self, frame: np.ndarray, around: list[Features], clip: bool) -> np.ndarray:
        restored = np.empty_like(frame)
        for index, tile in enumerate(self._tiles(frame.shape)):
            part = self._restore(frame[tile.given][None], [each[index] for each in around], clip)
            restored[tile.target] = np.asarray(part)[0][tile.kept]
        return restored

    def _tiles(self, shape: tuple[int, ...]) -> list[Tile]:
        if not self.network.fixes_frame_size:
            return tiles(shape[:2], self.network.margin, self.network.multiple)
        if shape != self.data.frame_shape:
            raise UserError(f"This model fits frames of {self.data.frame_shape}, not {shape}.")
        return [Tile((), (), ())]
