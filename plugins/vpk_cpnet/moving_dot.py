"""The paper's toy data: a dot that jumps further than a small network can see."""

import itertools
from typing import Annotated, TypeAlias

import numpy as np
from annotated_types import Ge, Le, MultipleOf

from vp_keras.data import Clips, Dataset, Span, Splits
from vp_keras.description import Description, Field
from vp_keras.errors import OptionError
from vp_keras.typing import Batch, Fraction

DOT, STEPS = 2, (7, 8, 9)
CLASSES, MIRRORED = ("left", "right", "up", "down"), (1, 0, 2, 3)

ClipCount: TypeAlias = Annotated[int, Ge(len(CLASSES)), Le(100_000), MultipleOf(len(CLASSES))]


class MovingDot(Dataset):
    """A white 2×2 dot on black moves 7 to 9 pixels a frame, left, right, up or down.

    It needs no files. The classes are balanced. Splits are drawn independently from a few
    thousand possible clips, so some clips are in several.

    Args:
        side: Of the square frame.
        context: Frames in a clip.
        margin: Pixels that the dot keeps from every edge. Below 3, zero padding shows two 3×3
            convolutions which edge is near, and that gives much of the class away.
        noise: Each background pixel of each frame is drawn evenly from 0 to this.
        train_clips: Clips for training, a multiple of 4.
        held_out_clips: Clips for validation, and again for the test.
    """

    def __init__(
        self,
        side: Annotated[int, Ge(1), Le(256)] = 32,
        context: Annotated[int, Ge(2), Le(10)] = 4,
        margin: Annotated[int, Ge(0)] = 3,
        noise: Fraction = 0.0,
        train_clips: ClipCount = 1000,
        held_out_clips: ClipCount = 200,
    ) -> None:
        super().__init__(context=context, horizon=0)
        self.side = side
        self.margin = margin
        self.noise = noise
        self.counts = train_clips, held_out_clips, held_out_clips
        room = side - DOT - 2 * margin
        self.walks = [s for s in itertools.product(STEPS, repeat=context - 1) if sum(s) <= room]
        if not self.walks:
            least = side - room + min(STEPS) * (context - 1)
            raise OptionError("side", f"{context} frames and this margin need at least {least}.")

    def describe(self) -> Description:
        fields = {
            "frames": Field((None, self.side, self.side, 1), "observed"),
            "label": Field((), "target", "int32"),
        }
        return Description(
            fields, self.context, 0, task="classification", classes=CLASSES, mirrored=MIRRORED
        )

    def open(self) -> Splits:
        train, validation, test = (Dots(self, n, stream) for stream, n in enumerate(self.counts))
        note = "The splits are drawn independently, so some held-out clips equal training clips."
        return Splits(self.describe(), train, validation, test, (note,))


class Dots(Clips):
    """Clips made on demand, each a function of its index."""

    def __init__(self, options: MovingDot, count: int, stream: int) -> None:
        self.options, self.count, self.stream = options, count, stream
        self.spans = [Span(f"moving_dot:{stream}", 0, count)]

    def __len__(self) -> int:
        return self.count

    def draw(self, number: int, seed: int) -> Batch:
        """Takes the classes in turn. At first all clips look alike to a network, so the gradient
        of an unbalanced batch would mostly be noise."""
        epoch, place = divmod(number, self.count)
        turn, label = divmod(place, len(CLASSES))
        each = self.count // len(CLASSES)
        order = np.random.default_rng([seed, epoch, label]).permutation(each)
        return self[label * each + int(order[turn])]

    def __getitem__(self, index: int) -> Batch:
        options, random = self.options, np.random.default_rng([self.stream, index])
        label = index * len(CLASSES) // self.count  # In blocks, which even spacing keeps balanced.
        first, last = options.margin, options.side - DOT - options.margin
        steps = options.walks[random.integers(len(options.walks))]
        path = np.cumsum([random.integers(first, last - sum(steps), endpoint=True), *steps])
        across = random.integers(first, last, endpoint=True)
        if CLASSES[label] in ("left", "up"):
            path = options.side - DOT - path
        shape = options.context, options.side, options.side, 1
        frames = options.noise * random.random(shape, "float32")
        for frame, along in zip(frames, path, strict=True):
            y, x = (across, along) if CLASSES[label] in ("left", "right") else (along, across)
            frame[y : y + DOT, x : x + DOT] = 1
        return {"frames": frames, "label": np.asarray(label, "int32")}
