"""What the data sets of entities share."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vp_keras.data import Clips, Span, Splits, read_frame, with_centres
from vp_keras.description import Description
from vp_keras.encoding import brightness
from vp_keras.errors import OptionError
from vp_keras.typing import Batch


def rgb_frames(size: tuple[int, int], entities: int, **facts: Any) -> Description:
    return with_centres(Description.of_frames((*size, 3), **facts), entities)


def picture(file: Path) -> np.ndarray:
    return brightness(read_frame(file).as_picture(3))


class Video(NamedTuple):
    """A labelled video of a published set.

    Attributes:
        centres: `(T, N, 2)`.
        read: Returns one frame, float32 `(H, W, 3)`.
    """

    source: str
    centres: np.ndarray
    read: Callable[[int], np.ndarray]


class Excerpts(Clips):
    """Clips of `length` frames, `every` apart, that are read when asked for.

    Args:
        any_start: Whether a clip starts at each frame that leaves room, or only at the first.
    """

    def __init__(self, videos: Sequence[Video], length: int, every: int, any_start: bool) -> None:
        self.steps = every * np.arange(length)
        self.spans = [Span(video.source, 0, len(video.centres)) for video in videos]
        self.starts = [
            (video, start)
            for video in videos
            for start in range(len(video.centres) - self.steps[-1])[: None if any_start else 1]
        ]

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: int) -> Batch:
        video, start = self.starts[index]
        frames = np.stack([video.read(step) for step in (start + self.steps).tolist()])
        return {"frames": frames, "centres": video.centres[start + self.steps]}


def published_splits(
    data: Description, train: list[Video], test: list[Video], every: int, any_start: bool
) -> Splits:
    """Every tenth training video validates, since the sets list videos of one kind in a row."""
    length = data.context + data.horizon
    needed = every * (length - 1) + 1
    found = len(train) + len(test)
    train, test = ([v for v in part if len(v.centres) >= needed] for part in (train, test))
    if len(train) < 2 or not test:
        raise OptionError(
            "path",
            f"It has {len(train)} training and {len(test)} test videos of the {needed} frames that "
            "a clip spans. The splits need 2 and 1.",
        )
    notes = [f"Every tenth of the {len(train):,} training videos validates."]
    if short := found - len(train) - len(test):
        notes.append(f"Videos under {needed} frames, left out: {short:,}.")
    kept = [video for index, video in enumerate(train) if index % 10]
    parts = (kept, any_start), (train[::10], False), (test, False)
    training, validation, scored = (Excerpts(v, length, every, anywhere) for v, anywhere in parts)
    training[0]  # So that unreadable frames are refused before training.
    return Splits(data, training, validation, scored, tuple(notes))
