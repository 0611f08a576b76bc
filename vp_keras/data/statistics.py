"""Fitting a model's scale to the training clips."""

import dataclasses
import math

import numpy as np

from vp_keras.data.dataset import Splits
from vp_keras.description import Description

MOST_CLIPS = 256
MOST_VALUES = 2**28


def fitted(splits: Splits) -> Description:
    """Adds each channel's bounds to physical data's description, from evenly spaced clips."""
    data = splits.description
    if data.pictures:
        return data
    most = min(MOST_CLIPS, max(1, MOST_VALUES // math.prod(data.batch_shape("frames", 1))))
    low = high = np.full(data.frame_shape[-1], np.nan)
    for index in splits.train.spread(most):
        frames = splits.train[index]["frames"]
        low = np.fmin(low, np.fmin.reduce(frames, axis=(0, 1, 2)))
        high = np.fmax(high, np.fmax.reduce(frames, axis=(0, 1, 2)))
    # A channel that never changes has no scale of its own.
    pairs = zip(low.tolist(), high.tolist(), strict=True)
    return dataclasses.replace(
        data, bounds=tuple((a, b) if a < b else data.range for a, b in pairs)
    )
