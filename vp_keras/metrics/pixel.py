"""Metrics of the error at each pixel."""

import numpy as np

from vp_keras.metrics.metric import Metric

FRAME = (2, 3, 4)


class MSE(Metric):
    """Squared error, as a mean over a frame's pixels and channels."""

    name = "mse"

    def __call__(self, y_true: np.ndarray, y_pred: np.ndarray, data_range: float) -> np.ndarray:
        return np.square(y_pred - y_true).mean(FRAME)


class MAE(Metric):
    """Absolute error, as a mean over a frame's pixels and channels."""

    name = "mae"

    def __call__(self, y_true: np.ndarray, y_pred: np.ndarray, data_range: float) -> np.ndarray:
        return np.abs(y_pred - y_true).mean(FRAME)


class PSNR(Metric):
    """Peak signal-to-noise ratio of each frame, in dB, capped at 100."""

    name = "psnr"
    higher_is_better = True
    CAP = 100.0

    def __call__(self, y_true: np.ndarray, y_pred: np.ndarray, data_range: float) -> np.ndarray:
        with np.errstate(divide="ignore"):
            ratio = data_range**2 / MSE()(y_true, y_pred, data_range)
        return np.minimum(10 * np.log10(ratio), self.CAP)

    def counts(self, scores: np.ndarray) -> dict[str, int]:
        return {"psnr_capped_frames": int((scores == self.CAP).sum())}
