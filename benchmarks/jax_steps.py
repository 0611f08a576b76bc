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
    """Returns a function from a model's inputs to its prediction, compiled as in `vpk predict`."""
    infer, horizon = compile_function(model.infer, xla=True), model.data.horizon

    def forecast(inputs):
        return infer(inputs, horizon, np.zeros(len(inputs["frames"]), "int32"))["prediction"]

    return forecast


class Trainer:
    """Trains a copy of the model's variables, updating each parameter group in turn."""

    def __init__(self, model, settings):
        if settings.precision == "mixed_float16" or settings.accumulate > 1:
            raise SystemExit("Only `vpk train` offers mixed_float16 and accumulate.")
        self.model, self.settings, self.variables = model, settings, model.variables
        places = {id(variable): place for place, variable in enumerate(self.variables)}
        self.groups, slots = {}, {}
        for name, weights in model.model.groups().items():
            optimizer = settings.optimizer.make(settings.steps)
            optimizer.build(weights)
            self.groups[name] = optimizer, [places[id(weight)] for weight in weights]
            slots[name] = [slot.numpy() for slot in optimizer.variables]
        self.weights, self.slots = jax.device_put(([v.numpy() for v in self.variables], slots))
        self.update = jit(self._update, donate_argnums=(0, 1))
        self.done = 0

    def step(self, batch):
        """Queues one update, and returns its loss without waiting for it."""
        number = np.int32(self.done)
        self.weights, self.slots, loss = self.update(self.weights, self.slots, batch, number)
        self.done += 1
        return loss

    def _update(self, weights, slots, batch, number):
        count, total = len(batch["frames"]), 0
        noise = Noise(number * count + np.arange(count)).fold(self.settings.seed)
        for name, (optimizer, places) in self.groups.items():
            step = TrainingStep(number, self.settings.steps, self.model.data.context, noise, name)
            own = [weights[place] for place in places]
            differentiated = jax.value_and_grad(self._loss, has_aux=True)
            (loss, weights), gradients = differentiated(own, places, weights, batch, step)
            if limit := self.settings.clip_norm:
                norm = jax.numpy.sqrt(sum((gradient**2).sum() for gradient in gradients))
                gradients = [each * (limit / jax.numpy.maximum(norm, limit)) for each in gradients]
            own, slots[name] = optimizer.stateless_apply(slots[name], gradients, own)
            weights, total = _with(weights, places, own), total + loss
        return weights, slots, total

    def _loss(self, own, places, weights, batch, step):
        """Also returns every variable as the loss leaves it: a batch norm assigns its own."""
        values = _with(weights, places, own)
        with keras.StatelessScope(zip(self.variables, values, strict=True)) as scope:
            loss = sum(self.model.loss_terms(batch, step).values()).mean()
        return loss, [scope.get_current_value(variable) for variable in self.variables]


def _with(values, places, new):
    changed = dict(zip(places, new, strict=True))
    return [changed.get(place, value) for place, value in enumerate(values)]
