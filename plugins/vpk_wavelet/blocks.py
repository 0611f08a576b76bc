"""The convolutional blocks of the generator. None has a norm."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import keras
import numpy as np
from keras import ops

from vp_keras.layers import Convolution, Layer, Unpatch
from vp_keras.typing import Shape, Tensor

Function: TypeAlias = Callable[[Tensor], Tensor]

RESIDUAL_SCALE = 0.2
# Which of three taps carries x[q] to y[2q] and y[2q + 1], and x[q + 1] to the same two.
TAP_OF = np.array([[0, 1, 0], [1, 0, 0], [0, 0, 0], [0, 0, 1]], "float32")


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
    """The shared convolution, with a constant bias and by default Glorot's normal kernel."""

    def __init__(
        self,
        filters: int,
        kernel_size: int = 3,
        use_bias: bool = True,
        initial_bias: float = 0.0,
        initializer: str | Callable[..., Tensor] = "glorot_normal",
        **kwargs: Any,
    ) -> None:
        super().__init__(filters, kernel_size, use_bias=use_bias, **kwargs)
        self.initial_bias = initial_bias
        self.initializer = initializer

    def build(self, input_shape: Shape) -> None:
        shape = self.kernel_size, self.kernel_size, input_shape[-1], self.filters
        self.kernel = self.add_weight(shape=shape, initializer=self.initializer, name="kernel")
        if self.use_bias:
            constant = keras.initializers.Constant(self.initial_bias)
            self.bias = self.add_weight(shape=shape[-1:], initializer=constant, name="bias")

    def cast_weights(self) -> tuple[Tensor, Tensor]:
        return ops.cast(self.kernel, self.compute_dtype), ops.cast(self.bias, self.compute_dtype)


class UnpoolingConv(Conv):
    """Puts each value at the top left of a 2×2 block of zeros, then convolves.

    The zeros are never made. Along an axis, `y[2q] = k[1] x[q]` and
    `y[2q + 1] = k[0] x[q] + k[2] x[q + 1]`, so a 2×2 convolution of `x` gives each block at once.
    """

    def __init__(self, filters: int, **kwargs: Any) -> None:
        super().__init__(filters, **kwargs)
        self.unpatch = Unpatch(2, dtype=self.dtype_policy)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], *(side and 2 * side for side in input_shape[1:3]), self.filters)

    def prepare(self, like: Tensor, training: bool = False) -> Function:
        kernel, bias = self.cast_weights()
        choice = ops.convert_to_tensor(np.kron(TAP_OF, TAP_OF), self.compute_dtype)
        kernel = ops.matmul(choice, ops.reshape(kernel, (9, -1)))
        kernel = ops.reshape(kernel, (2, 2, 2, 2, -1, self.filters))
        # (tap down, tap across, C_in, row in the block, column in the block, filters)
        kernel = ops.reshape(
            ops.transpose(kernel, (0, 2, 4, 1, 3, 5)), (2, 2, -1, 4 * self.filters)
        )
        bias = ops.tile(bias, [4])
        return lambda x: self.unpatch(ops.conv(x, kernel, 1, "same", "channels_last") + bias)

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        return self.prepare(x, training)(x)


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
    """`x + 0.2 * conv_n`, where each convolution reads `x` and all the outputs before its own.

    The kernels are held by what they read: `readers[i]` gives input i's share of every convolution
    that reads it. Nothing is then concatenated, and training keeps each input once, not n times.
    """

    def __init__(self, growth: int, depth: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.growth = growth
        self.depth = depth

    def build(self, input_shape: Shape) -> None:
        width, inner = input_shape[-1], [self.growth] * (self.depth - 1)
        convs = [(3, 3, width + i * self.growth, n) for i, n in enumerate([*inner, width])]
        self.readers = []
        for index, channels in enumerate([width, *inner]):
            reader = Conv(
                sum(shape[-1] for shape in convs[index:]),
                use_bias=index == 0,
                initializer=functools.partial(_shares_of_glorot, convs[index:]),
                dtype=self.dtype_policy,
            )
            reader.build(with_channels(channels))
            self.readers.append(reader)

    def prepare(self, like: Tensor, training: bool = False) -> Function:
        first, *rest = (reader.prepare(like, training) for reader in self.readers)

        def apply(x: Tensor) -> Tensor:
            sums = first(x)
            for reader in rest:
                finished, sums = ops.split(sums, [self.growth], -1)
                sums = sums + reader(leaky_relu(finished))
            return x + RESIDUAL_SCALE * sums

        return apply


def _shares_of_glorot(kernels: list[Shape], shape: Shape, dtype: str | None = None) -> Tensor:
    """Initialises `shape` with some input channels of each of `kernels`, side by side."""
    whole = (keras.initializers.GlorotNormal()(kernel, dtype) for kernel in kernels)
    return ops.concatenate([kernel[:, :, : shape[2]] for kernel in whole], -1)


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
