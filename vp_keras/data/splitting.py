"""Dividing sequences among training, validation and test, before any window is cut."""

import os
import re
import unicodedata
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, NamedTuple

from annotated_types import Predicate

from vp_keras.data.dataset import Dataset, Span, Splits
from vp_keras.data.overlaps import count_sharing, without_copies
from vp_keras.data.sequences import Sequence, TooFewFrames, Windows
from vp_keras.description import Description
from vp_keras.errors import OptionError
from vp_keras.typing import Count, Fraction

Name = Annotated[str, Predicate(lambda text: not text.replace(".", "").isdecimal())]
HeldOut = Fraction | list[str] | Name
Parts = dict[str, list[Sequence]]


class Found(NamedTuple):
    """What a data set's files hold. `extremes` are their least and greatest value, if read."""

    sequences: list[Sequence]
    description: Description
    notes: list[str]
    extremes: tuple[float, float] | None = None


class SequenceDataset(Dataset):
    """Sequences in order, of which the last are held out before any window is cut.

    Args:
        validation: The share that validates, or names of the files, folders or HDF5 groups that
            do, such as `[storm_3, "2020*"]`.
        test: The share that is scored, which comes last, or names.
        stride: Frames between training windows.
        split: What a share is of: whole `sequences`, or the `time` of each. With too few
            sequences to give each split one, it is always time.
        held_out_stride: Frames between held-out windows. Default: they do not overlap.
    """

    def __init__(
        self,
        validation: HeldOut = 0.1,
        test: HeldOut = 0.1,
        stride: Count = 1,
        split: Literal["sequences", "time"] = "sequences",
        held_out_stride: Count | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.shares: dict[str, float] = {}
        self.names: dict[str, list[str]] = {}
        for option, value in (("validation", validation), ("test", test)):
            if not value:
                raise OptionError(option, "It must be above 0: every run validates and is scored.")
            if isinstance(value, str | list):
                self.names[option] = [value] if isinstance(value, str) else value
            else:
                self.shares[option] = value
        if sum(self.shares.values()) >= 1:
            raise OptionError("test", "With `validation`, it leaves nothing to train on.")
        self.stride = stride
        self.by_time = split == "time"
        self.held_out_stride = held_out_stride

    def find(self) -> Found:
        """Reads and checks the files."""
        raise NotImplementedError

    def open(self) -> Splits:
        found = self.find()
        return self.split(found.sequences, found.description, *found.notes)

    def split(self, sequences: list[Sequence], description: Description, *found: str) -> Splits:
        length = self.context + self.horizon
        distinct = without_copies(sequences)  # Or else one would be trained on, and one scored.
        notes = [*found, *_gap_notes(distinct, length)]
        if copies := len(sequences) - len(distinct):
            notes.append(f"Sequences left out as copies of others: {copies}.")
        if short := [sequence.name for sequence in distinct if _longest(sequence) < length]:
            notes.append(f"Sequences under {length} frames: {len(short)}, such as {short[0]}.")

        named, rest = self._by_name(distinct)
        usable = [sequence for sequence in rest if _longest(sequence) >= length]
        if self.by_time or len(usable) <= len(self.shares):
            parts = self._blocks(usable or rest, length)
        elif not (parts := self._whole(usable, keep_apart=True)):
            parts = self._whole(usable, keep_apart=False)
            notes.append("Too few sequences to keep the splits apart: they share frames.")
        elif between := len(usable) - sum(map(len, parts.values())):
            notes.append(f"Sequences left out as they run into a held-out one: {between}.")
        parts |= named
        apart = self.held_out_stride or length
        train = Windows("train", parts["train"], length, self.stride)
        validation = Windows("validation", parts["validation"], length, apart)
        test = Windows("test", parts["test"], length, apart)
        if seen := count_sharing(parts["test"], parts["train"] + parts["validation"]):
            notes.append(
                f"Test sequences with frames that another split has too: {seen:,} of "
                f"{len(parts['test']):,}. Their scores flatter."
            )
        return Splits(description, train, validation, test, tuple(notes))

    def _by_name(self, sequences: list[Sequence]) -> tuple[Parts, list[Sequence]]:
        """Returns the splits that are given by name, and the sequences that remain."""
        root = self.path and (self.path if self.path.is_dir() else self.path.parent)
        parts: Parts = {}
        for split, patterns in reversed(self.names.items()):
            places = [s.name.removeprefix(f"{root}{os.sep}") for s in sequences]
            chosen: set[int] = set()
            for pattern in patterns:
                if not (hits := _named(places, pattern)):
                    raise OptionError(
                        split,
                        f"No sequence that is still free is named {pattern!r}. "
                        f"There are {len(places)}, such as {', '.join(places[:8])}.",
                    )
                chosen |= hits
            parts[split] = [sequences[index] for index in sorted(chosen)]
            sequences = [each for index, each in enumerate(sequences) if index not in chosen]
            if not sequences:
                raise OptionError(split, "It leaves nothing to train on.")
        return parts, sequences

    def _sizes(self, count: int, least: int) -> dict[str, int]:
        """How much of `count` each share takes, the last first, leaving each split `least`."""
        sizes, end = {}, count
        for earlier, (split, share) in reversed(list(enumerate(self.shares.items(), start=1))):
            sizes[split] = min(max(least, round(share * count)), end - earlier * least)
            end -= sizes[split]
        return sizes

    def _whole(self, sequences: list[Sequence], keep_apart: bool) -> Parts:
        parts: Parts = {}
        for split, size in self._sizes(len(sequences), least=1).items():
            sequences, parts[split] = sequences[:-size], sequences[-size:]
            if keep_apart:
                limit = parts[split][0].series or parts[split][0].span
                sequences = [s for s in sequences if not (s.series or s.span).overlaps(limit)]
            if not sequences:
                return {}
        return parts | {"train": sequences}

    def _blocks(self, sequences: list[Sequence], length: int) -> Parts:
        parts: Parts = {}
        for sequence in _trimmed(sequences):
            blocks = self._cut(sequence, length, self._sizes(len(sequence), least=length))
            # Gaps can leave so little that each held-out block gets one clip, not its share.
            blocks = blocks or self._cut(sequence, length, dict.fromkeys(reversed(self.shares), 0))
            for split, block in (blocks or {"train": sequence}).items():
                parts.setdefault(split, []).append(block)
        if (needed := 1 + len(self.shares)) > len(parts):
            longest = max(sequences, key=_longest)
            gaps = " without a gap" if _longest(longest) < len(longest) else ""
            raise TooFewFrames(
                f"Too few frames: the longest sequence, {longest.name}, has {_longest(longest)}"
                f"{gaps}. A clip needs {length} (data.context + data.horizon), so the splits need "
                f"{needed} sequences of {length} frames, or one of {needed * length}."
            )
        return parts

    def _cut(self, sequence: Sequence, length: int, sizes: dict[str, int]) -> dict[str, Sequence]:
        """Takes blocks from the end, each grown until it holds a clip, or else returns nothing."""
        blocks = {}
        for split, size in (sizes | {"train": len(sequence)}).items():
            if not (fitting := [part for part in sequence.unbroken() if len(part) >= length]):
                return {}
            last_clip = fitting[-1].span.stop - length - sequence.span.start
            start = max(0, min(len(sequence) - size, last_clip))
            blocks[split], sequence = sequence.part(start, len(sequence)), sequence.part(0, start)
        return blocks


def _trimmed(sequences: list[Sequence]) -> Iterator[Sequence]:
    """Takes from each sequence the first frames that it shares with the one before."""
    before = Span("", 0, 0)
    for sequence in sequences:
        place = sequence.series or sequence.span
        shared = before.stop - place.start if place.overlaps(before) else 0
        yield sequence.part(min(shared, len(sequence)), len(sequence))
        before = place


def _longest(sequence: Sequence) -> int:
    return max(map(len, sequence.unbroken()))


def _named(places: list[str], pattern: str) -> set[int]:
    """Finds `pattern` as whole parts of `folder/file.h5:group/array[row]`, suffix or not.

    If it names something at the top, things further down that share the name do not count.
    """
    pattern, *places = (unicodedata.normalize("NFC", text) for text in (pattern, *places))
    if pattern in places:
        return {places.index(pattern)}
    name = pattern.replace(":", "/").strip("/")
    paths = ["/" + re.sub(r"[:\\]|\[\d+\]$", "/", place) + "/" for place in places]
    for above in ("", "*"):
        forms = [f"{above}/{name}{end}*" for end in "/."]
        if hits := {i for i, at in enumerate(paths) if any(fnmatchcase(at, f) for f in forms)}:
            break
    return hits


def _gap_notes(sequences: list[Sequence], length: int) -> list[str]:
    def windows(parts: list[Sequence]) -> int:
        return sum(max(0, len(part) - length + 1) for part in parts)

    parts = [part for sequence in sequences for part in sequence.unbroken()]
    for sequence in sequences:
        if sequence.clock and len(first := sequence.unbroken()[0]) < len(sequence):
            after = sequence.clock.label(first.span.stop - 1)
            return [
                f"Gaps in time: {len(parts) - len(sequences)}, such as after {after} in "
                f"{sequence.name}. Windows lost: {windows(sequences) - windows(parts)}."
            ]
    return []
