"""Activations that `keras.ops` has in a form that fails or is slow on a CPU."""

import functools
from collections.abc import Callable

from keras import ops

from vp_keras import backend
from vp_keras.typing import Tensor


def leaky_relu(x: Tensor, slope: float) -> Tensor:
    """After a convolution's bias, TensorFlow's own makes its graph optimiser print an error."""
    return _leaky_relu(slope)(x)


@functools.cache
def _leaky_relu(slope: float) -> Callable[[Tensor], Tensor]:
    return backend.fused(lambda x: slope * x + (1 - slope) * ops.relu(x))
