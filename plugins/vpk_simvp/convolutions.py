"""SimVP's convolutions. All have a bias, and pad with zeros on both sides alike, as in PyTorch."""

from collections.abc import Callable
from typing import Any, Literal

import keras
import numpy as np
from keras import ops

from vp_keras import backend
from vp_keras.layers import Layer
from vp_keras.typing import Shape, Tensor

Start = Literal["zeros", "small", "fan_out", "fan_in"]

# A banded product's cost for each pixel grows with the width of the frame.
WIDEST_BAND = 32


def initializers(start: Start, fan_in: int, fan_out: int) -> tuple[Any, Any]:
    """Returns those of a kernel and its bias. `fan_in` is PyTorch's default."""
    if start == "zeros":
        return "zeros", "zeros"
    if start == "fan_in":
        limit = fan_in**-0.5
        return tuple(keras.initializers.RandomUniform(-limit, limit) for _ in range(2))
    deviation = 0.02 if start == "small" else (2 / fan_out) ** 0.5
    return keras.initializers.RandomNormal(stddev=deviation), "zeros"


def convolve(x: Tensor, kernel: Tensor, stride: int) -> Tensor:
    if stride == 1:
        return ops.conv(x, kernel, 1, "same", "channels_last")
    # Keras's "same" would pad only below and to the right.
    return ops.conv(_padded(x, kernel.shape[0] // 2), kernel, stride, "valid", "channels_last")


def depthwise(x: Tensor, kernel: Tensor, dilation: int) -> Tensor:
    return ops.depthwise_conv(x, kernel, 1, "same", "channels_last", dilation)


def depthwise_by_bands(x: Tensor, kernel: Tensor, dilation: int) -> Tensor:
    """As `depthwise`, with each row of a channel's kernel as a banded matrix.

    cuDNN's dilated depthwise convolution takes 3 times as long, and its kernel's gradient 12.
    """
    size, (height, width) = kernel.shape[0], x.shape[1:3]
    margin = dilation * (size // 2)
    starts = range(0, 2 * margin + 1, dilation)
    diagonals = np.stack([np.eye(width, k=margin - start, dtype="float32") for start in starts])
    bands = ops.einsum("ijc,jvw->civw", kernel[..., 0], ops.cast(diagonals, x.dtype))
    x = ops.pad(x, [(0, 0), (margin, margin), (0, 0), (0, 0)])
    rows = ops.stack([x[:, start : start + height] for start in starts], axis=2)
    return ops.einsum("bhivc,civw->bhwc", rows, bands)


def depthwise_by_forward_kernels(x: Tensor, kernel: Tensor, dilation: int) -> Tensor:
    """As `depthwise`, with gradients that are themselves depthwise convolutions.

    oneDNN's own gradient for a kernel wider than 3 takes ten times as long as the convolution.
    """
    size, _, channels, _ = kernel.shape

    def side_by_side(clips: Tensor) -> Tensor:
        """`(B, H, W, C)` to `(H, W, B × C)`."""
        return ops.reshape(ops.transpose(clips, (1, 2, 0, 3)), (*clips.shape[1:3], -1))

    @ops.custom_gradient
    def run(x: Tensor, kernel: Tensor) -> tuple[Tensor, Callable]:
        def gradients(upstream: Tensor) -> tuple[Tensor, Tensor]:
            # The upstream gradient slides over the input, and stops once for each of the taps.
            frames = _padded(side_by_side(x)[None], dilation * (size // 2))
            window = side_by_side(upstream)[..., None]
            taps = ops.depthwise_conv(frames, window, dilation, "valid", "channels_last")
            dkernel = ops.sum(ops.reshape(taps, (size, size, -1, channels, 1)), axis=2)
            return depthwise(upstream, ops.flip(kernel, (0, 1)), dilation), dkernel

        return depthwise(x, kernel, dilation), gradients

    return run(x, ops.copy(kernel))  # A custom gradient may not read a variable.


def _padded(x: Tensor, margin: int) -> Tensor:
    return ops.pad(x, [(0, 0), (margin, margin), (margin, margin), (0, 0)])


class Conv(Layer):
    """A kernel and a bias. Only a 1×1 can be called: a `Unit` applies the larger ones."""

    def __init__(self, filters: int, start: Start, size: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.filters, self.start, self.size = filters, start, size

    def build(self, input_shape: Shape) -> None:
        area, channels = self.size**2, input_shape[-1]
        kernel, bias = initializers(self.start, area * channels, area * self.filters)
        shape = self.size, self.size, channels, self.filters
        self.kernel = self.add_weight(shape=shape, initializer=kernel, name="kernel")
        self.bias = self.add_weight(shape=(self.filters,), initializer=bias, name="bias")

    def call(self, x: Tensor) -> Tensor:
        # A CPU takes the gradients of a product up to twice as fast as those of a convolution.
        matrix = ops.reshape(self.kernel, self.kernel.shape[2:])
        y = ops.add(ops.matmul(ops.reshape(x, (-1, x.shape[-1])), matrix), self.bias)
        return ops.reshape(y, (*ops.shape(x)[:-1], self.filters))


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

    def unbiased(self, x: Tensor, training: bool) -> Tensor:
        if (
            self.dilation > 1
            and backend.in_xla()
            and not backend.on_cpu()
            and x.shape[2] <= WIDEST_BAND
        ):
            return depthwise_by_bands(x, self.kernel, self.dilation)
        slow = training and self.size > 3 and backend.on_cpu() and not backend.in_xla()
        run = depthwise_by_forward_kernels if slow else depthwise
        return run(x, self.kernel, self.dilation)

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        return ops.add(self.unbiased(x, training), self.bias)
