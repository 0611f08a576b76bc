"""Reading fields between their pixels, and moving them between grids.

Fields are float32 `(B, T, H, W, C)`. Any size but C may be unknown until run time.
"""

from keras import ops

from vp_keras.typing import Tensor


def pixels(like: Tensor) -> Tensor:
    """Returns each pixel's row and column, `(H, W, 2)`."""
    rows, columns = (ops.cast(ops.arange(side), "float32") for side in ops.shape(like)[2:4])
    rows, columns = rows[:, None], columns[None]
    return ops.stack([rows + 0 * columns, columns + 0 * rows], axis=-1)


def sample(fields: Tensor, points: Tensor) -> Tensor:
    """Interpolates bilinearly at `points`, `(B, T, H, W, 2)`. Edge values continue outwards.

    `fields` has one frame for each of the T, or one for all.
    """
    clips, length, height, width, channels = ops.shape(fields)
    table = ops.reshape(fields, (-1, channels))
    first = ops.reshape(ops.arange(clips * length, dtype="int32"), (clips, length, 1, 1)) * height
    top, bottom, down = _neighbours(points[..., 0], height)
    left, right, across = _neighbours(points[..., 1], width)

    def along(row: Tensor) -> Tensor:
        a, b = (ops.take(table, (first + row) * width + side, axis=0) for side in (left, right))
        return a + (b - a) * across

    upper = along(top)
    return upper + (along(bottom) - upper) * down


def _neighbours(position: Tensor, side: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    position = ops.clip(position, 0.0, ops.cast(side - 1, "float32"))
    # Clipped again as an integer, so that a NaN cannot index outside the field.
    before = ops.clip(ops.cast(position, "int32"), 0, side - 1)
    share = position - ops.cast(before, "float32")
    return before, ops.minimum(before + 1, side - 1), share[..., None]


def sample_valid(fields: Tensor, valid: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    """Interpolates among the valid pixels only. Also returns the share of each read they cover."""
    values, cover = ops.split(sample(ops.concatenate([fields * valid, valid], -1), points), 2, -1)
    last = ops.cast(ops.stack([side - 1 for side in ops.shape(fields)[2:4]]), "float32")
    inside = ops.clip(1 - ops.maximum(-points, points - last), 0.0, 1.0)
    inside = ops.minimum(inside[..., :1], inside[..., 1:])
    return values / ops.maximum(cover, 1e-6), cover * inside


def regrid(fields: Tensor, size: tuple[Tensor, ...], old: int, new: int, sigma: float) -> Tensor:
    """Averages under a Gaussian, from a grid of cells `old` pixels wide to one of `new`.

    Args:
        size: The frame's height and width in pixels.
        sigma: In pixels.
    """
    rows, columns = (_gaussian(side, old, new, sigma) for side in size)
    planes = ops.transpose(fields, (0, 1, 4, 2, 3))
    planes = ops.einsum("btchw,xw->btchx", planes, columns)
    return ops.einsum("btchx,yh->btyxc", planes, rows)


def _gaussian(side: Tensor, old: int, new: int, sigma: float) -> Tensor:
    """Returns the `(new cells, old cells)` matrix, whose rows sum to 1."""

    def centres(cell: int) -> Tensor:
        return (ops.cast(ops.arange((side + cell - 1) // cell), "float32") + 0.5) * cell

    weights = ops.exp(-0.5 * ops.square((centres(new)[:, None] - centres(old)) / sigma))
    return weights / ops.sum(weights, axis=-1, keepdims=True)
