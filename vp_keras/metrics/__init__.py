"""Scores of forecasts, added up a clip at a time in float64."""

from vp_keras.metrics.balanced import BalancedMAE, BalancedMSE
from vp_keras.metrics.classes import ClassMetric, TopK
from vp_keras.metrics.crps import CRPS
from vp_keras.metrics.diversity import Diversity
from vp_keras.metrics.events import CSI, FAR, FSS, HSS, POD, Bias
from vp_keras.metrics.frechet import Frechet
from vp_keras.metrics.lpips import LPIPSVGG, LPIPSAlex
from vp_keras.metrics.metric import Case, Metric, Score
from vp_keras.metrics.pixel import MAE, MSE, PSNR, RMSE, MAESum, MSESum
from vp_keras.metrics.ssim import SSIM, BoxSSIM
from vp_keras.metrics.tally import measure
from vp_keras.metrics.vgg_cosine import VGGCosine

__all__ = [
    "CRPS",
    "CSI",
    "FAR",
    "FSS",
    "HSS",
    "LPIPSVGG",
    "MAE",
    "MSE",
    "POD",
    "PSNR",
    "RMSE",
    "SSIM",
    "BalancedMAE",
    "BalancedMSE",
    "Bias",
    "BoxSSIM",
    "Case",
    "ClassMetric",
    "Diversity",
    "Frechet",
    "LPIPSAlex",
    "MAESum",
    "MSESum",
    "Metric",
    "Score",
    "TopK",
    "VGGCosine",
    "measure",
]
