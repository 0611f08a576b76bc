"""The `compressed` data set."""

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vp_keras.data.compressing import LEAST_SIDE, Compressing
from vp_keras.data.dataset import Splits
from vp_keras.data.footage import Footage, as_frame, footage_in
from vp_keras.data.pairs import OwnPairs, Pair
from vp_keras.data.video_sets import unreadable
from vp_keras.errors import UserError

if TYPE_CHECKING:
    import av

GLYPH_VIDEOS = 10
GLYPH_FRAMES = 8
GLYPH_SIDE = 16


class Compressed(Compressing, OwnPairs):
    """Clean videos, or folders of pictures, each beside itself after HEVC or H.264.

    Without a `path`, it draws ten videos of moving digits: eight frames each, of the crop's size.

    Args:
        skip_unreadable: Leave out the videos that cannot be read or compressed, and count them.
    """

    def __init__(self, skip_unreadable: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.skip_unreadable = skip_unreadable

    def open(self) -> Splits:
        found, faults = [], []
        for video in self._videos():
            try:
                found.append(Pair.whole(video, *self.compressed(video)))
            except UserError as error:
                faults.append(str(error))
        notes = unreadable(faults, self.skip_unreadable, bool(found))
        return self.split(found, self.note, *notes)

    def _videos(self) -> list[Footage]:
        if self.path:
            return footage_in(self.existing_path("a video or a folder of videos"), self.layout)
        size = tuple(max(LEAST_SIDE, side + side % 2) for side in self.crop)
        return [
            Footage(f"glyphs_{n}", f"glyphs {n} {size}", functools.partial(_glyphs, n, *size))
            for n in range(GLYPH_VIDEOS)
        ]


def _glyphs(seed: int, height: int, width: int) -> Iterator["av.VideoFrame"]:
    """Light digits that drift over a dark ground, and come back in at the other side."""
    random, font = np.random.default_rng(seed), ImageFont.load_default(GLYPH_SIDE)
    image = Image.new("RGB", (width, height))
    for _ in range(max(2, height * width // GLYPH_SIDE**2)):
        centre, colour = random.uniform(0.2, 0.8, 2) * image.size, random.integers(192, 256, 3)
        digit = str(random.integers(10))
        ImageDraw.Draw(image).text(tuple(centre), digit, tuple(colour.tolist()), font, "mm")
    speed = random.integers(1, 3, 2) * random.choice([-1, 1], 2)
    for t in range(GLYPH_FRAMES):
        yield as_frame(np.roll(np.asarray(image), t * speed, (0, 1)))
