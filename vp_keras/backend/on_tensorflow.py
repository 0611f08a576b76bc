"""Loops, compilation and Adam's update in TensorFlow."""

import contextvars
import functools
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla as xla_ops

from vp_keras.typing import Tensor

# A stretch with fewer values than this in every input does not earn back its compilation.
WORTH_FUSING = 2**16

# None outside `compile_function`: in eager code, an export or a user's own Keras model.
_tracing_for_xla = contextvars.ContextVar[bool | None]("tracing_for_xla", default=None)


def on_cpu() -> bool:
    return not tf.config.get_visible_devices("GPU")


def in_xla() -> bool:
    """Whether the code being traced will be compiled by XLA."""
    return bool(_tracing_for_xla.get())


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


def fused(function: Callable[..., Any]) -> Callable[..., Any]:
    """Has XLA compile one stretch of a graph that `compile_function` does not give it whole.

    On a CPU, XLA is good at elementwise work and sums, and the graph at convolutions. The gradient
    runs the stretch again from its inputs, so it should hold no large product.

    Args:
        function: Maps float tensors to one tensor or a tuple of them. It must read no other tensor
            or variable.
    """

    def gradients(inputs: Any, upstream: Any) -> list[Tensor]:
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            outputs = tf.nest.flatten(function(*inputs))
        return tape.gradient(outputs, list(inputs), list(upstream), unconnected_gradients="zero")

    forward, backward = (compile_function(each, xla=True) for each in (function, gradients))

    @functools.wraps(function)
    def call(*inputs: Tensor) -> Any:
        inputs = tuple(map(tf.convert_to_tensor, inputs))
        sizes = [each.shape.num_elements() for each in inputs]
        if _tracing_for_xla.get() is not False or None in sizes or max(sizes) < WORTH_FUSING:
            return function(*inputs)

        @tf.custom_gradient
        def stretch(*inputs: Tensor) -> Any:
            # Under a tape, TensorFlow would make it return all of its intermediate values too.
            outputs = forward(*map(tf.stop_gradient, inputs))
            return outputs, lambda *upstream: backward(inputs, upstream)

        return stretch(*inputs)

    return call


def barrier(x: Tensor) -> Tensor:
    """Returns `x`, which XLA must now compute on its own rather than fuse into its readers."""
    return xla_ops.optimization_barrier(x)[0] if in_xla() and tf.inside_function() else x


def adam_update(
    weight: tf.Variable, moments: Sequence[Any], gradient: Tensor, *settings: Tensor
) -> None:
    """Moves a weight and its two moments in place, by one kernel and with no bias correction.

    Args:
        settings: The learning rate, the two decays and epsilon.
    """
    rate, beta_1, beta_2, epsilon = (tf.cast(each, weight.dtype) for each in settings)
    mean, square = (each.value.handle for each in moments)
    zero = tf.zeros((), weight.dtype)
    tf.raw_ops.ResourceApplyAdam(
        var=weight.handle,
        m=mean,
        v=square,
        beta1_power=zero,
        beta2_power=zero,
        lr=rate,
        beta1=beta_1,
        beta2=beta_2,
        epsilon=epsilon,
        grad=tf.cast(tf.convert_to_tensor(gradient), weight.dtype),
    )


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
