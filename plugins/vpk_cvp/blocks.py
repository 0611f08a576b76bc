"""The convolutions that the encoders and decoders are made of."""

import itertools
from collections.abc import Sequence
from typing import Any, Literal

import keras
from keras import ops

from vp_keras.layers import BatchNorm, Convolution, FrameNorm, Layer, leaky_relu, repeat_pixels
from vp_keras.typing import Shape, Tensor

Norm = Literal["batch", "group", "none"]
Size = tuple[int, int]


def images(channels: int) -> Shape:
    return None, None, None, channels


class Block(Layer):
    """A 3×3 convolution, a norm and a leaky ReLU. The group norm has one group."""

    def __init__(
        self, filters: int, norm: Norm = "none", stride: int = 1, slope: float = 0.2, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.filters, self.slope = filters, slope
        options = {"use_bias": norm != "batch", "dtype": self.dtype_policy}
        if stride == 1:
            self.convolution = Convolution(filters, 3, **options)
        else:
            self.convolution = keras.layers.Conv2D(filters, 3, stride, "same", **options)
        norms = {"batch": BatchNorm, "group": FrameNorm}
        self.norm = norms[norm](dtype=self.dtype_policy) if norm in norms else None

    def build(self, input_shape: Shape) -> None:
        self.convolution.build(input_shape)
        if self.norm is not None:
            self.norm.build(images(self.filters))

    def call(self, x: Tensor, training: bool = False, counted: Tensor | None = None) -> Tensor:
        x = self.convolution(x, training=training)
        if isinstance(self.norm, BatchNorm):
            x = self.norm(x, training=training, counted=counted)
        elif self.norm is not None:
            x = self.norm(x)
        else:
            return leaky_relu(x, self.slope)
        return ops.leaky_relu(x, self.slope)


class Ladder(Layer):
    """Blocks, each of which works at twice the size of the one before.

    Args:
        widths: Each block's filters.
        skip_widths: Channels of the features that join the second block, the third, and so on.
    """

    def __init__(
        self, widths: Sequence[int], norm: Norm, skip_widths: Sequence[int] = (), **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.skip_widths = tuple(skip_widths)
        self.blocks = [Block(width, norm, dtype=self.dtype_policy) for width in widths]

    def build(self, input_shape: Shape) -> None:
        channels, joining = input_shape[-1], itertools.chain([0], self.skip_widths)
        for block in self.blocks:
            block.build(images(channels + next(joining, 0)))
            channels = block.filters

    def call(
        self,
        x: Tensor,
        size: Size,
        skips: Sequence[Tensor] = (),
        training: bool = False,
        counted: Tensor | None = None,
    ) -> Tensor:
        """Returns the last block's output, which has `size`."""
        for level, block in enumerate(self.blocks):
            if level:
                x = doubled(x, halved(size, len(self.blocks) - 1 - level))
            if 0 < level <= len(skips):
                x = ops.concatenate([x, skips[level - 1]], axis=-1)
            x = block(x, training=training, counted=counted)
        return x


class Head(Layer):
    """Turns features into colours: a block of 8 without a norm, then a 1×1 convolution."""

    def __init__(self, channels: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.block = Block(8, dtype=self.dtype_policy)
        self.colours = Convolution(channels, 1, use_bias=True, dtype=self.dtype_policy)

    def build(self, input_shape: Shape) -> None:
        self.block.build(input_shape)
        self.colours.build(images(self.block.filters))

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        return self.colours(self.block(x, training=training))


def halved(size: Size, times: int) -> Size:
    """Rounds up, as strided convolutions do."""
    return -(-size[0] >> times), -(-size[1] >> times)


def doubled(x: Tensor, size: Size) -> Tensor:
    """Repeats each pixel 2×2 times, less the last row or column where `size` is odd."""
    x = repeat_pixels(x)
    return x if tuple(x.shape[1:3]) == tuple(size) else x[:, : size[0], : size[1]]


def merged(x: Tensor, kept: int = 3) -> Tensor:
    """Makes one axis of all but the last `kept`."""
    return ops.reshape(x, (-1, *x.shape[len(x.shape) - kept :]))


def unmerged(x: Tensor, leading: Shape) -> Tensor:
    return ops.reshape(x, (*leading, *x.shape[1:]))
