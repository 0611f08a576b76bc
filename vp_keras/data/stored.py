"""Frames as a file holds them, and their way to a sequence in the data's units."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from PIL import Image

from vp_keras.data.clock import Clock
from vp_keras.data.dataset import Span
from vp_keras.data.locations import cached_frames
from vp_keras.data.sequences import Sequence
from vp_keras.description import Description
from vp_keras.encoding import Encoding, brightness
from vp_keras.errors import UserError

VALUES_PER_READ = 2**22
# Raise it whenever the same files would give another copy.
CACHE_VERSION = 1


@dataclasses.dataclass(frozen=True, slots=True)
class Stored:
    """One source's frames, not yet decoded.

    Args:
        name: For messages.
        shape: `(T, H, W, C)`.
        read: Returns frames `start` to `stop`, as stored.
        origin: Returns a fingerprint of what `read` reads.
        clock: The frames' times, where known.
        stated: The packing and units that the file gives.
        slow: Whether reading decodes, so that training should read a copy.
    """

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype
    read: Callable[[int, int], np.ndarray]
    origin: Callable[[], str]
    clock: Clock | None = None
    stated: dict[str, Any] = dataclasses.field(default_factory=dict)
    slow: bool = False

    def pieces(self) -> Iterator[tuple[int, int]]:
        """Yields `(start, stop)` of parts that are small enough to read whole."""
        count, step = self.shape[0], max(1, VALUES_PER_READ // math.prod(self.shape[1:]))
        return ((start, min(start + step, count)) for start in range(0, count, step))

    def encoding(self, data: Description) -> Encoding | None:
        """None for a picture's integers. A file packed unlike the others has its own way."""
        if data.pictures:
            return None if self.dtype.kind in "iu" else Encoding()
        if self.dtype.kind == "f" and "int" in (data.stored_as or "") and not self.stated:
            return Encoding(floor=data.encoding.floor)  # Someone has decoded these already.
        if data.stated is None or self.stated in ({}, data.stated):
            return data.encoding
        units = self.stated.get("units")
        accepted = [each.lower() for each in (data.units, data.stated.get("units")) if each]
        if units and accepted and units.lower() not in accepted:
            raise UserError(
                f"{self.name} is in {units}, not {data.units}. To convert it, give data.gain and "
                "data.offset, or data.lookup."
            )
        # Whatever the recipe set against the training files' own word holds for this file too.
        usual, used = dataclasses.asdict(packing(data.stated)), dataclasses.asdict(data.encoding)
        kept = {name: used[name] for name in used if data.stated and used[name] != usual[name]}
        dry = data.range[0] if "dry" in self.stated else None
        floor = dry if used["floor"] is None else used["floor"]
        return packing(self.stated | kept | {"floor": floor})

    def values(self, data: Description, start: int, stop: int) -> np.ndarray:
        """Returns float32 in the data's units, resized if its layout has a size."""
        frames = _decoded(self.read, self.encoding(data), start, stop)
        return resized(frames, data.layout.size)

    def sequence(self, data: Description, source: str | None = None) -> Sequence:
        """Makes it quick to read, through the cache if need be. `source` names its spans."""
        encoding, size, read = self.encoding(data), data.layout.size, self.read
        if size and size != self.shape[1:3]:
            origin = self.origin()
            parts = (self._compact(self.values(data, *piece), encoding) for piece in self.pieces())
            read = cached_frames((CACHE_VERSION, origin, size, encoding), parts).read
            encoding, source = encoding and Encoding(), source or origin
        elif self.slow:
            origin = self.origin()
            parts = (self.read(*piece) for piece in self.pieces())
            read, source = cached_frames((CACHE_VERSION, origin), parts).read, source or origin
        span = Span(source or self.origin(), 0, self.shape[0])
        return Sequence(
            self.name, span, functools.partial(_decoded, read, encoding), None, self.clock
        )

    def _compact(self, values: np.ndarray, encoding: Encoding | None) -> np.ndarray:
        if encoding:
            return values
        depth = "uint16" if self.dtype.itemsize == 2 else "uint8"
        return np.rint(values * np.iinfo(depth).max).astype(depth)


def packing(facts: dict[str, Any]) -> Encoding:
    return Encoding.from_json({name: value for name, value in facts.items() if name != "units"})


def _decoded(
    read: Callable[[int, int], np.ndarray], encoding: Encoding | None, start: int, stop: int
) -> np.ndarray:
    return (encoding.decode if encoding else brightness)(read(start, stop))


def resized(frames: np.ndarray, size: tuple[int, int] | None) -> np.ndarray:
    """Resizes float32 `(..., H, W, C)` bilinearly, averaging when it shrinks.

    NaN takes no part in the average, and stays where it is most of it.
    """
    if not size or frames.shape[-3:-1] == tuple(size):
        return frames
    if (missing := np.isnan(frames)).any():
        share = resized((~missing).astype("float32"), size)
        total = resized(np.where(missing, 0, frames), size)
        return np.divide(total, share, out=np.full_like(total, np.nan), where=share >= 0.5)
    planes = np.moveaxis(frames, -1, -3)
    out = np.empty((*planes.shape[:-2], *size), "float32")
    for at in np.ndindex(planes.shape[:-2]):
        out[at] = Image.fromarray(planes[at]).resize(size[::-1], Image.Resampling.BILINEAR)
    return np.moveaxis(out, -3, -1)
