"""A spatial transformer (Jaderberg et al., 2015) for boxes that are aligned with the axes.

Such a warp is separable, so it is one matrix product for the rows and one for the columns. Unlike
a gather, that is fast under XLA in both directions.

A box is a centre `(x, y)` and a half-size `(x, y)`, as fractions of the frame, with y down. Pixel
`j` of `n` lies at `(j + 1/2) / n`. Sampling is bilinear and reads zeros outside the source. The
leading axes of images and boxes broadcast, so frames `(B, 1, H, W, C)` serve boxes `(B, N, 2)`.
"""

from keras import ops

from vp_keras import backend
from vp_keras.typing import Tensor


def crop_boxes(
    frames: Tensor, centres: Tensor, half_sizes: Tensor | float, size: tuple[int, int]
) -> Tensor:
    """Returns what lies in each box, `(..., h, w, C)`.

    Args:
        frames: `(..., H, W, C)`.
        centres: `(..., 2)`.
        half_sizes: Broadcasts against `centres`.
        size: The crops' `(h, w)`.
    """
    corners, sides = _corners_and_sides(centres, half_sizes)
    rows, columns = _weights(corners, sides, frames, size)
    return _mix_columns(columns, _mix_rows(rows, frames))


def paste_boxes(
    patches: Tensor, centres: Tensor, half_sizes: Tensor | float, size: tuple[int, int]
) -> Tensor:
    """Returns each patch stretched over its box on an empty frame, `(..., H, W, C)`.

    Args:
        patches: `(..., h, w, C)`.
        centres: `(..., 2)`.
        half_sizes: Positive; broadcasts against `centres`.
        size: The frame's `(H, W)`.
    """
    corners, sides = _corners_and_sides(centres, half_sizes)
    # Pasting is cropping from the patch the box in which the patch sees the frame.
    rows, columns = _weights(-corners / sides, 1 / sides, patches, size)
    return _mix_rows(rows, _mix_columns(columns, patches))


def _corners_and_sides(centres: Tensor, half_sizes: Tensor | float) -> tuple[Tensor, Tensor]:
    # Half precision cannot place a box to within a pixel of a large frame.
    centres = ops.cast(centres, "float32")
    half_sizes = ops.cast(half_sizes, "float32") + ops.zeros_like(centres)
    return centres - half_sizes, 2 * half_sizes


def _weights(
    corners: Tensor, sides: Tensor, source: Tensor, size: tuple[int, int]
) -> tuple[Tensor, Tensor]:
    """Returns the matrices that read a box of `source` at `size`: for rows, and for columns."""
    height, width = ops.shape(source)[-3:-1]
    rows = _interpolation(corners[..., 1:], sides[..., 1:], height, size[0])
    columns = _interpolation(corners[..., :1], sides[..., :1], width, size[1])
    return ops.cast(rows, source.dtype), ops.cast(columns, source.dtype)


def _interpolation(start: Tensor, length: Tensor, pixels: int, samples: int) -> Tensor:
    """Returns `(..., samples, pixels)`, for intervals whose `start` and `length` are `(..., 1)`."""
    along = (ops.cast(ops.arange(samples), "float32") + 0.5) / ops.cast(samples, "float32")
    position = ((start + length * along) * ops.cast(pixels, "float32") - 0.5)[..., None]
    # max(0, 1 - |distance|) is the same matrix, but has no gradient where a box lies on the grid.
    before = ops.stop_gradient(ops.floor(position))
    return _tents(ops.cast(ops.arange(pixels), "float32") - before, position - before)


@backend.fused
def _tents(offset: Tensor, beyond: Tensor) -> Tensor:
    left, right = (ops.cast(ops.equal(offset, step), "float32") for step in (0.0, 1.0))
    return left + beyond * (right - left)


def _mix_rows(weights: Tensor, images: Tensor) -> Tensor:
    *leading, height, width, channels = ops.shape(images)
    mixed = ops.matmul(weights, ops.reshape(images, (*leading, height, width * channels)))
    return ops.reshape(mixed, (*ops.shape(mixed)[:-1], width, channels))


def _mix_columns(weights: Tensor, images: Tensor) -> Tensor:
    return ops.swapaxes(_mix_rows(weights, ops.swapaxes(images, -3, -2)), -3, -2)
