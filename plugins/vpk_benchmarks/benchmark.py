"""What the standard sets share: published splits, and the one way to let them leak."""

import contextlib
import copy
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from vp_keras.data import SPLITS, Clips, Dataset, Sequence, Splits, Windows
from vp_keras.description import Description
from vp_keras.errors import OptionError

Item = TypeVar("Item")


class Benchmark(Dataset):
    """A published data set.

    Args:
        validate_on_test: Trains on the validation data too, and picks the best weights by the
            test set, as OpenSTL does. The scores then flatter, and a note says so.
    """

    signs: ClassVar[tuple[str, ...]] = ()
    """Glob patterns, any of which marks a folder as this set."""

    def __init__(self, validate_on_test: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.validate_on_test = validate_on_test

    @classmethod
    def recognises(cls, path: Path) -> bool:
        with contextlib.suppress(OSError, ValueError):
            return any(any(path.glob(sign)) for sign in cls.signs)
        return False

    @property
    def length(self) -> int:
        return self.context + self.horizon

    def description(self, shape: tuple[int, ...], **facts: Any) -> Description:
        return Description.of_frames(shape, context=self.context, horizon=self.horizon, **facts)

    def divided(
        self,
        data: Description,
        parts: dict[str, list[Item]],
        cut: Callable[[str, list[Item]], Clips],
        *notes: str,
    ) -> Splits:
        """Has `cut` make each split's clips from its part."""
        train, validation, test = (parts.get(split, []) for split in SPLITS)
        if self.validate_on_test:
            train, validation = train + validation, test
        elif not validation and len(train) > 1:
            held = max(1, len(train) // 10)
            notes += (f"The last {held} of the {len(train)} training sequences validate.",)
            train, validation = train[:-held], train[-held:]
        for split, items in (("train", train), ("test", test), ("validation", validation)):
            if not items:
                raise OptionError("path", f"{self.path} has nothing for the {split} split.")
        clips = map(cut, SPLITS, (train, validation, test))
        return self.declared(Splits(data, next(clips), next(clips), next(clips), notes))

    def declared(self, splits: Splits) -> Splits:
        """Applies `validate_on_test` to splits whose training data already allows for it."""
        if not self.validate_on_test:
            return splits
        both = Splits(splits.description, splits.train, splits.test, splits.test, splits.notes)
        return leaking(both, "The test set also picks the best weights, so its scores flatter.")

    def windows(
        self, apart: int, span: int | None = None
    ) -> Callable[[str, list[Sequence]], Clips]:
        """Cuts every window for training, and held-out ones `apart` from each sequence's start."""
        length = span or self.length

        def cut(split: str, sequences: list[Sequence]) -> Clips:
            if split == "train":
                return Windows(split, sequences, length, 1)
            parts = [part for sequence in sequences for part in sequence.unbroken()]
            # `Windows` counts back from the end, so the frames left over are trimmed from there.
            even = [part.part(0, len(part) - max(0, len(part) - length) % apart) for part in parts]
            clips = Windows(split, even, length, apart)
            clips.spans = [sequence.span for sequence in sequences]
            return clips

        return cut


def leaking(splits: Splits, note: str) -> Splits:
    """Lets a run be scored on a test set that it has seen, with `note` beside the scores.

    Only the test spans are renamed. The run still records what it saw, so it refuses to score
    those frames under any protocol that does not declare the leak.
    """
    test = copy.copy(splits.test)
    test.spans = [span._replace(source=f"{span.source} (seen)") for span in test.spans]
    return Splits(splits.description, splits.train, splits.validation, test, (*splits.notes, note))
