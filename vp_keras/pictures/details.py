"""Enlarged parts of frames, shown in turn, so that small differences catch the eye."""

import numpy as np
from PIL import Image, ImageDraw

from vp_keras.pictures.sheets import BACKGROUND, GAP, LABEL_HEIGHT, Range, gif, to_bytes, to_image

SIDE = 96
SHOWN_SIDE = 3 * SIDE


def worst_part(degraded: np.ndarray, clean: np.ndarray) -> tuple[slice, ...]:
    """Returns the square in which two frames `(H, W, C)` differ most."""
    errors = np.nan_to_num(degraded - clean) ** 2
    tops, lefts = (range(0, max(0, side - SIDE) + 1, SIDE // 2) for side in errors.shape[:2])
    parts = (np.s_[top : top + SIDE, left : left + SIDE] for top in tops for left in lefts)
    return max(parts, key=lambda part: errors[part].sum())


def blinking_gif(versions: dict[str, list[np.ndarray]], value_range: Range) -> bytes:
    """Shows each version's parts side by side, for a second."""
    images = []
    for label, parts in versions.items():
        size = len(parts) * (SHOWN_SIDE + GAP) + GAP, LABEL_HEIGHT + SHOWN_SIDE + GAP
        images.append(Image.new("RGB", size, (BACKGROUND,) * 3))
        for column, part in enumerate(parts):
            pixels = to_bytes(part, value_range)
            zoom = max(1, SHOWN_SIDE // max(pixels.shape[:2]))
            enlarged = to_image(pixels.repeat(zoom, axis=0).repeat(zoom, axis=1))
            images[-1].paste(enlarged, (GAP + column * (SHOWN_SIDE + GAP), LABEL_HEIGHT))
        draw = ImageDraw.Draw(images[-1])
        draw.fontmode = "1"
        draw.text((GAP, 1), label, "white")
    return gif(images, time_step=1)
