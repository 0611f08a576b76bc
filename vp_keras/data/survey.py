"""Reading every source once, to know it by its content and to find its extreme values."""

import dataclasses
import hashlib
import math

import numpy as np

from vp_keras.data.dataset import Span
from vp_keras.data.sequences import Sequence
from vp_keras.data.stored import Stored
from vp_keras.description import Description

DIGEST = 8  # Bytes that stand for a frame.


@dataclasses.dataclass
class Survey:
    """The sequences added so far, and what their values are."""

    data: Description
    sequences: list[Sequence] = dataclasses.field(default_factory=list)
    low: float = math.inf
    high: float = -math.inf
    values: int = 0
    missing: int = 0
    _previous: bytes = b""

    def add(self, source: Stored) -> None:
        size, encoding = self.data.layout.size, source.encoding(self.data)
        copied = source.slow or (size and size != source.shape[1:3])
        copy = source.sequence(self.data) if copied else None
        digests = bytearray()
        for piece in source.pieces():
            part = copy.read(*piece) if copy else source.read(*piece)
            digests += b"".join(hashlib.sha256(f.tobytes()).digest()[:DIGEST] for f in part)
            if copy:
                self._count(part)
            elif encoding:
                self._count(encoding.decode(part))
            else:  # Brightness keeps the order of integers, so two of them tell enough.
                self._count(self.data.decode(np.array([part.min(), part.max()], part.dtype)))
        sequence = copy or source.sequence(self.data, hashlib.sha256(digests).hexdigest()[:16])

        series = sequence.span
        if (shift := _shift(self._previous, digests)) is not None:
            last = self.sequences[-1].series or self.sequences[-1].span
            series = Span(last.source, last.start + shift, last.start + shift + len(sequence))
            sequence = dataclasses.replace(sequence, series=series)
        self.sequences.append(sequence)
        self._previous = bytes(digests)

    def _count(self, values: np.ndarray) -> None:
        missing = int(np.isnan(values).sum())
        self.values, self.missing = self.values + values.size, self.missing + missing
        if missing < values.size:
            self.low = min(self.low, float(np.nanmin(values)))
            self.high = max(self.high, float(np.nanmax(values)))


def _shift(earlier: bytes, later: bytearray) -> int | None:
    """Returns how many frames into one sequence the next begins, if the two overlap."""
    start = -1
    while (start := earlier.find(later[:DIGEST], start + 1)) >= 0:
        if start % DIGEST == 0 and later.startswith(memoryview(earlier)[start:]):
            return start // DIGEST
    return None
