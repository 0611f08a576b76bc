"""Winograd's F(4×4, r×r) convolution (Lavin and Gray, 2016), as matrix products.

A 4×4 output tile costs n² = (r + 3)² multiplications per channel pair in place of 16 r²:
6.25 times fewer for r = 5, and 4 times fewer for r = 3.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from keras import ops

from vp_keras.layers.tiling import TILE, apply, tiling
from vp_keras.typing import Tensor

KERNEL_SIZES = (3, 5)
# With this few tiles the product is bound by reading the kernel, and is a third faster with the
# kernel as its left operand.
FEW_TILES = 32


class Transforms(NamedTuple):
    kernel: np.ndarray  # G ⊗ G, (n², r²), for a flattened square
    input: np.ndarray  # Bᵀ, (n, n), for one side
    output: np.ndarray  # Aᵀ ⊗ Aᵀ, (16, n²)


@functools.cache
def transforms(size: int) -> Transforms:
    n = size + TILE - 1
    points = np.array([0, 1, -1, 2, -2, 0.5, -0.5][: n - 1])

    def vandermonde(columns: int) -> np.ndarray:
        at_infinity = np.eye(columns)[-1]
        return np.vstack([points[:, None] ** np.arange(columns), at_infinity])

    g, b, a = vandermonde(size), np.linalg.inv(vandermonde(n)), vandermonde(TILE)
    return Transforms(np.kron(g, g), b.T, np.kron(a, a).T)


def prepare(kernel: Tensor, like: Tensor, training: bool) -> Callable[[Tensor], Tensor]:
    """Transforms a kernel `(r, r, C_in, C_out)` once, for many inputs shaped as `like`.

    Returns:
        The stride-1, zero-padded correlation `(B, H, W, C_in) -> (B, H, W, C_out)`.
    """
    matrices = transforms(kernel.shape[0])
    grid = tiling(like, matrices.input)
    kernel_first = not training and isinstance(grid.tiles, int) and grid.tiles <= FEW_TILES
    if kernel_first:
        kernel = ops.swapaxes(kernel, 2, 3)
    transformed = apply(matrices.kernel, ops.reshape(kernel, (-1, *kernel.shape[2:])))

    def convolve(x: Tensor, transformed: Tensor) -> Tensor:
        tiles = grid.transformed(x)  # (n², tiles, C_in)
        if kernel_first:
            y = apply(matrices.output, ops.einsum("poi,pti->pot", transformed, tiles))
            return grid.assemble(ops.swapaxes(y, 1, 2))
        return grid.assemble(apply(matrices.output, ops.matmul(tiles, transformed)))

    @ops.custom_gradient
    def convolve_and_recompute(x: Tensor, transformed: Tensor) -> tuple[Tensor, Callable]:
        """Keeps `x` for the backward pass, not its transform, which is four times larger."""

        def gradients(upstream: Tensor) -> tuple[Tensor, Tensor]:
            dy = apply(matrices.output.T, grid.disassemble(upstream))  # (n², tiles, C_out)
            dx = grid.overlap_added(ops.einsum("pto,pio->pti", dy, transformed))
            return dx, ops.einsum("pti,pto->pio", grid.transformed(x), dy)

        return convolve(x, transformed), gradients

    run = convolve_and_recompute if training else convolve
    return lambda x: run(x, transformed)
