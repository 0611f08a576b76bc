"""Structural similarity."""

import functools
import itertools
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from vp_keras.errors import UserError
from vp_keras.metrics.metric import Metric

BLOCK = 8
# A tile's work stays in the processor's cache, which is what makes large frames fast.
# Small frames go together, up to as many pixels, so that Python's own work is little.
TILE = 160


@functools.cache
def _threads(process: int) -> ThreadPoolExecutor:
    """A forked process needs its own, since it inherits the pool without the threads."""
    # NumPy lets go of the interpreter's lock, though too briefly to feed more threads than these.
    return ThreadPoolExecutor(min(4, os.cpu_count() or 1), "ssim")


class Window:
    """A separable filter, applied as a matrix product to each block of rows."""

    def __init__(self, name: str, weights: np.ndarray) -> None:
        self.name = name
        self.side = len(weights)
        row = np.pad(weights / weights.sum(), (0, BLOCK - 1))
        self.band = np.array([np.roll(row, shift) for shift in range(BLOCK)])

    def __call__(self, images: np.ndarray) -> np.ndarray:
        """Filters the last two axes, without padding. It leaves them swapped, to save a copy."""
        flat = images.reshape(-1, *images.shape[-2:])
        filtered = self._down(self._down(flat).swapaxes(1, 2))
        return filtered.reshape(*images.shape[:-2], *filtered.shape[1:])

    def spans(self, length: int, most: int) -> list[slice]:
        """Covers an axis with overlapping pieces, each of which holds at most `most` windows."""
        starts = range(0, length - self.side + 1, most)
        return [slice(start, min(start + most + self.side - 1, length)) for start in starts]

    def _down(self, images: np.ndarray) -> np.ndarray:
        (count, height, width), (across, down, along) = images.shape, images.strides
        filtered = np.empty((count, height - self.side + 1, width))
        whole, rest = divmod(filtered.shape[1], BLOCK)
        shape, done = (count, whole, self.band.shape[1], width), whole * BLOCK
        blocks = as_strided(images, shape, (across, BLOCK * down, down, along))
        np.matmul(self.band, blocks, out=filtered[:, :done].reshape(count, whole, BLOCK, width))
        if rest:
            np.matmul(self.band[:rest, : height - done], images[:, done:], out=filtered[:, done:])
        return filtered


class SSIM(Metric):
    """Structural similarity (Wang et al., 2004): an 11×11 Gaussian window with σ = 1.5.

    It is the mean over channels and over the windows that lie wholly inside the frame and hold no
    masked pixel.
    """

    name = "ssim"
    higher_is_better = True
    WINDOW = Window("gaussian", np.exp(-(np.arange(-5, 6) ** 2) / (2 * 1.5**2)))
    COVARIANCE_FACTOR = 1.0

    def check(self, frame_shape: tuple[int, ...]) -> None:
        if min(frame_shape[:2]) < (side := self.WINDOW.side):
            raise UserError(
                f"SSIM's window is {side}×{side}, but the frames are "
                f"{frame_shape[0]}×{frame_shape[1]}. Take {self.name} out of eval.metrics."
            )

    def __call__(self, y_true: np.ndarray, y_pred: np.ndarray, data_range: float) -> np.ndarray:
        self.check(y_true.shape[2:])
        _, _, height, width, channels = y_true.shape
        x, y = (each.reshape(-1, height, width, channels) for each in (y_true, y_pred))
        together = max(1, TILE**2 // (height * width))
        frames = [slice(first, first + together) for first in range(0, len(x), together)]
        rows, columns = (self.WINDOW.spans(side, TILE) for side in (height, width))
        tiles = list(itertools.product(frames, rows, columns, range(channels)))
        sums = np.zeros((2, len(x)))
        each = _threads(os.getpid()).map if len(tiles) > 1 else map
        parts = each(lambda tile: self._sums(x[tile], y[tile], data_range), tiles)
        for tile, part in zip(tiles, parts, strict=True):
            sums[:, tile[0]] += part
        with np.errstate(invalid="ignore"):
            return (sums[0] / sums[1]).reshape(y_true.shape[:2])

    def recorded_options(self) -> dict[str, Any]:
        return super().recorded_options() | {"window": self.WINDOW.name}

    def _sums(self, x: np.ndarray, y: np.ndarray, data_range: float) -> np.ndarray:
        """Maps two `(N, H, W)` to the total and the count of the windows with no masked pixel."""
        if (masked := np.isnan(x)).any():
            local = self._local(np.where(masked, 0, x), np.where(masked, 0, y), data_range)
            kept = self.WINDOW(masked.astype("float64")) == 0
            return np.array([local.sum((1, 2), where=kept), kept.sum((1, 2))])
        local = self._local(x, y, data_range)
        return np.array([local.sum((1, 2)), [local[0].size] * len(local)])

    def _local(self, x: np.ndarray, y: np.ndarray, data_range: float) -> np.ndarray:
        """Returns the score of each window.

        The squared means and the variances of x + y and x - y give all that the formula needs:
        their sums are twice its denominator's terms, and their differences twice its numerator's.
        """
        planes = np.empty((4, *x.shape))
        np.add(x, y, out=planes[0], dtype="float64")
        np.subtract(x, y, out=planes[1], dtype="float64")
        np.square(planes[:2], out=planes[2:])
        moments = self.WINDOW(planes)
        moments[2:] -= np.square(moments[:2], out=moments[:2])
        moments[0] += 2 * (0.01 * data_range) ** 2
        # Dividing the constant by the factor is the same as multiplying the covariances by it.
        moments[2] += 2 * (0.03 * data_range) ** 2 / self.COVARIANCE_FACTOR
        above, below = moments[::2] - moments[1::2], moments[::2] + moments[1::2]
        return above[0] * above[1] / (below[0] * below[1])


class BoxSSIM(SSIM):
    """SSIM in a uniform 7×7 window with sample covariances, which is scikit-image's default."""

    name = "ssim_box"
    WINDOW = Window("box", np.ones(7))
    COVARIANCE_FACTOR = 49 / 48
