"""Loops and compilation in JAX. `on_tensorflow` documents each function."""

from collections.abc import Callable
from typing import Any

import jax

from vp_keras.typing import Tensor


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def in_xla() -> bool:
    return True


def compile_function(function: Callable[..., Any], xla: bool) -> Callable[..., Any]:
    # `jax.jit` would freeze the weights that the function closes over. `scan` compiles its loop.
    return function


def scan(
    step: Callable[[Tensor, Any], tuple[Any, Tensor]], state: Any, steps: Tensor, like: Tensor
) -> Tensor:
    return jax.lax.scan(lambda state, t: step(t, state), state, jax.numpy.arange(steps))[1]
