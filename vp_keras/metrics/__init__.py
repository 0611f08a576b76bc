"""Scores of forecasts, frame by frame, in float64."""

from vp_keras.metrics.metric import Metric
from vp_keras.metrics.pixel import MAE, MSE, PSNR
from vp_keras.metrics.ssim import SSIM

__all__ = ["MAE", "MSE", "PSNR", "SSIM", "Metric"]
