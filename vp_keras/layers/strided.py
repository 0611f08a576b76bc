"""Convolutions of stride 2, and their transposes.

XLA's own gradients of both are very slow on a CPU, so there each is one matrix product.
In a graph, a transpose with few filters is several times faster as a convolution of stride 1.
"""

from typing import Any

import keras
from keras import ops

from vp_keras import backend
from vp_keras.layers.base import Layer
from vp_keras.typing import Shape, Tensor

FEW_FILTERS = 16  # Fewer leave most of a CPU's vector registers empty.


class Strided(Layer):
    """The weights of a convolution of stride 2. Its padding is TensorFlow's "same".

    Args:
        filters: Output channels.
        kernel_size: Side of the square kernel; at least 2.
        use_bias: Whether to add a bias.
        init_limit: Kernels start uniform within this of zero. Default: Glorot's.
    """

    def __init__(
        self,
        filters: int,
        kernel_size: int,
        use_bias: bool = False,
        init_limit: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.filters = filters
        self.kernel_size = kernel_size
        self.use_bias = use_bias
        self.init_limit = init_limit
        self.before = kernel_size // 2 - 1  # Padding above and left.
        self.reach = (kernel_size - 1) // 2  # Further 2×2 blocks under the kernel, along a side.

    def build(self, input_shape: Shape) -> None:
        size, limit = self.kernel_size, self.init_limit
        initializer = keras.initializers.RandomUniform(-limit, limit) if limit else "glorot_uniform"
        self.kernel = self.add_weight(
            shape=(size, size, input_shape[-1], self.filters),
            initializer=initializer,
            name="kernel",
        )
        if self.use_bias:
            self.bias = self.add_weight(shape=(self.filters,), initializer="zeros", name="bias")

    def call(self, x: Tensor) -> Tensor:
        convolve = self.as_product if backend.in_xla() else self.in_graph
        y = (convolve if backend.on_cpu() else self.directly)(x, ops.convert_to_tensor(self.kernel))
        return y + self.bias if self.use_bias else y

    def in_graph(self, x: Tensor, kernel: Tensor) -> Tensor:
        return self.directly(x, kernel)

    def directly(self, x: Tensor, kernel: Tensor) -> Tensor:
        raise NotImplementedError

    def as_product(self, x: Tensor, kernel: Tensor) -> Tensor:
        raise NotImplementedError


class Halving(Strided):
    """Maps `(B, 2h, 2w, C)` to `(B, h, w, filters)`."""

    def directly(self, x: Tensor, kernel: Tensor) -> Tensor:
        return ops.conv(x, kernel, 2, "same", "channels_last")

    def as_product(self, x: Tensor, kernel: Tensor) -> Tensor:
        size, reach, channels = self.kernel_size, self.reach, x.shape[-1]
        h, w = x.shape[1] // 2, x.shape[2] // 2
        margin = self.before, 2 * reach - self.before
        x = ops.pad(x, [(0, 0), margin, margin, (0, 0)])
        x = ops.reshape(x, (-1, h + reach, 2, w + reach, 2 * channels))
        x = ops.concatenate([x[:, :, :, j : j + w] for j in range(reach + 1)], axis=-1)
        rows = [x[:, i // 2 : i // 2 + h, i % 2, :, : size * channels] for i in range(size)]
        windows = ops.reshape(ops.concatenate(rows, axis=-1), (-1, size * size * channels))
        y = ops.matmul(windows, ops.reshape(kernel, (-1, self.filters)))
        return ops.reshape(y, (-1, h, w, self.filters))


class Doubling(Strided):
    """Maps `(B, h, w, C)` to `(B, 2h, 2w, filters)`: each pixel adds a kernel-sized patch."""

    def directly(self, x: Tensor, kernel: Tensor) -> Tensor:
        return ops.conv_transpose(x, ops.swapaxes(kernel, 2, 3), 2, "same", None, "channels_last")

    def in_graph(self, x: Tensor, kernel: Tensor) -> Tensor:
        """With few filters, one 3×3 convolution gives all four pixels of each 2×2 block."""
        size, filters, (_, h, w, channels) = self.kernel_size, self.filters, ops.shape(x)
        if filters >= FEW_FILTERS or size > 6:
            return self.directly(x, kernel)
        margin = 2 - self.before, 4 - size + self.before
        taps = ops.reshape(
            ops.pad(kernel, [margin, margin, (0, 0), (0, 0)]), (3, 2, 3, 2, channels, -1)
        )
        taps = ops.transpose(ops.flip(taps, (0, 2)), (0, 2, 4, 1, 3, 5))
        y = ops.conv(x, ops.reshape(taps, (3, 3, channels, -1)), 1, "same", "channels_last")
        y = ops.swapaxes(ops.reshape(y, (-1, w, 2, 2 * filters)), 1, 2)
        return ops.reshape(y, (-1, 2 * h, 2 * w, filters))

    def as_product(self, x: Tensor, kernel: Tensor) -> Tensor:
        size, reach, (_, h, w, channels) = self.kernel_size, self.reach, x.shape
        matrix = ops.reshape(ops.transpose(kernel, (2, 0, 1, 3)), (channels, -1))
        y = ops.matmul(ops.reshape(x, (-1, channels)), matrix)
        y = ops.reshape(y, (-1, h, w, size, size, self.filters))
        y = self._overlap_add(self._overlap_add(y, axis=1), axis=2)
        y = ops.reshape(ops.swapaxes(y, 2, 3), (-1, 2 * (h + reach), 2 * (w + reach), self.filters))
        return y[:, self.before : self.before + 2 * h, self.before : self.before + 2 * w]

    def _overlap_add(self, patches: Tensor, axis: int) -> Tensor:
        """Along `axis`, moves taps 2i and 2i + 1, which lie on `axis + 2`, i blocks on."""
        parts = []
        for i in range(self.reach + 1):
            taps = patches[(*(slice(None),) * (axis + 2), slice(2 * i, 2 * i + 2))]
            margins = {axis: (i, self.reach - i), axis + 2: (0, 2 - taps.shape[axis + 2])}
            parts.append(ops.pad(taps, [margins.get(each, (0, 0)) for each in range(6)]))
        return sum(parts[1:], parts[0])
