"""SimVP's convolutions. All have a bias, and pad with zeros on both sides alike, as in PyTorch."""

from typing import Any, Literal

import keras
from keras import ops

from vp_keras.layers import Layer, prepare_convolution
from vp_keras.typing import Shape, Tensor

Start = Literal["small", "fan_out", "fan_in"]


def initializers(start: Start, fan_in: int, fan_out: int) -> tuple[Any, Any]:
    """Returns those of a kernel and its bias. `fan_in` is PyTorch's default."""
    if start == "fan_in":
        limit = fan_in**-0.5
        return tuple(keras.initializers.RandomUniform(-limit, limit) for _ in range(2))
    deviation = 0.02 if start == "small" else (2 / fan_out) ** 0.5
    return keras.initializers.RandomNormal(stddev=deviation), "zeros"


class Conv(Layer):
    """`(B, H, W, C)` to `(B, H / stride, W / stride, filters)`."""

    def __init__(
        self, filters: int, start: Start, size: int = 1, stride: int = 1, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.filters, self.start, self.size, self.stride = filters, start, size, stride

    def build(self, input_shape: Shape) -> None:
        area, channels = self.size**2, input_shape[-1]
        kernel, bias = initializers(self.start, area * channels, area * self.filters)
        shape = self.size, self.size, channels, self.filters
        self.kernel = self.add_weight(shape=shape, initializer=kernel, name="kernel")
        self.bias = self.add_weight(shape=(self.filters,), initializer=bias, name="bias")

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        kernel = ops.convert_to_tensor(self.kernel)
        if self.stride == 1:
            return prepare_convolution(kernel, x, training)(x) + self.bias
        # Keras's "same" would pad only below and to the right.
        margin = (self.size // 2,) * 2
        x = ops.pad(x, [(0, 0), margin, margin, (0, 0)])
        return ops.conv(x, kernel, self.stride, data_format="channels_last") + self.bias


class Depthwise(Layer):
    """Convolves each channel of `(B, H, W, C)` with a kernel of its own."""

    def __init__(self, size: int, start: Start, dilation: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.size, self.start, self.dilation = size, start, dilation

    def build(self, input_shape: Shape) -> None:
        channels = input_shape[-1]
        kernel, bias = initializers(self.start, self.size**2, self.size**2)
        shape = self.size, self.size, channels, 1
        self.kernel = self.add_weight(shape=shape, initializer=kernel, name="kernel")
        self.bias = self.add_weight(shape=(channels,), initializer=bias, name="bias")

    def call(self, x: Tensor) -> Tensor:
        kernel = ops.convert_to_tensor(self.kernel)
        return ops.depthwise_conv(x, kernel, 1, "same", "channels_last", self.dilation) + self.bias
