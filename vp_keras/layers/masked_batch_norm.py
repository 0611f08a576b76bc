"""Batch norm that can leave padding out of its statistics."""

from keras import ops

from vp_keras import backend
from vp_keras.layers.batch_norm import LEAST_SHARE, BatchNorm
from vp_keras.typing import Tensor

EPSILON = 1e-5


@backend.fused
def _normalised(x: Tensor, counted: Tensor, gamma: Tensor, beta: Tensor) -> tuple[Tensor, ...]:
    """Returns the result, the mean and the variance."""
    shares = (counted / ops.maximum(ops.sum(counted), 1))[:, None]
    mean = ops.sum(shares * ops.mean(x, (1, 2)), 0)
    centred = x - mean
    variance = ops.sum(shares * ops.mean(ops.square(centred), (1, 2)), 0)
    return centred * (gamma * ops.rsqrt(variance + EPSILON)) + beta, mean, variance


class MaskedBatchNorm(BatchNorm):
    """Batch normalisation with PyTorch's momentum and epsilon.

    Shapes:
        x: `(N, H, W, C)`, unchanged.
        counted: `(N,)`, 1 for the images that the statistics cover and 0 for padding. Default: all.
    """

    def call(self, x: Tensor, training: bool = False, counted: Tensor | None = None) -> Tensor:
        if not (training and self.trainable):
            return self.apply(x, None)
        counted = ops.ones(ops.shape(x)[:1]) if counted is None else counted
        inputs = (ops.cast(each, "float32") for each in (x, counted, self.gamma, self.beta))
        y, *statistics = _normalised(*inputs)
        for moving, value in zip((self.moving_mean, self.moving_variance), statistics, strict=True):
            moving.assign(moving + LEAST_SHARE * (ops.stop_gradient(value) - moving))
        return ops.cast(y, self.compute_dtype)
