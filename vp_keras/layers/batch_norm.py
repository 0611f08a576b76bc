"""Batch normalisation for short runs."""

from typing import Any

from keras import ops

from vp_keras.layers.base import Layer
from vp_keras.typing import Shape, Tensor

LEAST_SHARE = 0.1  # Of one batch in the moving statistics; PyTorch's momentum.


class BatchNorm(Layer):
    """Batch normalisation, with PyTorch's epsilon, whose momentum is given with each batch."""

    def build(self, input_shape: Shape) -> None:
        def weight(name: str, initializer: str, trainable: bool = True) -> Any:
            return self.add_weight(
                shape=input_shape[-1:],
                initializer=initializer,
                trainable=trainable,
                autocast=False,
                aggregation="mean",
                name=name,
            )

        self.gamma, self.beta = weight("gamma", "ones"), weight("beta", "zeros")
        self.moving_mean = weight("moving_mean", "zeros", trainable=False)
        self.moving_variance = weight("moving_variance", "ones", trainable=False)

    def apply(self, x: Tensor, share: Tensor | None) -> Tensor:
        """Normalises by the moving statistics or, given its `share` of them, by the batch's."""
        x = ops.cast(x, self.variable_dtype)
        if share is None:
            centred, variance = x - self.moving_mean, self.moving_variance
        else:
            mean = ops.mean(x, axis=(0, 1, 2))
            centred = x - mean
            variance = ops.mean(ops.square(centred), axis=(0, 1, 2))
            for moving, value in ((self.moving_mean, mean), (self.moving_variance, variance)):
                moving.assign(moving + share * (ops.stop_gradient(value) - moving))
        y = centred * (self.gamma * ops.rsqrt(variance + 1e-5)) + self.beta
        return ops.cast(y, self.compute_dtype)

    @staticmethod
    def share_at(step: Tensor) -> Tensor:
        """A plain mean at first, so that nothing is left of the statistics' initial values."""
        return ops.maximum(LEAST_SHARE, 1 / (ops.cast(step, "float32") + 1))
