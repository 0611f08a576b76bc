"""PyTorch's group and batch norms. Statistics are float32 whatever the precision."""

import math
from typing import Any

from keras import ops

from vp_keras import backend
from vp_keras.layers import Layer
from vp_keras.typing import Shape, Tensor

EPSILON = 1e-5
GROUPS = 2
MOMENTUM = 0.9


class Norm(Layer):
    """A scale and a shift for each channel."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)

    def build(self, input_shape: Shape) -> None:
        self.channels = input_shape[-1]
        self.gamma = self.per_channel("gamma", "ones")
        self.beta = self.per_channel("beta", "zeros")

    def per_channel(self, name: str, start: str, trainable: bool = True) -> Tensor:
        return self.add_weight(
            shape=(self.channels,),
            initializer=start,
            name=name,
            trainable=trainable,
            autocast=False,
        )


def moments(x: Tensor, axes: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """Returns the mean and the biased variance."""
    mean = ops.mean(x, axes, keepdims=True)
    return ops.squeeze(mean, axes), ops.mean(ops.square(x - mean), axes)


def group_norm(x: Tensor, gamma: Tensor, beta: Tensor) -> Tensor:
    """Normalises each half of the channels of each frame of `(N, H, W, C)`.

    The groups' statistics come from the channels', which are much faster to sum.
    """
    wide, channels = ops.cast(x, gamma.dtype), gamma.shape[0]
    grouped = -1, GROUPS, channels // GROUPS
    means, variances, gamma, beta = (
        ops.reshape(each, grouped) for each in (*moments(wide, (1, 2)), gamma, beta)
    )
    mean = ops.mean(means, 2, keepdims=True)
    variance = ops.mean(variances + ops.square(means - mean), 2, keepdims=True)
    scale = gamma * ops.rsqrt(variance + EPSILON)
    scale, shift = (
        ops.reshape(each, (-1, 1, 1, channels)) for each in (scale, beta - mean * scale)
    )
    return ops.cast(wide * scale + shift, x.dtype)


@backend.fused
def _normalised(x: Tensor, gamma: Tensor, beta: Tensor, mean: Tensor, variance: Tensor) -> Tensor:
    scale = gamma * ops.rsqrt(variance + EPSILON)
    return ops.cast((ops.cast(x, gamma.dtype) - mean) * scale + beta, x.dtype)


@backend.fused
def _normalised_by_batch(x: Tensor, gamma: Tensor, beta: Tensor) -> tuple[Tensor, ...]:
    statistics = moments(ops.cast(x, gamma.dtype), (0, 1, 2))
    return _normalised(x, gamma, beta, *statistics), *statistics


class BatchNorm(Norm):
    """Unlike Keras's, it keeps a running mean of the unbiased variance."""

    def build(self, input_shape: Shape) -> None:
        super().build(input_shape)
        self.moving_mean = self.per_channel("moving_mean", "zeros", trainable=False)
        self.moving_variance = self.per_channel("moving_variance", "ones", trainable=False)

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        if not training:
            return _normalised(x, self.gamma, self.beta, self.moving_mean, self.moving_variance)
        y, mean, variance = _normalised_by_batch(x, self.gamma, self.beta)
        count = math.prod(x.shape[:-1])
        unbiased = variance * (count / max(count - 1, 1))
        for moving, value in ((self.moving_mean, mean), (self.moving_variance, unbiased)):
            moving.assign(MOMENTUM * moving + (1 - MOMENTUM) * value)
        return y
