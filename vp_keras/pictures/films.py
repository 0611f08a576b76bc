"""Clips as strips of frames, which a page can play in step."""

import dataclasses
import io
import math
from collections.abc import Sequence

import numpy as np
from PIL import Image

from vp_keras.description import Description
from vp_keras.pictures.panels import HEAT, Scale
from vp_keras.pictures.sheets import to_bytes, to_image

MOST_STEPS = 40
MOST_CHANNELS = 4
LARGEST_SIDE = 256
MOST_VALUES = 2**20  # Of a film, over all of its frames and channels.
TICKS = 5
# Light at the dry end, and with no dark blue, which is the colour of no data.
WEATHER = (
    (250, 250, 246),
    (214, 234, 226),
    (110, 194, 150),
    (244, 222, 80),
    (240, 136, 44),
    (200, 32, 52),
    (120, 12, 88),
)


@dataclasses.dataclass(frozen=True)
class Legend:
    """A bar of colours as a PNG file, and the values at evenly spaced places along it."""

    title: str
    ticks: list[str]
    png: bytes

    @classmethod
    def of(cls, scale: Scale, title: str, power: int = 1) -> "Legend":
        ticks = scale.low + (scale.high - scale.low) * np.linspace(0, 1, TICKS) ** power
        bar = scale.paint(np.linspace(scale.low, scale.high, 64)[None])
        return cls(title, [f"{tick:.3g}" for tick in ticks], _png(bar))


@dataclasses.dataclass(frozen=True)
class Film:
    """`count` frames, one below another in a PNG file.

    Attributes:
        first: The step of its scene at which it starts. Until then, the scene's first film shows.
        shared: It comes from the data, and so is the same for every model.
        gaps: It has pixels with no data.
    """

    label: str
    png: bytes
    count: int
    first: int = 0
    shared: bool = False
    legend: Legend | None = None
    gaps: bool = False

    @classmethod
    def of_images(cls, label: str, images: Sequence[Image.Image], legend: Legend | None) -> "Film":
        strip = np.concatenate([np.asarray(image.convert("RGB")) for image in images])
        return cls(label, _png(Image.fromarray(strip)), len(images), legend=legend)


@dataclasses.dataclass(frozen=True)
class Scene:
    """Films that play together.

    Attributes:
        note: What is to be said of the model here, such as its error.
        steps: The name of each.
    """

    title: str
    note: str
    steps: list[str]
    films: list[Film]


@dataclasses.dataclass(frozen=True)
class Track:
    """A film that is yet to be drawn: float32 `(T, H, W, C)` in the data's units."""

    label: str
    frames: np.ndarray
    first: int = 0
    shared: bool = False
    is_spread: bool = False

    def film(self, data: Description) -> Film:
        strip = np.concatenate(self.frames)
        image, legend = (_spread if self.is_spread else _values)(strip, data)
        gaps = bool(np.isnan(strip).any())
        count = len(self.frames)
        return Film(self.label, _png(image), count, self.first, self.shared, legend, gaps)


def shown_steps(count: int, most: int = MOST_STEPS) -> np.ndarray:
    """The first step, the last, and evenly spaced ones between."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def shrinking(steps: int, frame_shape: tuple[int, ...]) -> tuple:
    """The index that thins out the rows and columns of `(..., H, W, C)` until a film is small."""
    height, width, channels = frame_shape
    excess = math.sqrt(steps * height * width * min(channels, MOST_CHANNELS) / MOST_VALUES)
    skip = math.ceil(max(max(height, width) / LARGEST_SIDE, excess))
    return np.s_[..., ::skip, ::skip, :MOST_CHANNELS]


def _values(strip: np.ndarray, data: Description) -> tuple[Image.Image, Legend | None]:
    if data.pictures or strip.shape[-1] > 1:
        black, white = (np.ravel(end)[:MOST_CHANNELS] for end in data.shown_range)
        return to_image(to_bytes(strip, (black, white))), None
    # On an even scale, all but the heaviest rain would look dry.
    power = 2 if (data.units or "").lower() == "mm/h" else 1
    low, high = data.range
    shares = ((strip[..., 0] - low) / (high - low)).clip(0, 1) ** (1 / power)
    legend = Legend.of(Scale(WEATHER, low, high), data.units or "value", power)
    return Scale(WEATHER, 0, 1).paint(shares), legend


def _spread(strip: np.ndarray, data: Description) -> tuple[Image.Image, Legend]:
    plane = strip.mean(axis=-1) if strip.shape[-1] == 3 else np.hstack(np.unstack(strip, axis=-1))
    scale = Scale(HEAT, 0, float(np.nan_to_num(plane).max()))
    return scale.paint(plane), Legend.of(scale, f"spread, {data.units or ''}".strip(", "))


def _png(image: Image.Image) -> bytes:
    image.save(file := io.BytesIO(), "PNG", compress_level=3)
    return file.getvalue()
