"""The one training step that every model shares."""

import functools
from typing import Any

import keras
import tensorflow as tf

from vp_keras import backend
from vp_keras.backend import Noise
from vp_keras.errors import OptionError
from vp_keras.models import InUnits, TrainingStep
from vp_keras.recipes.sections import Train
from vp_keras.typing import Batch, Tensor


def make_strategy(settings: Train) -> tf.distribute.Strategy:
    gpus = tf.config.list_logical_devices("GPU")
    devices = [device.name for device in gpus or tf.config.list_logical_devices("CPU")]
    if settings.strategy == "single" or (settings.strategy == "auto" and len(gpus) < 2):
        return tf.distribute.OneDeviceStrategy(devices[0])
    if settings.batch_size % len(devices):
        message = f"{settings.batch_size} clips do not divide among {len(devices)} devices."
        raise OptionError("batch_size", message)
    return tf.distribute.MirroredStrategy(devices)


class Trainer(keras.Model):
    """Updates each of a model's parameter groups in turn. Create it in the strategy's scope."""

    def __init__(self, model: InUnits, settings: Train) -> None:
        super().__init__(name="trainer")
        self.model = model
        self.total, self.batch_size, self.seed = settings.steps, settings.batch_size, settings.seed
        self.optimizers = {}
        for group, variables in model.model.groups().items():
            self.optimizers[group] = settings.optimizer.make(settings.steps)
            self.optimizers[group].build(variables)
        # Only the gradients go through XLA: it cannot compile an update across devices.
        self.gradient_function = backend.compile_function(self._gradients, model.model.prefers_xla)
        self.built = True
        self.compile(optimizer=next(iter(self.optimizers.values())), jit_compile=False)

    @property
    def steps_done(self) -> int:
        return int(self.optimizer.iterations.numpy())

    def state(self) -> list[keras.Variable]:
        """Every variable that training changes."""
        optimizers = self.optimizers.values()
        return [*self.model.variables, *(v for each in optimizers for v in each.variables)]

    def train_step(self, batch: Batch) -> dict[str, Tensor]:
        number = tf.identity(self.optimizer.iterations.value)
        terms: dict[str, Tensor] = {}
        for group, variables in self.model.model.groups().items():
            group_terms, gradients = self.gradient_function(batch, number, group)
            self.optimizers[group].apply(gradients, variables)  # Sums over the devices.
            terms |= group_terms
        terms = tf.distribute.get_replica_context().all_reduce("SUM", terms)
        return {"loss": functools.reduce(tf.add, terms.values())} | {
            f"loss_{name}": value for name, value in terms.items()
        }

    def _gradients(self, batch: Batch, number: Tensor, group: str) -> tuple[Batch, list[Tensor]]:
        noise = Noise(batch["id"]).fold(self.seed)
        step = TrainingStep(number, self.total, self.model.data.context, noise, group)
        with tf.GradientTape() as tape:
            # Dividing by the global batch makes the sum over devices a mean over clips.
            terms = {
                name: tf.reduce_sum(term) / self.batch_size
                for name, term in self.model.loss_terms(batch, step).items()
            }
            loss = functools.reduce(tf.add, terms.values())
        variables = [variable.value for variable in self.model.model.groups()[group]]
        return terms, tape.gradient(loss, variables, unconnected_gradients="zero")

    def _maybe_symbolic_build(self, *args: Any, **kwargs: Any) -> None:
        """Everything is built. Under a strategy Keras would call the model to make sure."""
