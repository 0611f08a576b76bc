"""Forecasting, and scoring forecasts beside baselines."""

from vp_keras.evaluation.baselines import Baseline, Persistence

__all__ = ["Baseline", "Persistence"]
