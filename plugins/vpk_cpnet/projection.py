"""A dense layer with batch norm that makes few passes over its rows."""

from typing import Any

import keras
from keras import ops

from vp_keras.layers import Layer
from vp_keras.typing import Shape, Tensor


def batch_norm(owner: Layer, scale: str = "ones") -> keras.layers.BatchNormalization:
    """Keras's usual momentum of 0.99 would leave the statistics far behind in a short run."""
    return keras.layers.BatchNormalization(
        momentum=0.9, epsilon=1e-3, gamma_initializer=scale, dtype=owner.dtype_policy
    )


class Projection(Layer):
    """A dense layer with no bias, then batch norm, on `(rows, C)`.

    With many narrow rows, batch norm's passes over memory cost several times the product. The
    output's statistics follow from the input's mean and covariance, so the norm's scale goes into
    the kernel, in training too.
    """

    def __init__(self, units: int, scale: str = "ones", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.norm = batch_norm(self, scale)

    def build(self, input_shape: Shape) -> None:
        shape = input_shape[-1], self.units
        self.kernel = self.add_weight(shape=shape, initializer="he_normal", name="kernel")
        self.norm.build((None, self.units))

    def call(self, rows: Tensor, training: bool = False) -> Tensor:
        if self.kernel.shape[0] > self.units:  # The input's covariance would cost more.
            return self.norm(ops.matmul(rows, self.kernel), training=training)
        return ops.add(*self.apart(rows, training))

    def apart(self, rows: Tensor, training: bool, kernel: Tensor = None) -> tuple[Tensor, Tensor]:
        """Returns `(rows, units)` and a shift `(units,)`, whose sum is the output.

        Args:
            kernel: Stands in for the layer's own.
        """
        norm = self.norm
        kernel = self.kernel if kernel is None else kernel
        kernel, gamma, beta, mean, variance = (
            ops.cast(x, "float32")
            for x in (kernel, norm.gamma, norm.beta, norm.moving_mean, norm.moving_variance)
        )
        if training and self.trainable:
            exact = ops.cast(rows, "float32")
            share = 1 / ops.cast(ops.shape(rows)[0], "float32")
            mean = ops.matmul(share * ops.sum(exact, axis=0, keepdims=True), kernel)[0]
            # The two factors have the same gradient, so one of them is counted twice.
            half = share * ops.matmul(ops.transpose(ops.stop_gradient(exact)), exact)
            squares = ops.sum(kernel * ops.matmul(2 * half - ops.stop_gradient(half), kernel), 0)
            variance = ops.relu(squares - mean * mean)
            for moving, value in ((norm.moving_mean, mean), (norm.moving_variance, variance)):
                moving.assign(norm.momentum * moving + (1 - norm.momentum) * value)
        scale = gamma * ops.rsqrt(variance + norm.epsilon)
        scaled = ops.matmul(rows, ops.cast(kernel * scale, rows.dtype))
        return scaled, ops.cast(beta - mean * scale, rows.dtype)
