"""Structural similarity."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from vp_keras.errors import UserError
from vp_keras.metrics.metric import Metric

BLOCK = 16
# A tile's work stays in the processor's cache, which is what makes large frames fast.
TILE = 64, 128


class Window:
    """A separable filter, applied as a matrix product to a block of rows at a time."""

    def __init__(self, name: str, weights: np.ndarray) -> None:
        self.name = name
        self.side = len(weights)
        row = np.pad(weights / weights.sum(), (0, BLOCK - 1))
        self.band = np.asfortranarray([np.roll(row, shift) for shift in range(BLOCK)])

    def __call__(self, images: np.ndarray) -> np.ndarray:
        """Filters the last two axes, without padding."""
        *stack, height, width = images.shape
        rows = np.empty((*stack, height - self.side + 1, width))
        for band, source, target in self._blocks(height):
            np.matmul(band, images[..., source, :], out=rows[..., target, :])
        flat = rows.reshape(-1, width)
        filtered = np.empty((len(flat), width - self.side + 1))
        for band, source, target in self._blocks(width):
            np.matmul(flat[:, source], band.T, out=filtered[:, target])
        return filtered.reshape(*rows.shape[:-1], -1)

    def spans(self, length: int, most: int) -> list[slice]:
        """Covers an axis with overlapping pieces, each of which holds at most `most` windows."""
        starts = range(0, length - self.side + 1, most)
        return [slice(start, min(start + most + self.side - 1, length)) for start in starts]

    def _blocks(self, length: int) -> Iterator[tuple[np.ndarray, slice, slice]]:
        for source in self.spans(length, BLOCK):
            size = source.stop - source.start
            count = size - self.side + 1
            yield self.band[:count, :size], source, slice(source.start, source.start + count)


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
        rows, columns = map(self.WINDOW.spans, (height, width), TILE)
        totals, windows = np.zeros((2, *y_true.shape[:2]))
        for frame in np.ndindex(totals.shape):
            for tile in itertools.product(rows, columns, range(channels)):
                local = self._local(y_true[frame][tile], y_pred[frame][tile], data_range)
                totals[frame] += local.sum()
                windows[frame] += local.size
        with np.errstate(invalid="ignore"):
            return totals / windows

    def recorded_options(self) -> dict[str, Any]:
        return super().recorded_options() | {"window": self.WINDOW.name}

    def _local(self, x: np.ndarray, y: np.ndarray, data_range: float) -> np.ndarray:
        """Returns the score of each window of two `(H, W)` that holds no masked pixel."""
        if (masked := np.isnan(x)).any():
            local = self._local(np.where(masked, 0, x), np.where(masked, 0, y), data_range)
            return local[self.WINDOW(masked.astype("float64")) == 0]
        # Dividing the constant by the factor is the same as multiplying the covariances by it.
        c1, c2 = (0.01 * data_range) ** 2, (0.03 * data_range) ** 2 / self.COVARIANCE_FACTOR
        planes = np.empty((4, *x.shape))
        planes[0], planes[1] = x, y
        x, y = planes[:2]
        planes[2], planes[3] = x * x + y * y, x * y
        mean_x, mean_y, squares, product = self.WINDOW(planes)
        above, below = mean_x * mean_y, mean_x**2 + mean_y**2
        product -= above
        squares -= below
        above = (above + c1 / 2) * (product + c2 / 2)
        return 4 * above / ((below + c1) * (squares + c2))


class BoxSSIM(SSIM):
    """SSIM in a uniform 7×7 window with sample covariances, which is scikit-image's default."""

    name = "ssim_box"
    WINDOW = Window("box", np.ones(7))
    COVARIANCE_FACTOR = 49 / 48
