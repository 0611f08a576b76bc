"""Batch normalisation that suits short runs, and can leave padding out of its statistics."""

import math
from typing import Any

from keras import ops

from vp_keras import backend
from vp_keras.backend.outside_xla import batch_normalised
from vp_keras.layers.base import Layer
from vp_keras.typing import Shape, Tensor

EPSILON = 1e-5
LEAST_SHARE = 0.1  # Of one batch in the moving statistics; PyTorch's momentum.
LARGE = 2**16  # Values from which a batch repays the choice of a kernel.


@backend.fused
def _by_sums(x: Tensor, counted: Tensor, gamma: Tensor, beta: Tensor) -> tuple[Tensor, ...]:
    """Returns the result, the mean and the variance."""
    shares = (counted / ops.maximum(ops.sum(counted), 1))[:, None]
    mean = ops.sum(shares * ops.mean(x, (1, 2)), 0)
    centred = x - mean
    variance = ops.sum(shares * ops.mean(ops.square(centred), (1, 2)), 0)
    return _scaled(centred, variance, gamma, beta), mean, variance


def _scaled(centred: Tensor, variance: Tensor, gamma: Tensor, beta: Tensor) -> Tensor:
    return centred * (gamma * ops.rsqrt(variance + EPSILON)) + beta


class BatchNorm(Layer):
    """Batch normalisation with PyTorch's epsilon. Unlike Keras's, its momentum can be a tensor.

    Shapes:
        x: `(N, H, W, C)`, unchanged.
        counted: `(N,)`, 1 for the images that the statistics cover and 0 for padding. Default: all.
    """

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

    def call(self, x: Tensor, training: bool = False, counted: Tensor | None = None) -> Tensor:
        return self.apply(x, LEAST_SHARE if training and self.trainable else None, counted)

    def apply(self, x: Tensor, share: Tensor | None, counted: Tensor | None = None) -> Tensor:
        """Normalises by the moving statistics or, given its `share` of them, by the batch's."""
        x, kept = ops.cast(x, self.variable_dtype), (self.moving_mean, self.moving_variance)
        if share is None:
            y = _scaled(x - self.moving_mean, self.moving_variance, self.gamma, self.beta)
        else:
            y, *statistics = self._by_batch(x, counted)
            for moving, value in zip(kept, statistics, strict=True):
                moving.assign(moving + share * (ops.stop_gradient(value) - moving))
        return ops.cast(y, self.compute_dtype)

    def _by_batch(self, x: Tensor, counted: Tensor | None) -> tuple[Tensor, ...]:
        """Returns the result, the mean and the variance."""
        gamma, beta = (ops.cast(each, x.dtype) for each in (self.gamma, self.beta))

        def by_kernel() -> tuple[Tensor, ...]:
            """Twice as fast on a CPU, and needs no compiling, but it counts every image."""
            return batch_normalised(x, gamma, beta, EPSILON)

        def by_sums() -> tuple[Tensor, ...]:
            shares = ops.ones(ops.shape(x)[:1]) if counted is None else counted
            return tuple(_by_sums(x, ops.cast(shares, x.dtype), gamma, beta))

        if backend.in_xla() or math.prod(side or 1 for side in x.shape) < LARGE:
            return by_sums()
        if counted is None:
            return by_kernel()
        return ops.cond(ops.all(counted > 0), by_kernel, by_sums)

    @staticmethod
    def share_at(step: Tensor) -> Tensor:
        """A plain mean at first, so that nothing is left of the statistics' initial values."""
        return ops.maximum(LEAST_SHARE, 1 / (ops.cast(step, "float32") + 1))
