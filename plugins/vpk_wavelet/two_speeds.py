"""Clips in which a slow and a fast digit move, to tell apart what helps with each."""

from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vp_keras.data import Dataset, GeneratedClips, Span, Splits
from vp_keras.description import Description
from vp_keras.errors import OptionError
from vp_keras.typing import Batch, Count, Side

DIRECTIONS = np.array([(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x])
GLYPHS = range(0, 160), range(160, 180), range(180, 200)  # Of each split.
EPOCH = 10_000


class TwoSpeedDigits(Dataset):
    """Two drawn digits on black, each bouncing along one of eight directions at its own speed.

    It needs no files. Training clips are always new, and no glyph is in two splits.

    Args:
        size: `[height, width]` of the frame.
        digit_size: Side of a digit.
        speeds: Of the two digits, in pixels a frame along each axis on which they move.
        held_out_clips: Clips for validation, and again for the test.
    """

    def __init__(
        self,
        size: tuple[Side, Side] = (32, 32),
        digit_size: Side = 14,
        speeds: tuple[Side, Side] = (1, 3),
        held_out_clips: Count = 256,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if self.path is not None:
            raise OptionError("path", "These clips are drawn, so no files are read. Remove it.")
        if digit_size + max(speeds) > min(size):
            raise OptionError(
                "digit_size", f"With the greater speed, it must fit the frame's side, {min(size)}."
            )
        self.size = size
        self.digit_size = digit_size
        self.speeds = speeds
        self.held_out_clips = held_out_clips

    def describe(self) -> Description:
        return Description.of_frames((*self.size, 1), context=self.context, horizon=self.horizon)

    def open(self) -> Splits:
        counts = EPOCH, self.held_out_clips, self.held_out_clips
        train, validation, test = (
            TwoSpeedClips(self, *split) for split in zip(GLYPHS, counts, strict=True)
        )
        return Splits(self.describe(), train, validation, test)


class TwoSpeedClips(GeneratedClips):
    """One split. Each clip is a function of its number."""

    def __init__(self, options: TwoSpeedDigits, glyphs: range, count: int) -> None:
        self.options = options
        self.count = count
        self.spans = [Span("two-speed digits", glyphs.start, glyphs.stop)]
        self.glyphs = [_glyph(number, options.digit_size) for number in glyphs]

    def draw(self, number: int, seed: int) -> Batch:
        return {"frames": self.apart(number, seed).max(axis=0)}

    def apart(self, number: int, seed: int = 0) -> np.ndarray:
        """Returns `(2, T, H, W, 1)`: each digit of a clip alone, in the order of `speeds`."""
        options, side = self.options, self.options.digit_size
        random = np.random.default_rng([self.spans[0].start, seed, number])
        times, room = np.arange(options.context + options.horizon), np.array(options.size) - side
        clips = np.zeros((2, len(times), *options.size, 1), "float32")
        for clip, speed in zip(clips, options.speeds, strict=True):
            glyph = self.glyphs[random.integers(len(self.glyphs))]
            straight = random.integers(room + 1) + np.outer(
                speed * times, random.choice(DIRECTIONS)
            )
            corners = room - np.abs(straight % (2 * room) - room)  # Reflected at the walls.
            for frame, (top, left) in zip(clip, corners, strict=True):
                frame[top : top + side, left : left + side, 0] = glyph
        return clips


def _glyph(number: int, side: int) -> np.ndarray:
    """Returns `(side, side)` on [0, 1]: the number's last digit, in a size and slant of its own."""
    size, slant = np.random.default_rng(number).uniform((50, -20), (62, 20))
    canvas, font = Image.new("L", (56, 56)), ImageFont.load_default(size)
    ImageDraw.Draw(canvas).text((28, 28), str(number % 10), 255, font, "mm", stroke_width=2)
    turned = canvas.rotate(slant, Image.Resampling.BILINEAR)
    return np.asarray(turned.resize((side, side), Image.Resampling.BOX)) / 255
