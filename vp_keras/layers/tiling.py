"""Moving between frames `(B, H, W, C)` and the tiles of Winograd's algorithm.

Tiles are `(positions in a tile, tiles, C)`. An output tile is 4×4; an input tile is n×n, and
overlaps its neighbours.
"""

import numpy as np
from keras import ops

from vp_keras import backend
from vp_keras.typing import Tensor

TILE = 4
# A banded product costs in proportion to the frame's side, and loses to slicing beyond this.
BANDED_SIDE = 32


def tiling(like: Tensor, transform: np.ndarray) -> "Tiling":
    """Returns the faster tiling for frames shaped as `like`. `transform` is Bᵀ, `(n, n)`."""
    batch, *sides, _ = like.shape
    small = None not in (batch, *sides) and max(sides) <= BANDED_SIDE
    return (Banded if small else Tiling)(like, transform)


def apply(matrix: np.ndarray, x: Tensor) -> Tensor:
    """Multiplies the first of three axes by `matrix`."""
    _, rows, columns = ops.shape(x)
    y = ops.matmul(_constant(matrix), ops.reshape(x, (matrix.shape[1], -1)))
    return ops.reshape(y, (matrix.shape[0], rows, columns))


class Tiling:
    """Slices frames of any size, even one unknown when tracing."""

    # From `(B, rows, 4, columns, 4, C)` to `(4, 4, the axes that number the tiles, C)`.
    axes = 2, 4, 0, 1, 3, 5

    def __init__(self, like: Tensor, transform: np.ndarray) -> None:
        self.transform, self.n, self.halo = transform, len(transform), len(transform) - TILE
        self.batch, self.height, self.width, _ = ops.shape(like)
        self.rows = (self.height + TILE - 1) // TILE
        self.columns = (self.width + TILE - 1) // TILE
        self.tiles = self.batch * self.rows * self.columns

    def transformed(self, x: Tensor) -> Tensor:
        """Returns Bᵀ d B for each input tile d, which is a block and the start of the next.

        Slices are used because XLA runs a gather here more slowly.
        """
        x = self._blocks(self._padded(x, before=self.halo // 2, extra=1), extra=1)
        x = ops.concatenate([x[:, :, :, :, :-1], x[:, : self.halo, :, :, 1:]], axis=1)
        x = ops.concatenate([x[:, :, :, :-1], x[: self.halo, :, :, 1:]], axis=0)
        x = ops.reshape(x, (self.n**2, self.tiles, x.shape[-1]))
        return apply(np.kron(self.transform, self.transform), x)

    def overlap_added(self, tiles: Tensor) -> Tensor:
        """The transpose of `transformed`."""
        shape = self.n, self.n, self.batch, self.rows, self.columns, tiles.shape[-1]
        x = ops.reshape(apply(np.kron(self.transform, self.transform).T, tiles), shape)
        rest, last, first = (0, TILE - self.halo), (0, 1), (1, 0)
        x = _pad(x[:TILE], {3: last}) + _pad(x[TILE:], {0: rest, 3: first})
        x = _pad(x[:, :TILE], {4: last}) + _pad(x[:, TILE:], {1: rest, 4: first})
        return self._frames(x, before=self.halo // 2, extra=1)

    def assemble(self, tiles: Tensor) -> Tensor:
        """Lays output tiles side by side."""
        sizes = self.batch, self.rows, TILE, self.columns, TILE, tiles.shape[-1]
        blocks = ops.reshape(tiles, [sizes[axis] for axis in self.axes])
        return self._frames(blocks, before=0, extra=0)

    def disassemble(self, x: Tensor) -> Tensor:
        """The transpose of `assemble`."""
        # Fused with the reordering, the gates' gradients and the padding would go value by value.
        x = backend.barrier(self._padded(backend.barrier(x), before=0, extra=0))
        return ops.reshape(self._blocks(x, extra=0), (TILE**2, self.tiles, x.shape[-1]))

    def _padded(self, x: Tensor, before: int, extra: int) -> Tensor:
        """Pads frames to whole blocks, with `extra` more rows and columns of them."""
        below = TILE * (self.rows + extra) - self.height - before
        right = TILE * (self.columns + extra) - self.width - before
        return _pad(x, {1: (before, below), 2: (before, right)})

    def _blocks(self, x: Tensor, extra: int) -> Tensor:
        shape = self.batch, self.rows + extra, TILE, self.columns + extra, TILE, x.shape[-1]
        return ops.transpose(ops.reshape(x, shape), self.axes)

    def _frames(self, x: Tensor, before: int, extra: int) -> Tensor:
        """The transpose of `_padded` and `_blocks`."""
        height, width = TILE * (self.rows + extra), TILE * (self.columns + extra)
        shape = self.batch, height, width, x.shape[-1]
        x = ops.reshape(ops.transpose(x, np.argsort(self.axes).tolist()), shape)
        return x[:, before : before + self.height, before : before + self.width]


class Banded(Tiling):
    """Pads, cuts and transforms small frames by one matrix product along each side."""

    axes = 2, 4, 3, 1, 0, 5

    def transformed(self, x: Tensor) -> Tensor:
        n, channels = self.n, x.shape[-1]
        x = ops.reshape(ops.transpose(x, (1, 2, 0, 3)), (self.height, -1))
        x = ops.matmul(_constant(self._band(self.height)), x)
        x = ops.swapaxes(ops.reshape(x, (n, self.rows, self.width, -1)), 1, 2)
        x = ops.matmul(_constant([self._band(self.width)] * n), ops.reshape(x, (n, self.width, -1)))
        return ops.reshape(x, (n * n, self.tiles, channels))

    def overlap_added(self, tiles: Tensor) -> Tensor:
        n, x = self.n, ops.reshape(tiles, (self.n, self.n * self.columns, -1))
        x = ops.matmul(_constant([self._band(self.width).T] * n), x)
        x = ops.swapaxes(ops.reshape(x, (n, self.width, self.rows, -1)), 1, 2)
        x = ops.matmul(_constant(self._band(self.height).T), ops.reshape(x, (n * self.rows, -1)))
        x = ops.reshape(x, (self.height, self.width, self.batch, tiles.shape[-1]))
        return ops.transpose(x, (2, 0, 1, 3))

    def _band(self, side: int) -> np.ndarray:
        """`(n × tiles, side)`: Bᵀ at each tile's place, less the columns of the padding."""
        count = -(-side // TILE)
        band = np.zeros((self.n, count, TILE * count + self.halo))
        for tile in range(count):
            band[:, tile, TILE * tile : TILE * tile + self.n] = self.transform
        return band.reshape(self.n * count, -1)[:, self.halo // 2 :][:, :side]


def _constant(matrix: np.ndarray | list[np.ndarray]) -> Tensor:
    return ops.convert_to_tensor(np.asarray(matrix, "float32"))


def _pad(x: Tensor, by_axis: dict[int, tuple[Tensor, Tensor]]) -> Tensor:
    if all(isinstance(size, int) and not size for pair in by_axis.values() for size in pair):
        return x
    return ops.pad(x, [by_axis.get(axis, (0, 0)) for axis in range(len(x.shape))])
