"""Space to depth and back."""

from typing import Any

from keras import ops

from vp_keras.layers.base import Layer, serializable
from vp_keras.typing import Count, Tensor


@serializable
class Patch(Layer):
    """Folds each p×p square into channels: `out[y, x, (dy·p + dx)·C + c]`.

    Args:
        size: The side `p`. It must divide H and W.

    Shapes:
        `(..., H, W, C)` to `(..., H/p, W/p, p²C)`.
    """

    def __init__(self, size: Count, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.size = size

    def call(self, x: Tensor) -> Tensor:
        *leading, height, width, channels = ops.shape(x)
        p = self.size
        if any(side is not None and side % p for side in x.shape[-3:-1]):
            raise ValueError(f"Patches of {p}×{p} do not divide frames of {height}×{width}.")
        x = ops.swapaxes(ops.reshape(x, (-1, p, width // p, p * channels)), 1, 2)
        return ops.reshape(x, (*leading, height // p, width // p, p * p * channels))


@serializable
class Unpatch(Layer):
    """The inverse of `patch`.

    Args:
        size: The side `p` of a patch.

    Shapes:
        `(..., H, W, p²C)` to `(..., pH, pW, C)`.
    """

    def __init__(self, size: Count, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.size = size

    def call(self, x: Tensor) -> Tensor:
        *leading, rows, columns, depth = ops.shape(x)
        p = self.size
        x = ops.swapaxes(ops.reshape(x, (-1, columns, p, depth // p)), 1, 2)
        return ops.reshape(x, (*leading, rows * p, columns * p, depth // (p * p)))
