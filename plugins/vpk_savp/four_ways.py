"""Clips with four equally likely futures, which no deterministic model can predict."""

from typing import Annotated

import numpy as np
from annotated_types import Ge, Le

from vp_keras.data import Dataset, GeneratedClips, Span, Splits
from vp_keras.description import Description
from vp_keras.typing import Batch, FrameCount

SIDE, SQUARE, SPEED, LONGEST = 24, 4, 2, 3
CORNERS = range(SPEED * LONGEST, SIDE - SQUARE - SPEED * LONGEST + 1)
DIRECTIONS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
EPOCH = 10_000


def true_futures(context: np.ndarray, horizon: int = LONGEST) -> np.ndarray:
    """Returns `(..., 4, horizon, H, W, 1)` for `(..., T, H, W, 1)`, ordered as `DIRECTIONS`."""
    still = context[..., -1, :, :, :]
    paths = [
        [np.roll(still, np.multiply(way, SPEED * (t + 1)), (-3, -2)) for t in range(horizon)]
        for way in DIRECTIONS.values()
    ]
    return np.moveaxis(np.array(paths), (0, 1), (-5, -4))


class FourWays(Dataset):
    """A 4×4 square in a 24×24 frame rests, then moves 2 pixels a frame up, down, left or right.

    It needs no files. There are only 324 different clips, so every split holds them all: it shows
    whether a model covers several futures, not whether it generalises.

    Args:
        context: Frames at rest.
        horizon: Frames in motion; at most 3.
        held_out_clips: Clips drawn for validation, and again for the test.
    """

    def __init__(
        self,
        context: FrameCount = 2,
        horizon: Annotated[int, Ge(1), Le(LONGEST)] = LONGEST,
        held_out_clips: Annotated[int, Ge(1), Le(1_000_000)] = 1000,
    ) -> None:
        super().__init__(context=context, horizon=horizon)
        self.held_out_clips = held_out_clips

    def describe(self) -> Description:
        return Description.of_frames((SIDE, SIDE, 1), context=self.context, horizon=self.horizon)

    def open(self) -> Splits:
        counts = EPOCH, self.held_out_clips, self.held_out_clips
        train, validation, test = (Squares(self, n, stream) for stream, n in enumerate(counts))
        note = "Every split draws from the same 324 clips."
        return Splits(self.describe(), train, validation, test, (note,))


class Squares(GeneratedClips):
    """Clips made on demand, each a function of its index."""

    def __init__(self, options: FourWays, count: int, stream: int) -> None:
        self.options, self.count, self.stream = options, count, stream
        self.spans = [Span(f"four_ways:{stream}", 0, count)]

    def draw(self, number: int, seed: int) -> Batch:
        random = np.random.default_rng([self.stream, seed, number])
        top, left = random.integers(CORNERS.start, CORNERS.stop, 2)
        context = np.zeros((self.options.context, SIDE, SIDE, 1), "float32")
        context[:, top : top + SQUARE, left : left + SQUARE] = 1
        future = true_futures(context, self.options.horizon)[random.integers(len(DIRECTIONS))]
        return {"frames": np.concatenate([context, future])}
