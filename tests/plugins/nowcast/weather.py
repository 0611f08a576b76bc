"""Rain-like fields whose motion is known."""

import numpy as np
from scipy import ndimage


def drifting(velocity, length, size, channels=1, grain=3.0, seed=0):
    """Returns `(length, H, W, C)` that moves by `velocity`, in rows and columns a frame."""
    margin = int(np.abs(velocity).max() * length) + 1
    noise = np.random.default_rng(seed).normal(size=(*np.add(size, 2 * margin), channels))
    field = sum(s * ndimage.gaussian_filter(noise, (s, s, 0)) for s in (grain, 3 * grain))
    frames = [ndimage.shift(field, (*np.multiply(velocity, t), 0), order=1) for t in range(length)]
    frames = np.stack(frames)[:, margin:-margin, margin:-margin]
    return np.maximum(10 + 15 * frames / field.std(), 0).astype("float32")
