"""SAVP's convolutions, each rewritten as one of stride 1 on the coarser of its two grids.

Pooling, striding and bilinear enlargement are linear, so they fold into the kernel once per clip.
What remains is a 3×3 convolution that Winograd's algorithm can run.
"""

import functools
from collections.abc import Callable
from typing import Any, Literal

import keras
import numpy as np
from keras import ops

from vp_keras.layers import Layer, prepare_convolution
from vp_keras.typing import Shape, Tensor

Resampling = Literal["same", "pool", "stride", "enlarge"]
INIT_SCALE = 0.02


def initializer(scale: float = INIT_SCALE) -> keras.initializers.Initializer:
    return keras.initializers.TruncatedNormal(stddev=scale)


def dense(
    units: int, inputs: int, dtype: Any, init_scale: float = INIT_SCALE
) -> keras.layers.Dense:
    layer = keras.layers.Dense(units, kernel_initializer=initializer(init_scale), dtype=dtype)
    layer.build((None, inputs))
    return layer


def to_depth(x: Tensor) -> Tensor:
    """Folds 2×2 squares into channels: `(B, 2h, 2w, C)` to `(B, h, w, 4C)`."""
    clips, height, width, channels = ops.shape(x)
    x = ops.reshape(x, (clips, height // 2, 2, width // 2, 2 * channels))
    return ops.reshape(ops.swapaxes(x, 2, 3), (clips, height // 2, width // 2, 4 * channels))


def to_space(x: Tensor) -> Tensor:
    """The inverse of `to_depth`."""
    clips, height, width, channels = ops.shape(x)
    x = ops.reshape(x, (clips, height, width, 2, channels // 2))
    return ops.reshape(ops.swapaxes(x, 2, 3), (clips, 2 * height, 2 * width, channels // 4))


def folded(kernel: Tensor, resampling: Resampling) -> Tensor:
    """Maps `(k, k, C, F)` to `(3, 3, 4, C, F)`: the taps for each place in a 2×2 square."""
    size, _, inputs, filters = kernel.shape
    matrix = ops.cast(_folding(size, resampling), kernel.dtype)
    taps = ops.matmul(matrix, ops.reshape(kernel, (size * size, -1)))
    return ops.reshape(taps, (3, 3, 4, inputs, filters))


@functools.cache
def _folding(size: int, resampling: Resampling) -> np.ndarray:
    cell, place, tap = np.ix_(np.arange(-1, 2), np.arange(2), np.arange(size) - (size - 1) // 2)
    beyond = 2 * cell + place - tap
    if resampling == "stride":
        share = 1.0 * (beyond == 0)
    elif resampling == "pool":
        share = 0.5 * np.isin(beyond, (0, 1))
    else:  # A fine pixel's centre lies a quarter of a cell from its own cell's.
        share = np.maximum(0, 1 - np.abs((place + tap) / 2 - 0.25 - cell))
    return np.einsum("api,bqj->abpqij", share, share).reshape(36, -1).astype("float32")


class Conditioned(Layer):
    """A zero-padded convolution of `[x, condition]`, with the condition tiled over the frame.

    Args:
        filters: Output channels.
        kernel_size: 3 or 5; 4 for `stride`; 3 for `enlarge`.
        resampling: `pool` averages 2×2 outputs. `stride` keeps every second one, after padding by
            1. `enlarge` first doubles the zero-padded input bilinearly.
        condition_size: Entries of the condition.
        use_bias: Whether to add a bias.
        init_scale: Of the truncated normal distribution that the kernel starts from.
    """

    def __init__(
        self,
        filters: int,
        kernel_size: int = 3,
        resampling: Resampling = "same",
        condition_size: int = 0,
        use_bias: bool = True,
        init_scale: float = INIT_SCALE,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.filters, self.kernel_size, self.resampling = filters, kernel_size, resampling
        self.condition_size, self.use_bias, self.init_scale = condition_size, use_bias, init_scale

    def build(self, input_shape: Shape) -> None:
        size, self.channels = self.kernel_size, input_shape[-1]
        shape = size, size, self.channels + self.condition_size, self.filters
        start = initializer(self.init_scale)
        self.kernel = self.add_weight(shape=shape, initializer=start, name="kernel")
        if self.use_bias:
            self.bias = self.add_weight(shape=(self.filters,), initializer="zeros", name="bias")

    def prepare(self, like: Tensor, training: bool = False) -> Callable[..., Tensor]:
        """Returns `(x, condition) -> y`, for inputs with `like`'s B, H and W."""
        halves = self.resampling in ("pool", "stride")
        coarse = like[:, ::2, ::2] if halves else like
        kernel = ops.cast(self.kernel, self.compute_dtype)
        convolve = prepare_convolution(
            self._coarse(kernel[:, :, : self.channels]), coarse, training
        )
        if self.condition_size:
            spread = _of_tiled(self._coarse(kernel[:, :, self.channels :], tiled=True), coarse)

        def apply(x: Tensor, condition: Tensor | None = None) -> Tensor:
            y = convolve(to_depth(x) if halves else x)
            if self.condition_size:
                y = y + spread(condition)
            if self.resampling == "enlarge":
                y = to_space(y)
            return y + ops.cast(self.bias, self.compute_dtype) if self.use_bias else y

        return apply

    def _coarse(self, kernel: Tensor, tiled: bool = False) -> Tensor:
        if self.resampling == "same":
            return kernel
        taps = folded(kernel, self.resampling)
        if self.resampling == "enlarge":
            return ops.reshape(ops.swapaxes(taps, 2, 3), (3, 3, -1, 4 * self.filters))
        return ops.sum(taps, axis=2) if tiled else ops.reshape(taps, (3, 3, -1, self.filters))


def _of_tiled(kernel: Tensor, like: Tensor) -> Callable[[Tensor], Tensor]:
    """Convolves vectors `(B, V)` as if tiled: a pixel gets the taps that fall inside the frame.

    The result varies along the border, which is all of it that instance norm lets through.
    """
    size, _, entries, filters = kernel.shape
    clips, height, width, _ = ops.shape(like)
    matrix = ops.reshape(ops.transpose(kernel, (2, 1, 0, 3)), (entries, -1))

    def inside(side: Tensor) -> Tensor:
        read = ops.arange(side, dtype="int32")[:, None] + (ops.arange(size) - size // 2)
        return ops.cast((read >= 0) & (read < side), kernel.dtype)  # (side, k)

    rows, columns = inside(height), inside(width)

    def spread(condition: Tensor) -> Tensor:
        taps = ops.reshape(ops.matmul(condition, matrix), (clips, size, size, filters))
        strips = ops.einsum("wj,bjif->ibwf", columns, taps)
        y = ops.matmul(rows, ops.reshape(strips, (size, -1)))
        return ops.swapaxes(ops.reshape(y, (height, clips, width, filters)), 0, 1)

    return spread
