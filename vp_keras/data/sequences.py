"""Runs of consecutive frames, their split into three sets, and the windows cut from them."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from vp_keras.data.dataset import Clips, Dataset, Span, Splits
from vp_keras.description import Description
from vp_keras.errors import OptionError, UserError
from vp_keras.typing import Batch, Count, Fraction


@dataclasses.dataclass(frozen=True)
class Sequence:
    """Consecutive frames of one source.

    Args:
        name: For messages.
        span: Which frames of which source.
        read: Returns the source's frames `start` to `stop`, float32 `(T, H, W, C)`.
        series: Its place in a longer series, if sources are overlapping windows of one.
    """

    name: str
    span: Span
    read: Callable[[int, int], np.ndarray]
    series: Span | None = None

    def __len__(self) -> int:
        return self.span.stop - self.span.start

    def part(self, start: int, stop: int) -> "Sequence":
        first = self.span.start
        return dataclasses.replace(self, span=Span(self.span.source, first + start, first + stop))


class Windows(Clips):
    """Clips of `length` frames that never cross from one sequence to the next.

    They are laid backwards from each sequence's end, `stride` apart, as PredRNN and OpenSTL do.
    """

    def __init__(
        self, split: str, sequences: list[Sequence], length: int, stride: int | list[int]
    ) -> None:
        self.sequences = sequences
        self.length = length
        self.spans = [sequence.span for sequence in sequences]
        self.strides = np.broadcast_to(stride, len(sequences))
        spare = np.array([len(sequence) - length for sequence in sequences], int)
        self.ends = np.cumsum(np.where(spare < 0, 0, spare // self.strides + 1))
        if not len(self):
            longest = max(sequences, key=len)
            raise UserError(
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


class SequenceDataset(Dataset):
    """Sequences in order, of which the last are held out before any window is cut.

    Args:
        validation: Share of the sources that validates. With fewer than three sources, each is
            cut into three blocks that share no frame, and this is a share of its frames.
        test: Share that is scored. It comes last.
        stride: Frames between training windows. Held-out windows never overlap.
    """

    def __init__(
        self, validation: Fraction = 0.1, test: Fraction = 0.1, stride: Count = 1, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        for option, share in (("validation", validation), ("test", test)):
            if not share:
                raise OptionError(option, "It must be above 0: every run validates and is scored.")
        if validation + test >= 1:
            raise OptionError("test", "With `validation`, it leaves nothing to train on.")
        self.shares = validation, test
        self.stride = stride

    def split(self, sequences: list[Sequence], description: Description, *found: str) -> Splits:
        length = self.context + self.horizon
        # A copy of a file would otherwise be trained on and scored.
        distinct = list({sequence.span: sequence for sequence in sequences}.values())
        usable = [sequence for sequence in distinct if len(sequence) >= length]
        notes = list(found)
        if copies := len(sequences) - len(distinct):
            notes.append(f"Sequences left out as copies of others: {copies}.")
        if short := [sequence.name for sequence in distinct if len(sequence) < length]:
            notes.append(f"Sequences under {length} frames: {len(short)}, such as {short[0]}.")

        if len(usable) >= 3:
            first, second = self._cuts(len(usable), least=1)
            train, validation, test = usable[:first], usable[first:second], usable[second:]
            earlier = _before(train + validation, test[0])
            held = earlier[-len(validation) :]
            if held and (apart := _before(earlier[: -len(held)], held[0])):
                train, validation = apart, held
            else:
                notes.append("Too few sequences to keep the splits apart: they share frames.")
        else:
            train, validation, test = self._blocks(usable or distinct, length)
        return Splits(
            description,
            Windows("train", train, length, self.stride),
            Windows("validation", validation, length, length),
            Windows("test", test, length, length),
            tuple(notes),
        )

    def _cuts(self, count: int, least: int) -> tuple[int, int]:
        """Where validation and test begin, so that each of the three has `least` or more."""
        validation, test = (max(least, round(share * count)) for share in self.shares)
        second = max(count - test, 2 * least)
        return max(second - validation, least), second

    def _blocks(self, sequences: list[Sequence], length: int) -> tuple[list[Sequence], ...]:
        longest = max(sequences, key=len)
        if len(longest) < 3 * length:
            raise UserError(
                f"Too few frames: the longest sequence, {longest.name}, has {len(longest)}. "
                f"A clip needs {length} (data.context + data.horizon), so training, validation "
                f"and test need three sequences of {length} frames, or one of {3 * length}."
            )
        train, validation, test = [], [], []
        for sequence in sequences:
            if len(sequence) < 3 * length:
                train.append(sequence)
                continue
            first, second = self._cuts(len(sequence), least=length)
            train.append(sequence.part(0, first))
            validation.append(sequence.part(first, second))
            test.append(sequence.part(second, len(sequence)))
        return train, validation, test


def _before(sequences: list[Sequence], first: Sequence) -> list[Sequence]:
    """Leaves out the sequences that run into `first`."""
    limit = first.series or first.span
    return [each for each in sequences if not (each.series or each.span).overlaps(limit)]
