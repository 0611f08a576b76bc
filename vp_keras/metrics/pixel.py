"""Metrics of the error at each pixel."""

import math

import numpy as np

from vp_keras.metrics.metric import FRAME, Case, Metric, Score, ratios


def observed_mean(errors: np.ndarray, truth: np.ndarray) -> float:
    """Averages over the pixels that are not masked. With none, it gives NaN."""
    if not math.isnan(total := errors.sum()):
        return total / errors.size
    kept = errors[~np.isnan(truth)]
    return kept.mean() if kept.size else math.nan


def _mean_error(size: np.ufunc, y_true: np.ndarray, y_pred: np.ndarray) -> np.ndarray:
    scores, errors = np.empty(y_true.shape[:2]), np.empty(y_true.shape[2:])
    for frame in np.ndindex(scores.shape):  # One at a time stays in the processor's cache.
        np.subtract(y_pred[frame], y_true[frame], out=errors)
        scores[frame] = observed_mean(size(errors, out=errors), y_true[frame])
    return scores


class MSE(Metric):
    """Squared error, as a mean over a frame's pixels and channels."""

    name = "mse"

    def __call__(self, y_true: np.ndarray, y_pred: np.ndarray, data_range: float) -> np.ndarray:
        return _mean_error(np.square, y_true, y_pred)


class MAE(Metric):
    """Absolute error, as a mean over a frame's pixels and channels."""

    name = "mae"

    def __call__(self, y_true: np.ndarray, y_pred: np.ndarray, data_range: float) -> np.ndarray:
        return _mean_error(np.abs, y_true, y_pred)


class MSESum(MSE):
    """Squared error as a sum over the frame: `mse` times its pixels and channels."""

    name = "mse_sum"

    def __call__(self, y_true: np.ndarray, y_pred: np.ndarray, data_range: float) -> np.ndarray:
        return super().__call__(y_true, y_pred, data_range) * math.prod(y_true.shape[2:])


class MAESum(MAE):
    """Absolute error as a sum over the frame: `mae` times its pixels and channels."""

    name = "mae_sum"

    def __call__(self, y_true: np.ndarray, y_pred: np.ndarray, data_range: float) -> np.ndarray:
        return super().__call__(y_true, y_pred, data_range) * math.prod(y_true.shape[2:])


class RMSE(Metric):
    """The root of the squared error, pooled over all pixels, clips and lead times."""

    name = "rmse"

    def clip_sums(self, case: Case) -> np.ndarray:
        squares = sum(np.nansum((one - case.truth) ** 2, FRAME) for one in case.samples)
        return np.stack([squares / len(case.samples), (~np.isnan(case.truth)).sum(FRAME)])

    def from_sums(self, sums: np.ndarray) -> dict[str, Score]:
        pooled, *curve = ratios(*np.sqrt(np.column_stack([sums.sum(1), sums])))
        return {self.name: Score(pooled, curve)}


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
