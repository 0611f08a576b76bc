"""Enlarging a tensor by repeating its entries."""

from keras import ops

from vp_keras.typing import Tensor


def extend_edge(x: Tensor, axis: int, size: Tensor) -> Tensor:
    """Repeats the last entry along `axis` until there are `size`."""
    now = ops.shape(x)[axis]
    if isinstance(size, int) and isinstance(now, int) and size == now:
        return x
    return ops.take(x, ops.minimum(ops.arange(size, dtype="int32"), now - 1), axis=axis)


def repeat_pixels(x: Tensor) -> Tensor:
    """Maps `(N, h, w, C)` to `(N, 2h, 2w, C)`."""
    _, height, width, channels = ops.shape(x)
    # Concatenations have a fast gradient, also under XLA. `repeat` and `resize` have not.
    x = ops.reshape(ops.concatenate([x, x], axis=-1), (-1, height, 2 * width * channels))
    return ops.reshape(ops.concatenate([x, x], axis=-1), (-1, 2 * height, 2 * width, channels))
