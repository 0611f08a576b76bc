"""Forecasting, and scoring forecasts beside baselines."""

from vp_keras.evaluation.baselines import Constant, Persistence
from vp_keras.recipes.sections import Baseline

__all__ = ["Baseline", "Constant", "Persistence"]
