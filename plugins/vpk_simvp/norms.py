"""PyTorch's group and batch norms. Statistics are float32 whatever the precision."""

from typing import Any

from keras import ops

from vp_keras.layers import Layer
from vp_keras.typing import Shape, Tensor

EPSILON = 1e-5
GROUPS = 2
MOMENTUM = 0.9


class Norm(Layer):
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


class GroupNorm(Norm):
    """Normalises each half of the channels of each frame `(H, W, C)`."""

    def call(self, x: Tensor) -> Tensor:
        shape = ops.shape(x)
        x = ops.reshape(
            ops.cast(x, self.variable_dtype), (shape[0], -1, GROUPS, self.channels // GROUPS)
        )
        x = x - ops.mean(x, axis=(1, 3), keepdims=True)
        x = x * ops.rsqrt(ops.mean(ops.square(x), axis=(1, 3), keepdims=True) + EPSILON)
        return ops.cast(ops.reshape(x, shape) * self.gamma + self.beta, self.compute_dtype)


class BatchNorm(Norm):
    """Unlike Keras's, it keeps a running mean of the unbiased variance."""

    def build(self, input_shape: Shape) -> None:
        super().build(input_shape)
        self.moving_mean = self.per_channel("moving_mean", "zeros", trainable=False)
        self.moving_variance = self.per_channel("moving_variance", "ones", trainable=False)

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        x = ops.cast(x, self.variable_dtype)
        mean, variance = self.moving_mean, self.moving_variance
        if training:
            mean = ops.mean(x, axis=(0, 1, 2))
            variance = ops.mean(ops.square(x - mean), axis=(0, 1, 2))
            count = ops.cast(ops.size(x) // self.channels, x.dtype)
            unbiased = variance * count / ops.maximum(count - 1, 1)
            for moving, value in ((self.moving_mean, mean), (self.moving_variance, unbiased)):
                moving.assign(MOMENTUM * moving + (1 - MOMENTUM) * value)
        scale = self.gamma * ops.rsqrt(variance + EPSILON)
        return ops.cast((x - mean) * scale + self.beta, self.compute_dtype)
