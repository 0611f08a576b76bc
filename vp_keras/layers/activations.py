"""Activations that `keras.ops` has in a form that fails on a CPU."""

from keras import ops

from vp_keras.typing import Tensor


def leaky_relu(x: Tensor, slope: float) -> Tensor:
    """After a convolution's bias, TensorFlow's own makes its graph optimiser print an error."""
    return slope * x + (1 - slope) * ops.relu(x)
