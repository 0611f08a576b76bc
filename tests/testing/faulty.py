"""A very small predictor that can be given any fault, and data with a target field for it."""

import itertools

import keras
import numpy as np
from keras import ops

from vp_keras.data import Clips, Dataset, Span, Splits
from vp_keras.description import Description, Field
from vp_keras.layers import serializable
from vp_keras.models import Predictor

ENTRY_POINTS = {
    "vp_keras.models": {"fader": f"{__name__}:Fader", "unregistered": f"{__name__}:Unregistered"},
    "vp_keras.datasets": {"fading": f"{__name__}:Fading"},
}
SHAPE = 4, 4, 1
_draws = itertools.count(1)


class FadingClips(Clips):
    def __init__(self, seed):
        self.seed, self.spans = seed, [Span(str(seed), 0, 8)]

    def __len__(self):
        return 8

    def __getitem__(self, index):
        first = np.random.default_rng([self.seed, index]).random(SHAPE, "float32")
        return {"frames": np.stack([first, first, first / 2]), "label": first[0, 0]}


class Fading(Dataset):
    """The third frame is half as bright as the first two."""

    def open(self):
        fields = {"frames": Field((None, *SHAPE), "observed"), "label": Field((1,), "target")}
        return Splits(Description(fields, context=2, horizon=1), *map(FadingClips, range(3)))


@serializable
class Fader(Predictor):
    """Scales the last frame. When sound, it still has noise and running statistics."""

    needs = ("frames", "label")

    def __init__(self, faults: list[str] | None = None, **kwargs):
        super().__init__(**kwargs)
        self.faults = set(faults or ())
        self.norm = keras.layers.BatchNormalization(momentum=0.5)
        self.late = keras.layers.Dense(1) if "late_weights" in self.faults else None
        self.offset = next(_draws) / 1000 if "unsaved" in self.faults else 0.0

    @property
    def stochastic(self):
        return "hides_noise" not in self.faults

    def groups(self):
        return {"model": [self.gain]} if "ungrouped" in self.faults else super().groups()

    def ensemble(self, inputs, horizon, noise, samples):
        if "tiles_clips" in self.faults:
            return self.infer({"frames": ops.vstack([inputs["frames"]] * samples)}, horizon, noise)
        return super().ensemble(inputs, horizon, noise, samples)

    def build(self, frames_shape):
        self.gain = self.add_weight(shape=(), initializer="ones")
        self.kept = self.add_weight(shape=(), initializer="zeros", trainable=False)
        self.calls = self.add_weight(shape=(), initializer="zeros", trainable=False)
        self.norm.build(frames_shape)

    def forecast(self, last, noise, training=False):
        small = self.norm(last, training=training)
        if "no_noise" not in self.faults:
            small += noise.uniform(1, 1, 1, 1)
        return self.gain * last + 0.01 * small + self.offset

    def loss_terms(self, batch, step):
        last, future = batch["frames"][:, 1:2], batch["frames"][:, 2:]
        errors = ops.square(self.forecast(last, step.noise, True) - future)
        if "keeps_targets" in self.faults:
            self.kept.assign(ops.mean(future[0]))
        if "no_gradient" in self.faults:
            errors = ops.stop_gradient(errors)
        if "tensorflow_in_loss" in self.faults:
            import tensorflow as tf

            errors = tf.abs(errors)
        return {"mse": ops.mean(errors, None if "mean_loss" in self.faults else (1, 2, 3, 4))}

    def infer(self, inputs, horizon, noise):
        last = inputs["frames"][:, -1:]
        frame = self.forecast(last, noise) + 0.1 * self.kept
        if "reads_label" in self.faults and "label" in inputs:
            frame += ops.reshape(inputs["label"], (-1, 1, 1, 1, 1))
        if "mixes_clips" in self.faults:
            frame += 0.1 * (ops.mean(last, axis=0) - 0.5)
        if "stateful" in self.faults:
            self.calls.assign(1 - self.calls)
            frame += 0.01 * self.calls
        if "static_shape" in self.faults:
            frame += ops.zeros(last.shape)
        if "differs_on_jax" in self.faults:
            frame += 0.01 * (keras.backend.backend() == "jax")
        if self.late:
            frame = self.late(frame)
        length = 2 if "wrong_length" in self.faults else horizon
        return {"prediction": ops.repeat(frame, length, axis=1)}


class Unregistered(Fader):
    """Keras cannot find it again by name."""
