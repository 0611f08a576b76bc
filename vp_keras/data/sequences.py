"""Runs of frames, and the windows cut from them."""

import dataclasses
import itertools
from collections.abc import Callable

import numpy as np

from vp_keras.data.clock import Clock
from vp_keras.data.dataset import Clips, Span
from vp_keras.errors import UserError
from vp_keras.typing import Batch


class TooFewFrames(UserError):
    """A shorter clip might fit."""


@dataclasses.dataclass(frozen=True)
class Sequence:
    """Successive frames of one source.

    Args:
        name: For messages.
        span: Which frames of which source.
        read: Returns the source's frames `start` to `stop`, float32 `(T, H, W, C)`.
        series: Its place in a longer series, if sources are overlapping windows of one.
        clock: The times of all the source's frames, where known.
        digests: Stand for each of the source's frames in turn, if all have been read.
    """

    name: str
    span: Span
    read: Callable[[int, int], np.ndarray]
    series: Span | None = None
    clock: Clock | None = None
    digests: bytes = dataclasses.field(default=b"", repr=False)

    def __len__(self) -> int:
        return self.span.stop - self.span.start

    def part(self, start: int, stop: int) -> "Sequence":
        first = self.span.start
        return dataclasses.replace(self, span=Span(self.span.source, first + start, first + stop))

    def unbroken(self) -> list["Sequence"]:
        """Returns the parts between its gaps in time."""
        _, start, stop = self.span
        if self.clock is None or not (breaks := self.clock.breaks(start, stop)):
            return [self]
        edges = itertools.pairwise([start, *breaks, stop])
        return [self.part(first - start, last - start) for first, last in edges]


class Windows(Clips):
    """Clips of `length` frames that never cross a gap in time, or from one sequence to the next.

    They are laid backwards from each sequence's end, `stride` apart, as PredRNN and OpenSTL do.
    """

    def __init__(
        self, split: str, sequences: list[Sequence], length: int, stride: int | list[int]
    ) -> None:
        parts = [sequence.unbroken() for sequence in sequences]
        self.sequences = list(itertools.chain.from_iterable(parts))
        self.length = length
        self.spans = [sequence.span for sequence in sequences]
        self.strides = np.broadcast_to(stride, len(parts)).repeat([len(each) for each in parts])
        spare = np.array([len(sequence) - length for sequence in self.sequences], int)
        self.ends = np.cumsum(np.where(spare < 0, 0, spare // self.strides + 1))
        if not len(self):
            longest = max(self.sequences, key=len)
            raise TooFewFrames(
                f"The {split} split has no clip. A clip needs {length} frames (data.context + "
                f"data.horizon), but its longest sequence, {longest.name}, has {len(longest)}."
            )

    def __len__(self) -> int:
        return int(self.ends[-1])

    def __getitem__(self, index: int) -> Batch:
        which = int(np.searchsorted(self.ends, index, side="right"))
        sequence = self.sequences[which]
        stop = sequence.span.stop - int((self.ends[which] - 1 - index) * self.strides[which])
        return {"frames": sequence.read(stop - self.length, stop)}
