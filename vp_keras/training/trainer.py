"""The one training step that every model shares."""

import collections
import contextlib
import functools
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from vp_keras import backend
from vp_keras.backend import Noise
from vp_keras.data import Clips, Transform
from vp_keras.data.stream import training_batches
from vp_keras.description import Description
from vp_keras.models import InUnits, TrainingStep
from vp_keras.recipes import Recipe
from vp_keras.recipes.sections import Train
from vp_keras.training import assignments, precision
from vp_keras.training.feed import Feed
from vp_keras.typing import Batch, Tensor

Sums = tuple[dict[str, Tensor], list[Tensor], assignments.Changes]
"""Some clips' part of an update's loss terms, gradients and assignments."""


def make_trainer(
    recipe: Recipe, settings: Train, data: Description, strategy: tf.distribute.Strategy
) -> "Trainer":
    """Builds a model of its own, on the strategy's devices and in the recipe's precision."""
    with strategy.scope():
        with precision.policy(settings.precision):
            model = InUnits(recipe.build()[0].model, data)
        return Trainer(model, settings)


class Trainer(keras.Model):
    """Updates each of a model's parameter groups in turn. Create it in the strategy's scope.

    Attributes:
        places: `(devices, passes, clips)`: which of an update's clips each device takes.
        shares: Their weights in the loss. Where the batch does not divide, a clip is repeated
            with no weight, so that every device runs the same shapes and none runs an empty one.
    """

    def __init__(self, model: InUnits, settings: Train) -> None:
        super().__init__(name="trainer")
        self.model = model
        self.settings = settings
        self.optimizers, self.scales = {}, {}
        for group, variables in model.model.groups().items():
            self.optimizers[group] = settings.optimizer.make(settings.steps)
            self.optimizers[group].build(variables)
            if settings.precision == "mixed_float16":
                self.scales[group] = precision.LossScale(group)

        size, devices = settings.batch_size, self.distribute_strategy.num_replicas_in_sync
        slots = np.arange(size + -size % devices).reshape(devices, 1, -1)
        self.places = slots % size + size * np.arange(settings.accumulate)[:, None]
        self.shares = ((slots[:, 0] < size) / settings.clips_per_update).astype("float32")

        # Only the gradients go through XLA: it cannot compile an update across devices.
        self.gradient_function = backend.compile_function(
            self._gradients, model.model.trains_in_xla
        )
        self.built = True
        first = next(iter(self.optimizers.values()))
        self.compile(optimizer=first, jit_compile=False, auto_scale_loss=False)

    @property
    def steps_done(self) -> int:
        return int(self.optimizer.iterations.numpy())

    def state(self) -> list[keras.Variable]:
        """Every variable that training changes. Checkpoints rely on the order."""
        return [
            *self.model.variables,
            *(variable for each in self.optimizers.values() for variable in each.variables),
            *(scale.variable for scale in self.scales.values()),
        ]

    def feed(self, clips: Clips, augment: list[Transform] | None) -> Feed:
        """Returns the input of `run`, from the next step on. A worker reads only its own clips."""
        size, seed, step = self.settings.clips_per_update, self.settings.seed, self.steps_done
        data, strategy, everyones = self.model.data, self.distribute_strategy, self.places

        def of_worker(clips: Clips, context: tf.distribute.InputContext) -> tf.data.Dataset:
            places = np.split(everyones, context.num_input_pipelines)[context.input_pipeline_id]
            places = places.reshape(len(places), -1)
            return training_batches(clips, data, size, seed, step, augment, places)

        return Feed(clips, strategy, of_worker)

    def run(
        self,
        feed: Feed,
        steps: int,
        callback: keras.callbacks.Callback,
        reading: Callable[[], contextlib.AbstractContextManager] = contextlib.nullcontext,
    ) -> None:
        """Makes `steps` updates under `fit`. Each takes its batch in the context of `reading`."""
        strategy = self.distribute_strategy

        @tf.function(autograph=False)
        def step(batch: Batch) -> dict[str, Tensor]:
            run = tf.autograph.experimental.do_not_convert(lambda batch: self.train_step(batch))
            return strategy.experimental_local_results(strategy.run(run, (batch,)))[0]

        def read_and_step(unused_iterator: Any) -> dict[str, Tensor]:
            with reading():
                batch = next(feed)
            return step(batch)

        self.train_function = read_and_step
        with feed:
            self.fit(
                feed.dataset, steps_per_epoch=steps, callbacks=[callback], shuffle=False, verbose=0
            )

    def make_train_function(self, force: bool = False) -> None:
        """`run` has. Keras's own would reduce the logs once more, which fails between workers."""

    def train_step(self, batch: Batch) -> dict[str, Tensor]:
        replica = tf.distribute.get_replica_context()
        number = tf.identity(self.optimizer.iterations.value)
        shares = tf.gather(self.shares, replica.replica_id_in_sync_group)
        passes = {
            name: tf.reshape(value, (*self.places.shape[1:], *value.shape[1:]))
            for name, value in batch.items()
        }

        def one_pass(group: str, index: Tensor, scale: Tensor) -> Sums:
            clips = {name: value[index] for name, value in passes.items()}
            return self.gradient_function(clips, shares, number, scale, group)

        terms: dict[tuple[str, str], Tensor] = {}
        for group, variables in self.model.model.groups().items():
            group_terms, gradients, changes = self._all_passes(one_pass, group, number)
            if self.settings.clip_norm is not None:
                # The optimiser's own clipping would see one device's part of the gradient.
                norm = tf.linalg.global_norm(replica.all_reduce("SUM", gradients))
                gradients, _ = tf.clip_by_global_norm(gradients, self.settings.clip_norm, norm)
            self.optimizers[group].apply(gradients, variables)  # Sums over the devices.
            assignments.apply(self.model.non_trainable_weights, changes)
            terms |= {(group, name): value for name, value in group_terms.items()}
        return _logs(replica.all_reduce("SUM", terms))

    def _all_passes(self, one_pass: Callable[..., Sums], group: str, number: Tensor) -> Sums:
        """Adds up this device's passes, one at a time so that only one's activations are held."""
        count, scaling = self.settings.accumulate, self.scales.get(group)
        scale = tf.identity(scaling.variable.value) if scaling else tf.constant(1.0)
        if count == 1 and not scaling:
            return one_pass(group, 0, scale)

        def attempt(index: Tensor, scale: Tensor, sums: Sums) -> tuple[Tensor, Tensor, Sums]:
            part = one_pass(group, index, scale)
            # What is not finite even unscaled is divergence, and is let through to be reported.
            kept = tf.math.is_finite(tf.linalg.global_norm(part[1])) | (scale <= 1)
            sums = tf.nest.map_structure(lambda a, b: tf.where(kept, a + b, a), sums, part)
            return index + tf.cast(kept, index.dtype), tf.where(kept, scale, scale / 2), sums

        traced = tf.function(lambda: one_pass(group, 0, scale), autograph=False)
        zeros = tf.nest.map_structure(
            lambda value: tf.zeros(value.shape, value.dtype),
            traced.get_concrete_function().structured_outputs,
        )
        _, scale, sums = tf.while_loop(
            lambda index, *_: index < count, attempt, (0, scale, zeros), parallel_iterations=1
        )
        if scaling:
            scaling.update(scale, number)
        return sums

    def _gradients(
        self, batch: Batch, shares: Tensor, number: Tensor, scale: Tensor, group: str
    ) -> Sums:
        noise = Noise(batch["id"]).fold(self.settings.seed)
        step = TrainingStep(number, self.settings.steps, self.model.data.context, noise, group)
        assigned = assignments.Assignments(self.model.non_trainable_weights)
        with tf.GradientTape() as tape, assigned:
            terms = {
                name: tf.reduce_sum(tf.cast(term, "float32") * shares)
                for name, term in self.model.loss_terms(batch, step).items()
            }
            loss = functools.reduce(tf.add, terms.values()) * scale
        variables = [variable.value for variable in self.model.model.groups()[group]]
        gradients = tape.gradient(loss, variables, unconnected_gradients="zero")
        gradients = [
            tf.ensure_shape(tf.convert_to_tensor(gradient) / scale, variable.shape)
            for gradient, variable in zip(gradients, variables, strict=True)
        ]
        return terms, gradients, assigned.changes(tf.reduce_sum(shares))

    def _maybe_symbolic_build(self, *args: Any, **kwargs: Any) -> None:
        """Everything is built. Under a strategy Keras would call the model to make sure."""


def _logs(terms: dict[tuple[str, str], Tensor]) -> dict[str, Tensor]:
    """Every group's terms, and their sum. A name that two groups use takes each group's too."""
    uses = collections.Counter(name for _, name in terms)
    return {"loss": functools.reduce(tf.add, terms.values())} | {
        f"loss_{name}" if uses[name] == 1 else f"loss_{group}_{name}": value
        for (group, name), value in terms.items()
    }
