"""The unit that the encoder and the decoder are stacked from."""

from typing import Any, Literal

from keras import ops

from vp_keras.layers import Layer
from vp_keras.typing import Shape, Tensor
from vpk_simvp.convolutions import Conv
from vpk_simvp.norms import GroupNorm


def shuffle(x: Tensor) -> Tensor:
    """PyTorch's pixel shuffle: `out[2y + dy, 2x + dx, c] = in[y, x, 4c + 2dy + dx]`."""
    count, height, width, channels = ops.shape(x)
    x = ops.reshape(x, (-1, width, channels // 4, 2, 2))
    x = ops.transpose(x, (0, 3, 1, 4, 2))
    return ops.reshape(x, (count, 2 * height, 2 * width, channels // 4))


class Unit(Layer):
    """A convolution, a group norm and SiLU, which may halve or double the frame's sides."""

    def __init__(
        self, filters: int, size: int, resize: Literal["down", "up"] | None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.filters, self.resize = filters, resize
        outputs, stride = filters * (4 if resize == "up" else 1), 2 if resize == "down" else 1
        self.conv = Conv(outputs, "small", size, stride, dtype=self.dtype_policy, name="conv")
        self.norm = GroupNorm(dtype=self.dtype_policy, name="norm")

    def build(self, input_shape: Shape) -> None:
        self.conv.build(input_shape)
        self.norm.build((self.filters,))

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        x = self.conv(x, training=training)
        return ops.silu(self.norm(shuffle(x) if self.resize == "up" else x))
