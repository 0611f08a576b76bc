"""Loops and compilation in TensorFlow."""

import contextvars
import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from vp_keras.typing import Tensor

_tracing_for_xla = contextvars.ContextVar("tracing_for_xla", default=False)


def on_cpu() -> bool:
    return not tf.config.get_visible_devices("GPU")


def in_xla() -> bool:
    """Whether the code being traced will be compiled by XLA."""
    return _tracing_for_xla.get()


def compile_function(function: Callable[..., Any], xla: bool) -> Callable[..., Any]:
    """Returns `function` as a graph, traced once for each set of shapes and Python values."""

    def traced(*args: Any) -> Any:
        token = _tracing_for_xla.set(xla)
        try:
            return function(*args)
        finally:
            _tracing_for_xla.reset(token)

    # TensorFlow counts retracing by code object, so it would take all of these for one function.
    return tf.function(functools.partial(traced), jit_compile=xla, autograph=False)


def scan(
    step: Callable[[Tensor, Any], tuple[Any, Tensor]], state: Any, steps: Tensor, like: Tensor
) -> Tensor:
    """Runs `state, output = step(t, state)` and stacks the outputs, each shaped as `like`.

    Unlike `keras.ops.scan`, it has a gradient under XLA and takes a run-time step count.
    """

    def body(t: Tensor, state: Any, outputs: tf.TensorArray) -> tuple[Any, ...]:
        new_state, output = step(t, state)
        new_state = tf.nest.map_structure(
            lambda new, old: tf.ensure_shape(new, old.shape), new_state, state
        )
        return t + 1, new_state, outputs.write(t, output)

    outputs = tf.TensorArray(like.dtype, steps, element_shape=like.shape)
    *_, outputs = tf.while_loop(
        lambda t, *_: t < steps,
        body,
        (0, state, outputs),
        maximum_iterations=steps,
        parallel_iterations=1,
    )
    return outputs.stack()
