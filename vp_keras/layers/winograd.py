"""Winograd's F(4×4, r×r) convolution (Lavin and Gray, 2016), as matrix products.

A 4×4 output tile costs n² = (r + 3)² multiplications per channel pair in place of 16 r²:
6.25 times fewer for r = 5, and 4 times fewer for r = 3.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from keras import ops

from vp_keras.typing import Tensor

KERNEL_SIZES = (3, 5)
TILE = 4
# With this few tiles the product is bound by reading the kernel, and is a third faster with the
# kernel as its left operand.
FEW_TILES = 32


class Transforms(NamedTuple):
    """The two-dimensional transforms, each acting on a flattened square."""

    kernel: np.ndarray  # G ⊗ G, (n², r²)
    input: np.ndarray  # Bᵀ ⊗ Bᵀ, (n², n²)
    output: np.ndarray  # Aᵀ ⊗ Aᵀ, (16, n²)


@functools.cache
def transforms(size: int) -> Transforms:
    n = size + TILE - 1
    points = np.array([0, 1, -1, 2, -2, 0.5, -0.5][: n - 1])

    def vandermonde(columns: int) -> np.ndarray:
        at_infinity = np.eye(columns)[-1]
        return np.vstack([points[:, None] ** np.arange(columns), at_infinity])

    one_axis = vandermonde(size), np.linalg.inv(vandermonde(n)).T, vandermonde(TILE).T
    return Transforms(*(np.kron(m, m).astype("float32") for m in one_axis))


def prepare(kernel: Tensor, like: Tensor, training: bool) -> Callable[[Tensor], Tensor]:
    """Transforms a kernel `(r, r, C_in, C_out)` once, for many inputs shaped as `like`.

    Returns:
        The stride-1, zero-padded correlation `(B, H, W, C_in) -> (B, H, W, C_out)`.
    """
    grid = _Grid(like, kernel.shape[0])
    matrices = transforms(grid.size)
    kernel_first = not training and isinstance(grid.tiles, int) and grid.tiles <= FEW_TILES
    if kernel_first:
        kernel = ops.swapaxes(kernel, 2, 3)
    transformed = _apply(matrices.kernel, ops.reshape(kernel, (-1, *kernel.shape[2:])))

    def convolve(x: Tensor, transformed: Tensor) -> Tensor:
        tiles = _apply(matrices.input, grid.cut(x))  # (n², tiles, C_in)
        if kernel_first:
            y = _apply(matrices.output, ops.einsum("poi,pti->pot", transformed, tiles))
            return grid.assemble(ops.swapaxes(y, 1, 2))
        return grid.assemble(_apply(matrices.output, ops.matmul(tiles, transformed)))

    @ops.custom_gradient
    def convolve_and_recompute(x: Tensor, transformed: Tensor) -> tuple[Tensor, Callable]:
        """Keeps `x` for the backward pass, not its transform, which is four times larger."""

        def gradients(upstream: Tensor) -> tuple[Tensor, Tensor]:
            dy = _apply(matrices.output.T, grid.disassemble(upstream))  # (n², tiles, C_out)
            tiles = _apply(matrices.input, grid.cut(x))
            dtiles = ops.einsum("pto,pio->pti", dy, transformed)
            dx = grid.overlap_add(_apply(matrices.input.T, dtiles))
            return dx, ops.einsum("pti,pto->pio", tiles, dy)

        return convolve(x, transformed), gradients

    run = convolve_and_recompute if training else convolve
    return lambda x: run(x, transformed)


def _apply(matrix: np.ndarray, x: Tensor) -> Tensor:
    """Multiplies the first of three axes by `matrix`."""
    _, rows, columns = ops.shape(x)
    y = ops.matmul(ops.convert_to_tensor(matrix), ops.reshape(x, (matrix.shape[1], -1)))
    return ops.reshape(y, (matrix.shape[0], rows, columns))


class _Grid:
    """Moves between frames `(B, H, W, C)` and tiles `(positions in a tile, tiles, C)`."""

    def __init__(self, like: Tensor, size: int) -> None:
        self.size = size
        self.batch, self.height, self.width, _ = ops.shape(like)
        self.rows = (self.height + TILE - 1) // TILE
        self.columns = (self.width + TILE - 1) // TILE
        self.tiles = self.batch * self.rows * self.columns

    def cut(self, x: Tensor) -> Tensor:
        """Returns the overlapping n×n input tiles: each is a block and the start of the next.

        Slices are used because XLA runs a gather here ten times more slowly.
        """
        halo = self.size - 1
        x = self._blocks(x, before=halo // 2, extra=1)
        x = ops.concatenate([x[:, :, :, :, :-1], x[:, :halo, :, :, 1:]], axis=1)
        x = ops.concatenate([x[:, :, :, :-1], x[:halo, :, :, 1:]], axis=0)
        return ops.reshape(x, ((TILE + halo) ** 2, self.tiles, x.shape[-1]))

    def overlap_add(self, tiles: Tensor) -> Tensor:
        """The transpose of `cut`."""
        halo, n = self.size - 1, self.size + TILE - 1
        x = ops.reshape(tiles, (n, n, self.batch, self.rows, self.columns, tiles.shape[-1]))
        rest, last, first = (0, TILE - halo), (0, 1), (1, 0)
        x = _pad(x[:TILE], {3: last}) + _pad(x[TILE:], {0: rest, 3: first})
        x = _pad(x[:, :TILE], {4: last}) + _pad(x[:, TILE:], {1: rest, 4: first})
        return self._frames(x, before=halo // 2, extra=1)

    def assemble(self, tiles: Tensor) -> Tensor:
        """Lays 4×4 output tiles side by side."""
        shape = TILE, TILE, self.batch, self.rows, self.columns, tiles.shape[-1]
        return self._frames(ops.reshape(tiles, shape), before=0, extra=0)

    def disassemble(self, x: Tensor) -> Tensor:
        """The transpose of `assemble`."""
        return ops.reshape(self._blocks(x, before=0, extra=0), (TILE**2, self.tiles, x.shape[-1]))

    def _blocks(self, x: Tensor, before: int, extra: int) -> Tensor:
        """Pads frames to whole blocks: `(4, 4, B, rows + extra, columns + extra, C)`."""
        rows, columns, channels = self.rows + extra, self.columns + extra, x.shape[-1]
        below, right = TILE * rows - self.height - before, TILE * columns - self.width - before
        x = _pad(x, {1: (before, below), 2: (before, right)})
        x = ops.reshape(x, (self.batch, rows, TILE, columns, TILE, channels))
        return ops.transpose(x, (2, 4, 0, 1, 3, 5))

    def _frames(self, x: Tensor, before: int, extra: int) -> Tensor:
        """The transpose of `_blocks`."""
        height, width = TILE * (self.rows + extra), TILE * (self.columns + extra)
        shape = self.batch, height, width, x.shape[-1]
        x = ops.reshape(ops.transpose(x, (2, 3, 0, 4, 1, 5)), shape)
        return x[:, before : before + self.height, before : before + self.width]


def _pad(x: Tensor, by_axis: dict[int, tuple[Tensor, Tensor]]) -> Tensor:
    return ops.pad(x, [by_axis.get(axis, (0, 0)) for axis in range(len(x.shape))])
