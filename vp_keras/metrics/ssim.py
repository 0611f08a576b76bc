"""Structural similarity."""

from typing import Any

import numpy as np

from vp_keras.errors import UserError
from vp_keras.metrics.metric import Metric

BLOCK = 64


class Window:
    """A separable filter, applied as a matrix product to a block of rows at a time."""

    def __init__(self, name: str, weights: np.ndarray) -> None:
        self.name = name
        self.side = len(weights)
        row = np.pad(weights / weights.sum(), (0, BLOCK - 1))
        self.band = np.stack([np.roll(row, shift) for shift in range(BLOCK)])

    def __call__(self, images: np.ndarray) -> np.ndarray:
        """Filters the last two axes, without padding."""
        for _ in range(2):
            starts = range(0, images.shape[-2] - self.side + 1, BLOCK)
            blocks = [images[..., start : start + self.band.shape[1], :] for start in starts]
            rows = [self.band[: b.shape[-2] - self.side + 1, : b.shape[-2]] @ b for b in blocks]
            images = np.concatenate(rows, axis=-2).swapaxes(-1, -2)
        return images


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
        scores = np.empty(y_true.shape[:2])
        for frame in np.ndindex(scores.shape):  # One at a time stays in the processor's cache.
            x, y = np.moveaxis(y_true[frame], -1, 0), np.moveaxis(y_pred[frame], -1, 0)
            if (masked := np.isnan(x)).any():
                local = self._local(np.where(masked, 0, x), np.where(masked, 0, y), data_range)
                local = local[self.WINDOW(masked.astype("float64")) == 0]
            else:
                local = self._local(x, y, data_range)
            scores[frame] = local.mean() if local.size else np.nan
        return scores

    def recorded_options(self) -> dict[str, Any]:
        return super().recorded_options() | {"window": self.WINDOW.name}

    def _local(self, x: np.ndarray, y: np.ndarray, data_range: float) -> np.ndarray:
        # Dividing the constant by the factor is the same as multiplying the covariances by it.
        c1, c2 = (0.01 * data_range) ** 2, (0.03 * data_range) ** 2 / self.COVARIANCE_FACTOR
        mean_x, mean_y, squares, product = self.WINDOW(np.stack([x, y, x * x + y * y, x * y]))
        cross, own = mean_x * mean_y, mean_x**2 + mean_y**2
        above = (2 * cross + c1) * (2 * (product - cross) + c2)
        return above / ((own + c1) * (squares - own + c2))


class BoxSSIM(SSIM):
    """SSIM in a uniform 7×7 window with sample covariances, which is scikit-image's default."""

    name = "ssim_box"
    WINDOW = Window("box", np.ones(7))
    COVARIANCE_FACTOR = 49 / 48
