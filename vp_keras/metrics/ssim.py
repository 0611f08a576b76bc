"""Structural similarity."""

import numpy as np

from vp_keras.errors import UserError
from vp_keras.metrics.metric import Metric

WINDOW = 11
SIGMA = 1.5
BLOCK = 64


class SSIM(Metric):
    """Structural similarity (Wang et al., 2004): an 11×11 Gaussian window with σ = 1.5.

    It is the mean over the windows wholly inside the frame, then over channels.
    """

    name = "ssim"
    higher_is_better = True

    def check(self, frame_shape: tuple[int, ...]) -> None:
        if min(frame_shape[:2]) < WINDOW:
            raise UserError(
                f"SSIM's window is {WINDOW}×{WINDOW}, but the frames are "
                f"{frame_shape[0]}×{frame_shape[1]}. Take ssim out of eval.metrics."
            )

    def __call__(self, y_true: np.ndarray, y_pred: np.ndarray, data_range: float) -> np.ndarray:
        self.check(y_true.shape[2:])
        c1, c2 = (0.01 * data_range) ** 2, (0.03 * data_range) ** 2
        scores = np.empty(y_true.shape[:2])
        for frame in np.ndindex(scores.shape):  # One at a time stays in the processor's cache.
            x, y = np.moveaxis(y_true[frame], -1, 0), np.moveaxis(y_pred[frame], -1, 0)
            mean_x, mean_y, squares, product = _blur(np.stack([x, y, x * x + y * y, x * y]))
            cross, own = mean_x * mean_y, mean_x**2 + mean_y**2
            above = (2 * cross + c1) * (2 * (product - cross) + c2)
            scores[frame] = np.mean(above / ((own + c1) * (squares - own + c2)))
        return scores


def _band() -> np.ndarray:
    """The matrix that blurs `BLOCK + 10` samples to `BLOCK`."""
    offset = np.arange(BLOCK + WINDOW - 1) - np.arange(BLOCK)[:, None] - WINDOW // 2
    weights = np.exp(-(offset**2) / (2 * SIGMA**2)) * (np.abs(offset) <= WINDOW // 2)
    return weights / weights.sum(axis=1, keepdims=True)


BAND = _band()


def _blur(images: np.ndarray) -> np.ndarray:
    """Filters the last two axes, without padding, a block of rows at a time."""
    for _ in range(2):
        starts = range(0, images.shape[-2] - WINDOW + 1, BLOCK)
        blocks = [images[..., start : start + BAND.shape[1], :] for start in starts]
        rows = [BAND[: b.shape[-2] - WINDOW + 1, : b.shape[-2]] @ b for b in blocks]
        images = np.concatenate(rows, axis=-2).swapaxes(-1, -2)
    return images
