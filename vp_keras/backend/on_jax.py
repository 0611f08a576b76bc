"""Loops, compilation and Adam's update in JAX. `on_tensorflow` documents each function."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import keras
import numpy as np

from vp_keras.typing import Tensor

# Records a whole call, its loops and convolutions too, as one CUDA graph in which independent
# kernels overlap. Triton's matrix products would add to the compile time.
GPU_OPTIONS = {
    "xla_gpu_enable_command_buffer": (
        "FUSION,CUBLAS,CUBLASLT,CUSTOM_CALL,CUDNN,DYNAMIC_SLICE_FUSION,CONVOLUTION,WHILE"
    ),
    "xla_gpu_command_buffer_unroll_loops": True,
    "xla_gpu_command_buffer_scheduling_mode": "CONCURRENT",
    "xla_gpu_enable_triton_gemm": False,
}


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def in_xla() -> bool:
    return True


def jit(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """`jax.jit` with the compiler's options that suit this device."""
    on_gpu = jax.default_backend() == "gpu"
    return jax.jit(function, compiler_options=GPU_OPTIONS if on_gpu else None, **options)


def compile_function(function: Callable[..., Any], xla: bool) -> Callable[..., Any]:
    """JAX always uses XLA. `function` may read Keras variables, but not assign them."""

    @functools.cache
    def compiled(structure: Any, keys: tuple[Any, ...]) -> Callable[[list[Any]], Any]:
        specs = [key if isinstance(key, jax.ShapeDtypeStruct) else None for key in keys]

        def of_arrays(arrays: list[Any]) -> Any:
            leaves = (key if a is None else a for key, a in zip(keys, arrays, strict=True))
            return function(*jax.tree.unflatten(structure, leaves))

        # `jax.jit` would freeze the variables, so a first trace finds them to pass them in.
        with _Reads() as reads:
            jax.eval_shape(of_arrays, specs)
        variables = list(reads.variables.values())

        @jit
        def pure(values: list[Tensor], arrays: list[Any]) -> Any:
            with keras.StatelessScope(zip(variables, values, strict=True)):
                return of_arrays(arrays)

        return lambda arrays: pure([variable.value for variable in variables], arrays)

    def call(*args: Any) -> Any:
        leaves, structure = jax.tree.flatten(args)
        if any(isinstance(x, jax.core.Tracer) for x in leaves):
            return function(*args)  # Only the outermost `jax.jit` may have compiler options.
        arrays = [x if isinstance(x, jax.Array | np.ndarray | np.generic) else None for x in leaves]
        keys = (
            x if array is None else jax.ShapeDtypeStruct(x.shape, x.dtype)
            for x, array in zip(leaves, arrays, strict=True)
        )
        return compiled(structure, tuple(keys))(arrays)

    return call


class _Reads(keras.StatelessScope):
    """Collects the variables that its block reads."""

    def __init__(self) -> None:
        super().__init__()
        self.variables: dict[int, keras.Variable] = {}

    def get_current_value(self, variable: keras.Variable) -> None:
        self.variables[id(variable)] = variable

    def add_update(self, update: tuple[keras.Variable, Tensor]) -> None:
        raise RuntimeError(f"On JAX, a compiled function cannot assign {update[0].path}.")


def fused(function: Callable[..., Any]) -> Callable[..., Any]:
    return function


def barrier(x: Tensor) -> Tensor:
    return jax.lax.optimization_barrier(x)


def adam_update(
    weight: keras.Variable, moments: Sequence[Any], gradient: Tensor, *settings: Tensor
) -> None:
    (rate, beta_1, beta_2, epsilon), (mean, square) = settings, moments
    mean.assign_add((gradient - mean.value) * (1 - beta_1))
    square.assign_add((gradient * gradient - square.value) * (1 - beta_2))
    weight.assign_sub(rate * mean.value / (jax.numpy.sqrt(square.value) + epsilon))


def scan(
    step: Callable[[Tensor, Any], tuple[Any, Tensor]], state: Any, steps: Tensor, like: Tensor
) -> Tensor:
    return jax.lax.scan(lambda state, t: step(t, state), state, jax.numpy.arange(steps))[1]
