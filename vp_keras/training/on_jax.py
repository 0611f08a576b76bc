"""The training step on Keras's JAX backend, for `vpk bench` and the benchmarks."""

import jax
import keras
import numpy as np

from vp_keras.backend import Noise
from vp_keras.backend.on_jax import jit
from vp_keras.errors import OptionError
from vp_keras.models import InUnits, TrainingStep
from vp_keras.recipes.sections import Train
from vp_keras.typing import Batch, Tensor

Values = list[Tensor]


class JaxTrainer:
    """Trains a copy of the model's variables on one device, each parameter group in turn.

    Attributes:
        weights: The values that `model.variables` would have after the steps so far.
    """

    def __init__(self, model: InUnits, settings: Train) -> None:
        if settings.precision == "mixed_float16":
            raise OptionError("precision", "On JAX, it must be float32 or mixed_bfloat16.")
        if settings.accumulate > 1:
            raise OptionError("accumulate", "On JAX, it must be 1.")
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

    def step(self, batch: Batch) -> Tensor:
        """Queues one update, and returns its loss without waiting for it."""
        number = np.int32(self.done)
        self.weights, self.slots, loss = self.update(self.weights, self.slots, batch, number)
        self.done += 1
        return loss

    def _update(
        self, weights: Values, slots: dict[str, Values], batch: Batch, number: Tensor
    ) -> tuple[Values, dict[str, Values], Tensor]:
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

    def _loss(
        self, own: Values, places: list[int], weights: Values, batch: Batch, step: TrainingStep
    ) -> tuple[Tensor, Values]:
        """Also returns every variable as the loss leaves it: a batch norm assigns its own."""
        values = _with(weights, places, own)
        with keras.StatelessScope(zip(self.variables, values, strict=True)) as scope:
            loss = jax.numpy.mean(sum(self.model.loss_terms(batch, step).values()))
        return loss, [scope.get_current_value(variable) for variable in self.variables]


def _with(values: Values, places: list[int], new: Values) -> Values:
    changed = dict(zip(places, new, strict=True))
    return [changed.get(place, value) for place, value in enumerate(values)]
