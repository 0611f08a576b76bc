"""A stride-1 convolution that picks its algorithm by device and shape."""

import contextlib
import contextvars
import math
from collections.abc import Callable, Iterator
from typing import Any, Literal

import keras
from keras import ops

from vp_keras import backend
from vp_keras.errors import OptionError
from vp_keras.layers import winograd
from vp_keras.layers.base import Layer, serializable
from vp_keras.layers.norm import FrameNorm, Norm
from vp_keras.typing import Count, Shape, Tensor

Algorithm = Literal["direct", "winograd"]

# Outside XLA nothing fuses the transforms, and they pay only from this many channels in and out.
WIDE = 64
# Up to these channels in and out, a direct forecast is about as fast, and rounds much less.
NARROW = 24, 64
FEW_PRODUCTS = 2**26  # So is one of fewer multiplications than this.
# On fewer pixels, a kernel that is used once takes longer to transform than that saves.
FEW_PIXELS = 768
# A kernel used once meets a whole batch, whose tiles leave the cache. It then needs this many.
WIDE_ONCE = 128

_forced: contextvars.ContextVar[Algorithm | None] = contextvars.ContextVar("forced", default=None)
_differentiated = contextvars.ContextVar("differentiated", default=False)


@contextlib.contextmanager
def forced_algorithm(algorithm: Algorithm) -> Iterator[None]:
    """For tests and benchmarks: convolutions traced in the block use `algorithm` if they can."""
    token = _forced.set(algorithm)
    try:
        yield
    finally:
        _forced.reset(token)


@contextlib.contextmanager
def differentiated() -> Iterator[None]:
    """Convolutions traced in the block take a form with fast gradients, `training` or not."""
    token = _differentiated.set(True)
    try:
        yield
    finally:
        _differentiated.reset(token)


def suits_winograd(kernel_size: int, dtype: str) -> bool:
    possible = kernel_size in winograd.KERNEL_SIZES and dtype == "float32"
    return possible and (_forced.get() == "winograd" if _forced.get() else backend.on_cpu())


def prepare(
    kernel: Tensor, like: Tensor, training: bool, once: bool = False
) -> Callable[[Tensor], Tensor]:
    """Returns the zero-padded correlation with `kernel`, for inputs with `like`'s B, H and W.

    Args:
        once: Says that it will be called once, not at every step of a loop.
    """
    size, _, inputs, outputs = kernel.shape
    if size == 1:
        matrix = kernel[0, 0]
        return lambda x: ops.reshape(
            ops.matmul(ops.reshape(x, (-1, inputs)), matrix), (*ops.shape(x)[:-1], outputs)
        )
    training = training or _differentiated.get()
    grid = tuple(like.shape[:3])
    pixels = math.inf if None in grid else math.prod(grid)
    if backend.in_xla():
        narrow = inputs <= NARROW[0] and outputs <= NARROW[1]
        pays = training or not (narrow or pixels * size**2 * inputs * outputs < FEW_PRODUCTS)
    elif once:
        pays = min(inputs, outputs) >= WIDE_ONCE and pixels >= FEW_PIXELS
    else:
        pays = min(inputs, outputs) >= WIDE
    dtype = keras.backend.standardize_dtype(kernel.dtype)
    if (pays or _forced.get()) and suits_winograd(size, dtype):
        return winograd.prepare(kernel, like, training)
    return lambda x: ops.conv(x, kernel, padding="same", data_format="channels_last")


@serializable
class Convolution(Layer):
    """A stride-1, zero-padded convolution, then an optional bias and norm.

    On a CPU, float32 3×3 and 5×5 kernels run by Winograd's algorithm where that is faster. The
    weight is an ordinary `(k, k, C_in, filters)` kernel either way.

    Args:
        filters: Output channels.
        kernel_size: Side of the square kernel; odd.
        norm: `none`, or a `frame_norm` with a scale per `channel` or per pixel too (`full`).
        use_bias: Whether to add a bias before the norm.
        init_limit: Kernels start uniform within this of zero. Default: 1/sqrt(fan-in).

    Shapes:
        `(B, H, W, C_in)` to `(B, H, W, filters)`.
    """

    def __init__(
        self,
        filters: Count,
        kernel_size: Count = 5,
        norm: Norm = "none",
        use_bias: bool = False,
        init_limit: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if kernel_size % 2 == 0:
            raise OptionError("kernel_size", f"It must be odd, not {kernel_size}.")
        self.filters = filters
        self.kernel_size = kernel_size
        self.use_bias = use_bias
        self.init_limit = init_limit
        self.norm = None if norm == "none" else FrameNorm(norm == "full", dtype=self.dtype_policy)

    def build(self, input_shape: Shape) -> None:
        size, channels = self.kernel_size, input_shape[-1]
        limit = (size * size * channels) ** -0.5 if self.init_limit is None else self.init_limit
        initializer = keras.initializers.RandomUniform(-limit, limit) if limit else "zeros"
        self.kernel = self.add_weight(
            shape=(size, size, channels, self.filters), initializer=initializer, name="kernel"
        )
        if self.use_bias:
            self.bias = self.add_weight(shape=(self.filters,), initializer="zeros", name="bias")
        if self.norm is not None:
            self.norm.build(self.compute_output_shape(input_shape))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:-1], self.filters)

    def prepare(self, like: Tensor, training: bool = False) -> Callable[[Tensor], Tensor]:
        """Does the work on the kernel once, for many inputs with `like`'s B, H and W."""
        convolve = prepare(ops.cast(self.kernel, self.compute_dtype), like, training)
        return lambda x: self._finished(convolve(x))

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        kernel = ops.cast(self.kernel, self.compute_dtype)
        return self._finished(prepare(kernel, x, training, once=True)(x))

    def _finished(self, y: Tensor) -> Tensor:
        if self.use_bias:
            y = y + ops.cast(self.bias, self.compute_dtype)
        return y if self.norm is None else self.norm(y)
