"""The paper's three modules: differential attention, and spatial and temporal wavelet analysis."""

from collections.abc import Callable, Sequence
from typing import Any

from keras import ops

from vp_keras.typing import Shape, Tensor
from vpk_wavelet.blocks import (
    Block,
    Chain,
    Conv,
    Function,
    halved,
    leaky_relu,
    pooled,
    with_channels,
)
from vpk_wavelet.dwt import DWT1D, DWT2D

LEVELS = 3


class DifferentialAttention(Block):
    """DAM: from the change since the last frame to a map on (0, 1) for each encoder stage.

    It has no biases, so a map is exactly 0.5 where nothing moves.

    Shapes:
        `(B, H, W, C)` to `(B, H, W, 1)`, `(B, H/2, W/2, 1)` and `(B, H/4, W/4, 1)`.
    """

    def __init__(self, filters: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.filters = filters
        own = {"dtype": self.dtype_policy}
        self.chains = [
            Chain([Conv(filters, use_bias=False, **own) for _ in range(2)], leaky_relu, **own)
            for _ in range(LEVELS)
        ]
        self.heads = [Conv(1, 1, use_bias=False, **own) for _ in range(LEVELS)]

    def build(self, input_shape: Shape) -> None:
        for chain, head in zip(self.chains, self.heads, strict=True):
            chain.build(input_shape)
            head.build(input_shape := with_channels(self.filters))

    def prepare(self, like: Tensor, training: bool = False) -> Callable[[Tensor], list[Tensor]]:
        stages = []
        for chain, head in zip(self.chains, self.heads, strict=True):
            stages.append((chain.prepare(like, training), head.prepare(like, training)))
            like = halved(like)

        def apply(change: Tensor) -> list[Tensor]:
            maps: list[Tensor] = []
            for chain, head in stages:
                change = chain(pooled(change) if maps else change)
                maps.append(ops.sigmoid(head(change)))
            return maps

        return apply


class SpatialWavelets(Block):
    """S-WAM: features of a frame's Haar bands, one level for each encoder stage to add.

    Shapes:
        `(B, H, W, C)` to `(B, H/2, W/2, filters[0])`, and so on down to H/8.
    """

    def __init__(self, filters: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        own = {"dtype": self.dtype_policy}
        self.dwt = DWT2D(**own)
        self.chains = [
            Chain([Conv(n // 2, **own), Conv(n, **own)], ops.relu, **own) for n in filters
        ]

    def build(self, input_shape: Shape) -> None:
        self.dwt.build(input_shape)
        for chain in self.chains:
            chain.build(with_channels(4 * input_shape[-1]))

    def bands(self, frames: Tensor) -> list[Tensor]:
        """Returns `[A, H, V, D]` at each level. A level splits the raw `A` of the one before."""
        levels = [self.dwt(frames)]
        while len(levels) < len(self.chains):
            levels.append(self.dwt(levels[-1][..., : frames.shape[-1]]))
        return levels

    def prepare(self, like: Tensor, training: bool = False) -> Callable[[Tensor], list[Tensor]]:
        chains = [chain.prepare(like := halved(like), training) for chain in self.chains]
        return lambda x: [chain(bands) for chain, bands in zip(chains, self.bands(x), strict=True)]


class TemporalWavelets(Block):
    """T-WAM: three strided convolutions of the latest frames' Haar bands along time.

    Shapes:
        `(B, H, W, frames * C)`, oldest frame first, to `(B, H/8, W/8, filters)`.
    """

    def __init__(self, filters: int, frames: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.frames = frames
        self.dwt = DWT1D(LEVELS, dtype=self.dtype_policy)
        self.convs = [Conv(n, dtype=self.dtype_policy) for n in (filters // 2, filters, filters)]

    def build(self, input_shape: Shape) -> None:
        self.dwt.build(input_shape)
        channels = sum(self.dwt.band_lengths(self.frames)) * input_shape[-1] // self.frames
        for conv in self.convs:
            conv.build(with_channels(channels))
            channels = conv.filters

    def prepare(self, like: Tensor, training: bool = False) -> Function:
        kernels, biases = map(list, zip(*(conv.cast_weights() for conv in self.convs), strict=True))
        # The transform is linear, so it is applied once to the first kernel, not to every pixel.
        matrix = self.dwt(ops.eye(self.frames))  # (frames, bands)
        by_band = ops.reshape(kernels[0], (9, matrix.shape[1], -1))
        kernels[0] = ops.reshape(ops.matmul(matrix, by_band), (3, 3, -1, self.convs[0].filters))

        def apply(x: Tensor) -> Tensor:
            for kernel, bias in zip(kernels, biases, strict=True):
                x = ops.relu(ops.conv(x, kernel, 2, "same", "channels_last") + bias)
            return x

        return apply
