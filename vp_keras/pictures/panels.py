"""Labelled tiles on a sheet, and colours for maps."""

import textwrap
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vp_keras.pictures.sheets import CELL_SIDE, GAP, LABEL_HEIGHT, NO_DATA

PAPER = 56, 72, 68  # Not a grey, which a map could have too.
GREY = (0, 0, 0), (255, 255, 255)
HEAT = (0, 0, 4), (87, 16, 110), (188, 55, 84), (249, 142, 9), (252, 255, 164)
SIGNED = (33, 80, 172), (120, 175, 215), (247, 247, 247), (240, 140, 105), (178, 24, 43)
FONT = ImageFont.load_default()
LETTER_WIDTH = 5.5
LEAST_WIDTH = 2 * CELL_SIDE + 3 * GAP
# The font has little more than ASCII.
PLAINER = str.maketrans(
    {"\u2212": "-", "\u2013": "-", "\u2014": "-", "×": "x", "²": "^2", "→": "->", "σ": "sigma"}
)

Palette = tuple[tuple[int, int, int], ...]


class Tile(NamedTuple):
    label: str
    image: Image.Image


class Scale(NamedTuple):
    """Colours that run evenly from `low` to `high`."""

    palette: Palette
    low: float
    high: float

    def paint(self, values: np.ndarray) -> Image.Image:
        """Colours `(H, W)`. NaN has the colour of no data."""
        shares = (values - self.low) / (self.high - self.low or 1)
        stops = np.linspace(0, 1, len(self.palette))
        levels = np.linspace(0, 1, 255)
        table = np.stack([np.interp(levels, stops, part) for part in np.transpose(self.palette)], 1)
        table = np.vstack([table.round(), NO_DATA]).astype("uint8")
        places = np.nan_to_num(np.rint(254 * shares.clip(0, 1)), nan=255).astype("uint8")
        return Image.fromarray(table[places])

    def legend(self, title: str = "") -> Tile:
        bar = np.tile(np.linspace(self.low, self.high, CELL_SIDE), (GAP * 2, 1))
        return Tile(f"{title} {self.low:.3g} to {self.high:.3g}".strip(), self.paint(bar))


def tile_size(shape: tuple[int, ...], largest: int) -> tuple[int, int]:
    """The width and height to show `(H, W)` at: enlarged a whole number of times, or shrunk."""
    height, width = shape
    side = max(height, width)
    zoom = min(max(1, CELL_SIDE // side), largest / side)
    return max(1, round(width * zoom)), max(1, round(height * zoom))


def frame_image(pixels: np.ndarray, size: tuple[int, int]) -> Image.Image:
    """Brings uint8 `(H, W, 1 or 3)` to `size`."""
    image = Image.fromarray(np.broadcast_to(pixels, (*pixels.shape[:2], 3)))
    return image.resize(size, Image.Resampling.BOX)  # It repeats pixels, or averages them.


def wrapped(tiles: list[Tile], most: int) -> list[list[Tile]]:
    """Breaks tiles into even rows of at most `most`."""
    rows = -(-len(tiles) // most)
    length = -(-len(tiles) // rows)
    return [tiles[start : start + length] for start in range(0, len(tiles), length)]


def sheet(heading: list[str], rows: list[list[Tile]]) -> Image.Image:
    """Lays out paragraphs, then rows of tiles, each under its label. Both sides are even."""
    labelled = [tile for row in rows if len(row) > 1 for tile in row] or rows[0]
    cell = GAP + max(tile.image.width for tile in labelled)
    width = max(GAP + cell * max(map(len, rows)), LEAST_WIDTH)
    lines = [line for text in heading for line in textwrap.wrap(text, int(width / LETTER_WIDTH))]
    heights = [LABEL_HEIGHT + max(tile.image.height for tile in row) + GAP for row in rows]
    height = GAP + LABEL_HEIGHT * len(lines) + sum(heights)
    image = Image.new("RGB", (width + width % 2, height + height % 2), PAPER)
    draw = ImageDraw.Draw(image)

    top = GAP
    for line in lines:
        draw.text((GAP, top), line.translate(PLAINER), "white", FONT)
        top += LABEL_HEIGHT
    for row, row_height in zip(rows, heights, strict=True):
        for column, (label, picture) in enumerate(row):
            left = GAP + column * cell
            # Clears whatever a long label to the left has spilt.
            draw.rectangle((left - 2, top, width, top + LABEL_HEIGHT), PAPER)
            draw.text((left, top + 1), " ".join(label.translate(PLAINER).split()), "orange", FONT)
            image.paste(picture, (left, top + LABEL_HEIGHT))
        top += row_height
    return image
