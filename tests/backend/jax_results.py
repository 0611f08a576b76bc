"""Run with KERAS_BACKEND=jax: writes what `test_jax` compares to the file named as argument."""

import sys
from unittest import mock

import jax
import keras
import numpy as np
import pytest

from tests import openstl_vectors
from tests.models import tiny
from vp_keras.backend import Noise, compile_function
from vp_keras.layers import forced_algorithm
from vp_keras.models import ScheduledSampling


def draws():
    return Noise(np.array([0, 1, -1, 2**31 - 1], "int32")).fold("a").fold(7).uniform(3, 5)


def model_to_train():
    return tiny.random_model("mim", sampling=ScheduledSampling(steps=2))


def forecast(name):
    model, frames, _ = openstl_vectors.load(name)
    return compile_function(lambda frames, horizon: model(frames, horizon=horizon), True)(frames, 3)


def compiled_calls():
    """Returns `weight * x ** power` as the three change, each beside the traces so far."""
    weight, traces = keras.Variable(2.0), []

    def function(inputs, power):
        traces.append(power)
        return weight * inputs["x"] ** power

    compiled, rows = compile_function(function, xla=True), []
    for value, x, power in [(2, 3, 1), (5, 3, 1), (5, 4, 1), (5, 4, 2)]:
        weight.assign(value)
        rows.append((compiled({"x": np.float32(x)}, power), len(traces)))
    with pytest.raises(RuntimeError, match="cannot assign"):
        compile_function(lambda: weight.assign(0), xla=True)()
    return rows


def with_gpu_options():
    """Returns a cube and its slope. XLA checks the options' names and values on a CPU too."""
    with mock.patch("jax.default_backend", return_value="gpu"):
        cube, x = compile_function(lambda x: x**3, xla=True), np.float32(2)
        return cube(x), jax.jit(jax.grad(cube))(x)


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
            compiled_calls=compiled_calls(),
            with_gpu_options=with_gpu_options(),
            **{name: forecast(name) for name in ("predrnnpp", "mim_ln")},
        )
