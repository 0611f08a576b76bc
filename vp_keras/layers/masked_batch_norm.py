"""Batch norm that can leave padding out of its statistics."""

from keras import ops

from vp_keras.layers.batch_norm import LEAST_SHARE, BatchNorm
from vp_keras.typing import Tensor

EPSILON = 1e-5


class MaskedBatchNorm(BatchNorm):
    """Batch normalisation with PyTorch's momentum and epsilon.

    Shapes:
        x: `(N, H, W, C)`, unchanged.
        counted: `(N,)`, 1 for the images that the statistics cover and 0 for padding. Default: all.
    """

    def call(self, x: Tensor, training: bool = False, counted: Tensor | None = None) -> Tensor:
        if not (training and self.trainable):
            return self.apply(x, None)
        x = ops.cast(x, "float32")
        shares = ops.ones(ops.shape(x)[:1]) if counted is None else ops.cast(counted, "float32")
        shares = (shares / ops.maximum(ops.sum(shares), 1))[:, None]
        mean = ops.sum(shares * ops.mean(x, (1, 2)), 0)
        centred = x - mean
        variance = ops.sum(shares * ops.mean(ops.square(centred), (1, 2)), 0)
        for moving, value in ((self.moving_mean, mean), (self.moving_variance, variance)):
            moving.assign(moving + LEAST_SHARE * (ops.stop_gradient(value) - moving))
        y = centred * (self.gamma * ops.rsqrt(variance + EPSILON)) + self.beta
        return ops.cast(y, self.compute_dtype)
