"""Optimisers and learning-rate schedules, as recipes name them."""

from vp_keras.optimizers.adam import Adam, Optimizer
from vp_keras.optimizers.schedules import Cosine, Linear, OneCycle, Schedule
from vp_keras.optimizers.sgd import SGD
from vp_keras.optimizers.step_decay import StepDecay

__all__ = ["SGD", "Adam", "Cosine", "Linear", "OneCycle", "Optimizer", "Schedule", "StepDecay"]
