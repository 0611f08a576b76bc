"""Reading every source once, to know it by its content and to find its extreme values."""

import dataclasses
import hashlib
import math

import numpy as np

from vp_keras.data.overlaps import DIGEST
from vp_keras.data.sequences import Sequence
from vp_keras.data.stored import Stored
from vp_keras.description import Description


@dataclasses.dataclass
class Survey:
    """The sequences added so far, and what their values are."""

    data: Description
    sequences: list[Sequence] = dataclasses.field(default_factory=list)
    low: float = math.inf
    high: float = -math.inf
    values: int = 0
    missing: int = 0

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

        self.sequences.append(dataclasses.replace(sequence, digests=bytes(digests)))

    def _count(self, values: np.ndarray) -> None:
        missing = int(np.isnan(values).sum())
        self.values, self.missing = self.values + values.size, self.missing + missing
        if missing < values.size:
            self.low = min(self.low, float(np.nanmin(values)))
            self.high = max(self.high, float(np.nanmax(values)))
