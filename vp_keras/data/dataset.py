"""What the framework asks of a data set."""

import dataclasses
import functools
import typing
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vp_keras.components import Component, options
from vp_keras.data.damage import Damage, damaged, with_complete
from vp_keras.data.transforms import Transform
from vp_keras.description import Description
from vp_keras.errors import OptionError, UserError
from vp_keras.typing import Batch, FrameCount

SPLITS = ("train", "validation", "test")


class Span(NamedTuple):
    """Frames `start` to `stop` of the source with this fingerprint."""

    source: str
    start: int
    stop: int

    def overlaps(self, other: "Span") -> bool:
        shared = min(self.stop, other.stop) - max(self.start, other.start)
        return self.source == other.source and shared > 0


class Clips:
    """One split: clips of `context + horizon` frames, each a dict of arrays."""

    spans: list[Span]
    """What the clips are cut from. A run keeps it, so as never to be scored on what it has seen."""

    def __len__(self) -> int:
        raise NotImplementedError

    def __getitem__(self, index: int) -> Batch:
        raise NotImplementedError

    def draw(self, number: int, seed: int) -> Batch:
        """Returns the `number`th clip that training sees. Each pass is in a new order."""
        return self[self.drawn_index(number, seed)]

    def drawn_index(self, number: int, seed: int) -> int:
        epoch, place = divmod(number, len(self))
        return _order(len(self), seed, epoch)[place]

    def spread(self, most: int | None) -> list[int]:
        """Returns the indices of at most `most` clips, evenly spaced."""
        count = min(len(self), most or len(self))
        return [index * len(self) // count for index in range(count)]


class GeneratedClips(Clips):
    """Clips that `draw` makes on demand. Training's are always new; `count` are fixed."""

    count: int

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> Batch:
        return self.draw(index, seed=0)

    def draw(self, number: int, seed: int) -> Batch:
        raise NotImplementedError


@functools.lru_cache(maxsize=2)
def _order(count: int, seed: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch]).permutation(count)


def stack(clips: Iterable[Batch]) -> Batch:
    clips = list(clips)
    return {name: np.stack([clip[name] for clip in clips]) for name in clips[0]}


class _Damaged(Clips):
    """A held-out clip always loses the same; a training clip, something new each time."""

    def __init__(self, clips: Clips, data: Description, damage: list[Damage], split: int) -> None:
        self.clips, self.data, self.damage, self.split = clips, data, damage, split
        self.spans = clips.spans

    def __len__(self) -> int:
        return len(self.clips)

    def __getitem__(self, index: int) -> Batch:
        return damaged(self.clips[index], self.data, self.damage, [self.split, index])

    def draw(self, number: int, seed: int) -> Batch:
        clip = self.clips.draw(number, seed)
        return damaged(clip, self.data, self.damage, [self.split, number, seed])


@dataclasses.dataclass(frozen=True)
class Splits:
    """An opened data set. `notes` are facts that scores should be read with."""

    description: Description
    train: Clips
    validation: Clips
    test: Clips
    notes: tuple[str, ...] = ()

    def by_name(self) -> dict[str, Clips]:
        return {name: getattr(self, name) for name in SPLITS}


class Dataset(Component):
    """Options for reading data. Nothing is read until `open`.

    Args:
        path: Where the data is.
        context: Frames that the model is given.
        horizon: Frames that it predicts.
        damage: What the context of every clip loses, in training, validation and scoring, such as
            `[drop_frames]` or `[occlude]`. The undamaged frames are kept for scoring.
    """

    kind = "datasets"

    def __init__(
        self,
        path: Path | None = None,
        context: FrameCount = 10,
        horizon: FrameCount = 10,
        damage: list[Transform] | None = None,
    ) -> None:
        self.path = None if path is None else Path(path)
        self.context = context
        self.horizon = horizon
        self.damage = [each for each in damage or () if isinstance(each, Damage)]
        if len(self.damage) < len(damage or ()):
            raise OptionError(
                "damage",
                "It takes only transforms that remove data, such as drop_frames and occlude. "
                "Others belong in train.augment.",
            )

    def splits(self) -> Splits:
        """Returns what `open` does, with the `damage` done."""
        return self.damaged(self.open())

    def damaged(self, splits: Splits) -> Splits:
        if not self.damage:
            return splits
        data = splits.description
        try:
            if data.task != "prediction":
                raise UserError(f"It is for prediction, but this data is for {data.task}.")
            for each in self.damage:
                each.check(data)
        except UserError as error:
            raise OptionError("damage", str(error)) from error
        train, validation, test = (
            _Damaged(clips, data, self.damage, number)
            for number, clips in enumerate(splits.by_name().values())
        )
        note = f"The context is damaged: {'; '.join(map(str, self.damage))}."
        return Splits(with_complete(data), train, validation, test, (*splits.notes, note))

    def open(self) -> Splits:
        """Reads and checks the data."""
        raise NotImplementedError

    def describe(self) -> Description:
        """Describes the clips, reading nothing if the options tell enough."""
        return self.open().description

    @classmethod
    def recognises(cls, path: Path) -> bool:
        """Whether `path` is plainly this published data set, so that `vpk init` should use it."""
        return False

    @property
    def places(self) -> dict[str, Any]:
        """The options that can name a file or a folder, such as `path`, with their values."""
        return {
            name: self._arguments[name]
            for name, (annotation, _) in options(type(self)).items()
            if Path in (annotation, *typing.get_args(annotation))
        } | {"path": self.path}

    @property
    def chosen_size(self) -> tuple[int, int] | None:
        """The frames' height and width, if the option `size` sets them."""
        size = self._arguments.get("size")
        return size if isinstance(size, tuple) and len(size) == 2 else None

    def existing_path(self, what: str) -> Path:
        """Returns `path`, or says that it should be `what`."""
        if self.path is None:
            raise OptionError("path", f"It is not set. Give {what}: data.path=...")
        if not self.path.exists():
            raise OptionError("path", f"{self.path} does not exist. Give {what}.")
        return self.path
