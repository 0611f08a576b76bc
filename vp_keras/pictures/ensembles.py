"""Samples side by side, with their mean and spread."""

import logging
from collections.abc import Iterator

import numpy as np
from PIL import Image

from vp_keras.description import Description
from vp_keras.pictures.panels import HEAT, Scale, Tile, frame_image, sheet, tile_size, wrapped
from vp_keras.pictures.sheets import to_bytes

MOST_SAMPLES = 10
MOST_CLIPS = 4
COLUMNS = 6
LARGEST_SIDE = 512


def mean_and_spread(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the mean and the standard deviation over the first axis, a sample at a time."""
    mean = samples.mean(axis=0, dtype="float64")
    variance = sum(np.square(sample - mean) for sample in samples) / len(samples)
    return mean.astype("float32"), np.sqrt(variance, dtype="float32")


def animation(samples: np.ndarray, first_seed: int, data: Description) -> Iterator[Image.Image]:
    """Yields a sheet for each lead time of `(N, B, T, H, W, C)`."""
    count, clips, horizon = samples.shape[:3]
    if count > MOST_SAMPLES or clips > MOST_CLIPS:
        logging.getLogger(__name__).warning(
            "A picture shows at most %d samples of %d clips. Its mean and spread are of all the "
            "samples. A .npy or .h5 file, or a folder, holds everything.",
            MOST_SAMPLES,
            MOST_CLIPS,
        )
    samples = samples[:, :MOST_CLIPS]
    mean, spread = mean_and_spread(samples)
    if spread.shape[-1] in (1, 3):
        spread, title = spread.mean(axis=-1), f"standard deviation, {data.units or ''}".strip(", ")
    else:  # As the frames' channels are: side by side, each on its own range.
        low, high = data.shown_range
        spread = np.concatenate(np.unstack(spread / (high - low), axis=-1), axis=-1)
        title = "standard deviation over each channel's range"
    scale = Scale(HEAT, 0, float(np.nan_to_num(spread).max()))
    size = tile_size(spread.shape[2:], LARGEST_SIDE)
    shown = {f"seed {first_seed + n}": one for n, one in enumerate(samples[:MOST_SAMPLES])}
    shown[f"mean of {count}"] = mean

    for lead in range(horizon):
        rows = []
        for clip, clip_spread in enumerate(spread[:, lead]):
            tiles = [
                Tile(label, frame_image(to_bytes(frames[clip, lead], data.shown_range), size))
                for label, frames in shown.items()
            ]
            tiles.append(Tile("spread", frame_image(np.asarray(scale.paint(clip_spread)), size)))
            if clips > 1:
                tiles = [Tile(f"clip {clip + 1}, {label}", image) for label, image in tiles]
            rows += wrapped(tiles, COLUMNS)
        yield sheet([f"+{lead + 1}"], [*rows, [scale.legend(f"{title}:")]])
