"""Optimisers and learning-rate schedules, as recipes name them."""

from vp_keras.optimizers.adam import Adam, Optimizer
from vp_keras.optimizers.schedules import Cosine, Linear, OneCycle, Schedule

__all__ = ["Adam", "Cosine", "Linear", "OneCycle", "Optimizer", "Schedule"]
