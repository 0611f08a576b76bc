"""The convolutional blocks of the generator. None has a norm."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import keras
from keras import ops

from vp_keras.layers import Convolution, Layer
from vp_keras.typing import Shape, Tensor

Function: TypeAlias = Callable[[Tensor], Tensor]

RESIDUAL_SCALE = 0.2


def leaky_relu(x: Tensor) -> Tensor:
    return ops.leaky_relu(x, 0.2)


def with_channels(channels: int) -> Shape:
    return (None, None, None, channels)


def halved(like: Tensor) -> Tensor:
    """Returns a tensor of half the height and width, for `prepare` to read the shape of."""
    return like[:, ::2, ::2]


def pooled(x: Tensor) -> Tensor:
    return ops.average_pool(x, 2, 2, data_format="channels_last")


def on_channels(frames: Tensor, count: int) -> Tensor:
    """Stacks `(B, count, H, W, C)` as `(B, H, W, count * C)`, frame by frame."""
    clips, _, height, width, channels = ops.shape(frames)
    stacked = ops.transpose(frames, (0, 2, 3, 1, 4))
    return ops.reshape(stacked, (clips, height, width, count * channels))


class Conv(Convolution):
    """The shared convolution, starting from Glorot's normal kernel and a constant bias."""

    def __init__(
        self,
        filters: int,
        kernel_size: int = 3,
        use_bias: bool = True,
        initial_bias: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(filters, kernel_size, use_bias=use_bias, **kwargs)
        self.initial_bias = initial_bias

    def build(self, input_shape: Shape) -> None:
        shape = self.kernel_size, self.kernel_size, input_shape[-1], self.filters
        self.kernel = self.add_weight(shape=shape, initializer="glorot_normal", name="kernel")
        if self.use_bias:
            constant = keras.initializers.Constant(self.initial_bias)
            self.bias = self.add_weight(shape=shape[-1:], initializer=constant, name="bias")

    def cast_weights(self) -> tuple[Tensor, Tensor]:
        return ops.cast(self.kernel, self.compute_dtype), ops.cast(self.bias, self.compute_dtype)


class UnpoolingConv(Conv):
    """Puts each value at the top left of a 2×2 block of zeros, then convolves."""

    def prepare(self, like: Tensor, training: bool = False) -> Function:
        convolve = super().prepare(like, training)

        def apply(x: Tensor) -> Tensor:
            b, h, w, c = ops.shape(x)
            x = ops.pad(x[:, :, None, :, None], [(0, 0), (0, 0), (0, 1), (0, 0), (0, 1), (0, 0)])
            return convolve(ops.reshape(x, (b, 2 * h, 2 * w, c)))

        return apply


class Block(Layer):
    """A layer that, as a `Convolution` does, prepares its kernels once for many inputs."""

    def prepare(self, like: Tensor, training: bool = False) -> Callable[..., Any]:
        """Returns the block's function, for inputs with `like`'s B, H and W."""
        raise NotImplementedError

    def call(self, x: Tensor, training: bool = False) -> Any:
        return self.prepare(x, training)(x)


class Chain(Block):
    """Convolutions in turn, each followed by `activation`."""

    def __init__(self, convs: Sequence[Conv], activation: Function, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.convs = list(convs)
        self.activation = activation

    def build(self, input_shape: Shape) -> None:
        for conv in self.convs:
            conv.build(input_shape)
            input_shape = with_channels(conv.filters)

    def prepare(self, like: Tensor, training: bool = False) -> Function:
        convs = [conv.prepare(like, training) for conv in self.convs]

        def apply(x: Tensor) -> Tensor:
            for conv in convs:
                x = self.activation(conv(x))
            return x

        return apply


class DenseBlock(Block):
    """`x + 0.2 * conv_n`, where each convolution reads `x` and all the outputs before its own."""

    def __init__(self, growth: int, depth: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.growth = growth
        self.depth = depth

    def build(self, input_shape: Shape) -> None:
        width = input_shape[-1]
        widths = [self.growth] * (self.depth - 1) + [width]
        self.convs = [Conv(filters, dtype=self.dtype_policy) for filters in widths]
        for index, conv in enumerate(self.convs):
            conv.build(with_channels(width + index * self.growth))

    def prepare(self, like: Tensor, training: bool = False) -> Function:
        *inner, last = (conv.prepare(like, training) for conv in self.convs)

        def apply(x: Tensor) -> Tensor:
            seen = x
            for conv in inner:
                seen = ops.concatenate([seen, leaky_relu(conv(seen))], -1)
            return x + RESIDUAL_SCALE * last(seen)

        return apply


class RRDB(Block):
    """ESRGAN's residual-in-residual dense block: `x + 0.2 * B_n(...B_1(x))`."""

    def __init__(self, growth: int, blocks: int, depth: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.blocks = [DenseBlock(growth, depth, dtype=self.dtype_policy) for _ in range(blocks)]

    def build(self, input_shape: Shape) -> None:
        for block in self.blocks:
            block.build(input_shape)

    def prepare(self, like: Tensor, training: bool = False) -> Function:
        blocks = [block.prepare(like, training) for block in self.blocks]

        def apply(x: Tensor) -> Tensor:
            y = x
            for block in blocks:
                y = block(y)
            return x + RESIDUAL_SCALE * y

        return apply
