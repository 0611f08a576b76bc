"""Seeded inputs for which the `lpips` package's results are recorded in `test_lpips.py`."""

import numpy as np

ALEXNET = {0: (64, 3, 11), 3: (192, 64, 5), 6: (384, 192, 3), 8: (256, 384, 3), 10: (256, 256, 3)}


def pairs():
    """Two `(1, 3, 37, 50, 3)` on [0, 1], which differ more with each frame."""
    random = np.random.RandomState(0)  # Its stream is frozen across NumPy versions.
    truth = random.rand(1, 3, 13, 17, 3).repeat(3, 2).repeat(3, 3)[:, :, :37, :50]
    noise = random.randn(*truth.shape) * np.reshape([0.05, 0.2, 0.5], (3, 1, 1, 1))
    return truth, (truth + noise).clip(0, 1)


def random_alexnet():
    random, arrays = np.random.RandomState(1), {}
    for number, (filters, channels, side) in ALEXNET.items():
        kernel = random.randn(filters, channels, side, side) * (2 / (channels * side**2)) ** 0.5
        arrays[f"features.{number}.weight"] = kernel.astype("float32")
        arrays[f"features.{number}.bias"] = (random.randn(filters) / 10).astype("float32")
    return arrays
