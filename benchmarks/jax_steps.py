"""A recipe's forecast and training step on Keras's JAX backend. `vpk train` needs TensorFlow."""

import os

os.environ["KERAS_BACKEND"] = "jax"

import jax
import keras
import numpy as np

from vp_keras.backend import Noise, compile_function
from vp_keras.backend.on_jax import jit
from vp_keras.models import InUnits, TrainingStep
from vp_keras.recipes import Recipe


def build(name, overrides):
    """Returns a recipe's parts, and its model in `train.precision`, with seeded weights."""
    recipe = Recipe(name, overrides)
    settings = recipe.build()[0].train
    keras.config.set_dtype_policy(settings.precision)
    keras.utils.set_random_seed(settings.seed)
    parts, _ = recipe.build()
    return parts, InUnits(parts.model, parts.data.describe())


def forecaster(model):
    """Returns a function from context frames to the forecast, compiled as `vpk predict` does."""
    infer, horizon = compile_function(model.infer, xla=True), model.data.horizon

    def forecast(frames):
        return infer({"frames": frames}, horizon, np.zeros(len(frames), "int32"))["prediction"]

    return forecast


class Trainer:
    """Trains a copy of the model's weights."""

    def __init__(self, model, settings):
        if (
            len(model.model.groups()) > 1
            or settings.precision == "mixed_float16"
            or settings.accumulate > 1
            or any([settings.augment, settings.clip_norm, settings.from_run])
        ):
            raise SystemExit(
                "Only `vpk train` offers several parameter groups, mixed_float16, accumulate, "
                "augment, clip_norm and from_run."
            )
        self.model, self.settings = model, settings
        self.optimizer = settings.optimizer.make(settings.steps)
        self.optimizer.build(model.trainable_variables)
        self.weights, self.slots = (
            jax.device_put([variable.numpy() for variable in group])
            for group in (model.trainable_variables, self.optimizer.variables)
        )
        self.update = jit(self._update, donate_argnums=(0, 1))
        self.done = 0

    def step(self, frames):
        """Queues one update, and returns its loss without waiting for it."""
        number = np.int32(self.done)
        self.weights, self.slots, loss = self.update(self.weights, self.slots, frames, number)
        self.done += 1
        return loss

    def _update(self, weights, slots, frames, number):
        noise = Noise(number * len(frames) + np.arange(len(frames))).fold(self.settings.seed)
        step = TrainingStep(number, self.settings.steps, self.model.data.context, noise)

        def loss(values):
            with keras.StatelessScope(zip(self.model.trainable_variables, values, strict=True)):
                return sum(self.model.loss_terms({"frames": frames}, step).values()).mean()

        value, gradients = jax.value_and_grad(loss)(weights)
        return *self.optimizer.stateless_apply(slots, gradients, weights), value
