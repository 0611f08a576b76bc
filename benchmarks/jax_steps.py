"""A recipe's model and forecast on Keras's JAX backend."""

import os

os.environ["KERAS_BACKEND"] = "jax"

import keras
import numpy as np

from vp_keras.backend import compile_function
from vp_keras.models import InUnits
from vp_keras.recipes import Recipe


def build(name, overrides, data=None):
    """Returns a recipe's parts, and its model in `train.precision`, with seeded weights."""
    recipe = Recipe(name, overrides)
    settings = recipe.build()[0].train
    keras.config.set_dtype_policy(settings.precision)
    keras.utils.set_random_seed(settings.seed)
    parts, _ = recipe.build()
    return parts, InUnits(parts.model, data or parts.data.describe())


def forecaster(model):
    """Returns a function from a model's inputs to its prediction, compiled as in `vpk predict`."""
    infer, horizon = compile_function(model.infer, xla=True), model.data.horizon

    def forecast(inputs):
        return infer(inputs, horizon, np.zeros(len(inputs["frames"]), "int32"))["prediction"]

    return forecast
