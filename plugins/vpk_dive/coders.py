"""The DCGAN encoder of frames and glimpses, and the decoder of glimpses."""

import math
from typing import Any

import keras
from keras import ops

from vp_keras.layers import BatchNorm, Doubling, Halving, Layer
from vp_keras.typing import Shape, Tensor
from vpk_dive.vectors import INIT_DEVIATION

SMALLEST_SIDE = 4
STRIDED: dict[str, Any] = {"kernel_size": 4, "init_limit": INIT_DEVIATION * math.sqrt(3)}


def map_shapes(image_shape: Shape, filters: int) -> list[Shape]:
    """The `(h, w, C)` of an image, and of each map that halving it gives."""
    shapes, (height, width, _) = [tuple(image_shape)], image_shape
    while height % 2 == width % 2 == 0 and min(height, width) >= 2 * SMALLEST_SIDE:
        height, width = height // 2, width // 2
        shapes.append((height, width, filters * 2 ** (len(shapes) - 1)))
    return shapes


class Coder(Layer):
    """Passes between images and codes, with any leading axes.

    Its methods take the `share` of `BatchNorm.apply`: None outside training.

    Args:
        filters: Channels of the finest map. They double at each halving.
        features: Length of a code.
    """

    def __init__(self, filters: int, features: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.filters = filters
        self.features = features

    def _norm(self, shape: Shape) -> BatchNorm:
        norm = BatchNorm(dtype=self.dtype_policy)
        norm.build(shape)
        return norm

    def _projection(self, inputs: int, outputs: int) -> keras.layers.Dense:
        """The paper's convolution over the whole of the coarsest map."""
        initializer = keras.initializers.RandomNormal(stddev=INIT_DEVIATION)
        layer = keras.layers.Dense(
            outputs, use_bias=False, kernel_initializer=initializer, dtype=self.dtype_policy
        )
        layer.build((None, inputs))
        return layer


class Encoder(Coder):
    def build(self, image_shape: Shape) -> None:
        self.shapes = shapes = map_shapes(image_shape, self.filters)
        self.halvings = [Halving(c, **STRIDED, dtype=self.dtype_policy) for *_, c in shapes[1:]]
        for halving, shape in zip(self.halvings, shapes, strict=False):
            halving.build(shape)
        self.norms = [self._norm(shape) for shape in shapes[2:]]
        self.projection = self._projection(math.prod(shapes[-1]), self.features)

    def encode(self, images: Tensor, share: Tensor | None) -> Tensor:
        """Maps `(..., H, W, C)` to float32 `(..., features)`."""
        x = ops.reshape(images, (-1, *self.shapes[0]))
        for halving, norm in zip(self.halvings, (None, *self.norms), strict=True):
            x = halving(x)
            x = ops.leaky_relu(x if norm is None else norm.apply(x, share), 0.2)
        codes = self.projection(ops.reshape(x, (-1, math.prod(self.shapes[-1]))))
        return ops.reshape(ops.cast(codes, "float32"), (*ops.shape(images)[:-3], self.features))


class Decoder(Coder):
    """A coder whose untrained images have one `brightness`, by a fixed shift of their logits."""

    def __init__(self, filters: int, features: int, brightness: float, **kwargs: Any) -> None:
        super().__init__(filters, features, **kwargs)
        self.shift = math.log(brightness / (1 - brightness))

    def build(self, image_shape: Shape) -> None:
        self.shapes = shapes = map_shapes(image_shape, self.filters)[::-1]
        self.projection = self._projection(self.features, math.prod(shapes[0]))
        self.norms = [self._norm(shape) for shape in shapes[:-1]]
        self.doublings = [Doubling(c, **STRIDED, dtype=self.dtype_policy) for *_, c in shapes[1:]]
        for doubling, shape in zip(self.doublings, shapes, strict=False):
            doubling.build(shape)

    def decode(self, codes: Tensor, share: Tensor | None) -> Tensor:
        """Maps `(..., features)` to float32 `(..., H, W, C)` on [0, 1]."""
        x = self.projection(ops.reshape(codes, (-1, self.features)))
        x = ops.reshape(x, (-1, *self.shapes[0]))
        for norm, doubling in zip(self.norms, self.doublings, strict=True):
            x = doubling(ops.relu(norm.apply(x, share)))
        images = ops.sigmoid(ops.cast(x, "float32") + self.shift)
        return ops.reshape(images, (*ops.shape(codes)[:-1], *self.shapes[-1]))
