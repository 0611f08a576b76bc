"""Run with KERAS_BACKEND=jax: writes what `test_jax` compares to the file named as argument."""

import sys

import jax
import keras
import numpy as np

from tests import openstl_vectors
from tests.models import tiny
from vp_keras.backend import Noise
from vp_keras.layers import forced_algorithm
from vp_keras.models import ScheduledSampling


def draws():
    return Noise(np.array([0, 1, -1, 2**31 - 1], "int32")).fold("a").fold(7).uniform(3, 5)


def model_to_train():
    return tiny.random_model("mim", sampling=ScheduledSampling(steps=2))


def forecast(name):
    model, frames, _ = openstl_vectors.load(name)
    return jax.jit(lambda frames: model(frames, horizon=3))(frames)


def loss_and_gradients(model):
    def loss(values):
        with keras.StatelessScope(zip(model.trainable_variables, values, strict=True)):
            return tiny.total_loss(model)

    value, gradients = jax.jit(jax.value_and_grad(loss))(
        [weight.value for weight in model.trainable_variables]
    )
    return [value, *gradients]


if __name__ == "__main__":
    with forced_algorithm("winograd"):
        np.savez(
            sys.argv[1],
            *loss_and_gradients(model_to_train()),
            backend=keras.backend.backend(),
            noise=draws(),
            **{name: forecast(name) for name in ("predrnnpp", "mim_ln")},
        )
