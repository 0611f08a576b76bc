"""Laying clips out as 8-bit animations."""

import io
from collections.abc import Iterable
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

CELL_SIDE = 128
LARGEST_SIDE = 320
GAP = 4
LABEL_HEIGHT = 14
BACKGROUND = 64
NO_DATA = (40, 60, 110)

Range = tuple[Any, Any]
"""The values shown as black and white: numbers, or one for each channel."""


def to_bytes(frames: np.ndarray, value_range: Range) -> np.ndarray:
    """Maps `(..., H, W, C)` to uint8 with 1 or 3 channels. Other channels go side by side.

    Pixels with no data are blue, so that they cannot pass for dry ones.
    """
    low, high = value_range
    shades = np.clip((frames - low) / (high - low), 0, 1)
    if shades.shape[-1] not in (1, 3):
        shades = np.concatenate(np.unstack(shades, axis=-1), axis=-1)[..., None]
    missing = np.isnan(shades).any(axis=-1, keepdims=True)
    pixels = np.rint(np.nan_to_num(shades) * 255).astype("uint8")
    return np.where(missing, np.array(NO_DATA, "uint8"), pixels) if missing.any() else pixels


def to_image(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)


def gif(images: Iterable[Image.Image], time_step: float) -> bytes:
    # Browsers slow down any frame that is shorter than 20 ms.
    milliseconds = min(max(round(time_step * 1000), 20), 1000)
    file, rest = io.BytesIO(), iter(images)
    next(rest).save(file, "GIF", save_all=True, append_images=rest, duration=milliseconds, loop=0)
    return file.getvalue()


def comparison(rows: dict[str, np.ndarray], context: int, value_range: Range) -> list[Image.Image]:
    """Returns an animation with a labelled row for each `(B, T, H, W, C)` and a column per clip."""
    strips = {}
    for label, clips in rows.items():
        skip = -(-max(clips.shape[2:4]) // LARGEST_SIDE)
        pixels = to_bytes(clips[:, :, ::skip, ::skip], value_range)
        pixels = np.broadcast_to(pixels, (*pixels.shape[:-1], 3))
        zoom = max(1, CELL_SIDE // max(pixels.shape[2:4]))
        pixels = pixels.repeat(zoom, axis=2).repeat(zoom, axis=3)
        margins = [(0, 0), (0, 0), (LABEL_HEIGHT, GAP), (GAP, GAP), (0, 0)]
        strips[label] = np.concatenate(np.pad(pixels, margins, constant_values=BACKGROUND), axis=2)

    images = []
    for t, sheet in enumerate(np.concatenate(list(strips.values()), axis=1)):
        image = to_image(sheet).convert("RGB")
        when, colour = ("context", "white") if t < context else (f"+{t - context + 1}", "orange")
        for row, label in enumerate(strips):
            corner = GAP, row * image.height // len(strips) + 1
            draw = ImageDraw.Draw(image)
            draw.fontmode = "1"  # Smoothed text would use up the GIF's palette.
            draw.text(corner, f"{label}  {when}", colour)
        images.append(image)
    return images


def comparison_gif(rows: dict[str, np.ndarray], context: int, value_range: Range) -> bytes:
    return gif(comparison(rows, context, value_range), time_step=0.2)
