"""The unit that the encoder and the decoder are stacked from."""

from typing import Any, Literal

from keras import ops

from vp_keras import backend
from vp_keras.layers import Layer
from vp_keras.typing import Shape, Tensor
from vpk_simvp.convolutions import Conv, convolve
from vpk_simvp.norms import Norm, group_norm


def by_corner(weight: Tensor) -> Tensor:
    """Reorders the last axis from the pixel shuffle's `4c + 2dy + dx` to `(2dy + dx)·C + c`."""
    corners = ops.reshape(weight, (-1, weight.shape[-1] // 4, 4))
    return ops.reshape(ops.swapaxes(corners, 1, 2), weight.shape)


@backend.fused
def _activate(x: Tensor, bias: Tensor, gamma: Tensor, beta: Tensor, *skip: Tensor) -> Tensor:
    """With four times `gamma`'s channels, each pixel of `x` becomes a square of four."""
    (count, height, width, _), channels = ops.shape(x), gamma.shape[0]
    if up := bias.shape[0] != channels:
        x, bias = (
            ops.reshape(x + bias, (count, height, -1, channels)),
            ops.zeros(gamma.shape, gamma.dtype),
        )
    x = group_norm(x, bias, gamma, beta)
    x = x * ops.sigmoid(x)
    if up:
        x = ops.swapaxes(ops.reshape(x, (-1, width, 2, 2 * channels)), 1, 2)
        x = ops.reshape(x, (count, 2 * height, 2 * width, channels))
    return sum(skip, x)


class Unit(Layer):
    """A convolution, a group norm and SiLU, which may halve or double the frame's sides."""

    def __init__(
        self, filters: int, size: int, resize: Literal["down", "up"] | None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.filters, self.resize = filters, resize
        outputs = filters * (4 if resize == "up" else 1)
        self.conv = Conv(outputs, "small", size, dtype=self.dtype_policy, name="conv")
        self.norm = Norm(dtype=self.dtype_policy, name="norm")

    def build(self, input_shape: Shape) -> None:
        self.conv.build(input_shape)
        self.norm.build((self.filters,))

    def call(self, x: Tensor, skip: Tensor | None = None) -> Tensor:
        """`skip` is added to the result."""
        kernel, bias = self.conv.kernel, self.conv.bias
        if self.resize == "up":  # Cheaper than reordering the frames' channels.
            kernel, bias = by_corner(kernel), by_corner(bias)
        # oneDNN is slow to take a bias's gradient together with its kernel's.
        x = convolve(x, kernel, 2 if self.resize == "down" else 1)
        return _activate(x, bias, self.norm.gamma, self.norm.beta, *[skip] * (skip is not None))
