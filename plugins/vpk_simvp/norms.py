"""PyTorch's group and batch norms. Statistics are float32 whatever the precision."""

import math
from collections.abc import Callable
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


def moments(x: Tensor, axes: tuple[int, ...]) -> list[Tensor]:
    """Returns the mean and the biased variance."""

    def with_gradient(x: Tensor) -> tuple[Tensor, Callable]:
        mean = ops.mean(x, axes, keepdims=True)
        variance = ops.mean(ops.square(x - mean), axes, keepdims=True)

        def gradient(upstream: Tensor) -> Tensor:
            """One pass over `x`, which XLA fuses. The automatic gradient takes four."""
            dmean, dvariance = ops.unstack(upstream / math.prod(x.shape[axis] for axis in axes))
            return x * (2 * dvariance) + (dmean - 2 * dvariance * mean)

        return ops.stack([mean, variance]), gradient

    both = ops.custom_gradient(with_gradient)(x) if backend.in_xla() else with_gradient(x)[0]
    return [ops.squeeze(each, axes) for each in ops.unstack(both)]


def group_norm(x: Tensor, bias: Tensor, gamma: Tensor, beta: Tensor) -> Tensor:
    """Normalises each half of the channels of each frame of `x + bias`, `(N, H, W, C)`.

    The groups' statistics come from the channels', which are much faster to sum, and the bias
    only ever meets those.
    """
    wide, channels = ops.cast(x, gamma.dtype), gamma.shape[0]
    means, variances, bias, gamma, beta = (
        ops.reshape(each, (-1, GROUPS, channels // GROUPS))
        for each in (*moments(wide, (1, 2)), ops.cast(bias, gamma.dtype), gamma, beta)
    )
    mean = ops.mean(means + bias, 2, keepdims=True)
    variance = ops.mean(variances + ops.square(means + bias - mean), 2, keepdims=True)
    scale = gamma * ops.rsqrt(variance + EPSILON)
    shift = beta + (bias - mean) * scale
    scale, shift = (ops.reshape(each, (-1, 1, 1, channels)) for each in (scale, shift))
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
