"""The generator's encoder, memory and decoder."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import keras
import numpy as np
from keras import ops

from vp_keras.layers import ConvLSTMCell, Gates, Layer
from vp_keras.typing import Shape, Tensor
from vpk_wavelet.blocks import (
    RRDB,
    Chain,
    Conv,
    Function,
    UnpoolingConv,
    halved,
    pooled,
    with_channels,
)
from vpk_wavelet.modules import DifferentialAttention, SpatialWavelets

DecoderInit = Literal["smooth", "glorot"]


class Encoder(Layer):
    """Three stages, each an RRDB gated by attention, a transition, and added wavelet features.

    Shapes:
        A frame and its change, each `(B, H, W, C)`, to `(B, H/8, W/8, outputs)`.
    """

    def __init__(
        self,
        filters: Sequence[int],
        outputs: int,
        rrdbs: Sequence[RRDB],
        attention: DifferentialAttention | None,
        wavelets: SpatialWavelets | None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        own = {"dtype": self.dtype_policy}
        self.stem = Conv(filters[0], **own)
        self.rrdbs = list(rrdbs)
        self.transitions = [Conv(width, 1, **own) for width in filters[1:]]
        self.head = Conv(outputs, 1, **own)
        self.attention = attention
        self.wavelets = wavelets

    def build(self, frame_shape: Shape) -> None:
        for layer in (self.stem, self.attention, self.wavelets):
            if layer is not None:
                layer.build(frame_shape)
        shape = with_channels(self.stem.filters)
        for rrdb, transition in zip(self.rrdbs, self.transitions, strict=True):
            rrdb.build(shape)
            transition.build(shape)
            shape = with_channels(transition.filters)
        self.head.build(shape)

    def prepare(self, like: Tensor, training: bool = False) -> Callable[[Tensor, Tensor], Tensor]:
        stem = self.stem.prepare(like, training)
        attend = self.attention.prepare(like, training) if self.attention else None
        analyse = self.wavelets.prepare(like, training) if self.wavelets else None
        stages = []
        for rrdb, transition in zip(self.rrdbs, self.transitions, strict=True):
            block, like = rrdb.prepare(like, training), halved(like)
            stages.append((block, transition.prepare(like, training)))
        head = self.head.prepare(like, training)

        def apply(frame: Tensor, change: Tensor) -> Tensor:
            maps = attend(change) if attend else []
            details = analyse(frame) if analyse else []
            x = stem(frame)
            for index, (rrdb, transition) in enumerate(stages):
                x = rrdb(x) * (1 + maps[index]) if maps else rrdb(x)
                x = transition(pooled(ops.relu(x)))  # The same as pooling last, and cheaper.
                x = x + details[index] if details else x
            return ops.relu(head(ops.relu(x)))

        return apply


class Memory(ConvLSTMCell):
    """The shared 3×3 ConvLSTM, with one bias for each gate and kernels of Glorot's variance."""

    def __init__(self, filters: int, **kwargs: Any) -> None:
        super().__init__(filters, kernel_size=3, forget_bias=1.0, **kwargs)

    def make_gates(
        self, biased: tuple[str, ...] = (), init_limit: float | None = None, **inputs: str
    ) -> Gates:
        fans = 9 * (2 + 4) * self.filters
        return super().make_gates(("x",), (6 / fans) ** 0.5, **inputs)


class Decoder(Layer):
    """Three unpoolings, each followed by convolutions. It has no skip connections.

    Shapes:
        `(B, H/8, W/8, any)` to `(B, H, W, channels)` on (-1, 1).
    """

    def __init__(
        self, unit: int, channels: int, init: DecoderInit, initial_bias: float, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        own = {"dtype": self.dtype_policy}
        unpooling, plain = (_bilinear, "he_normal") if init == "smooth" else ["glorot_normal"] * 2
        self.chains = []
        for first, *rest in ((8, 4, 2), (2, 1), (1,)):
            convs: list[Conv] = [UnpoolingConv(first * unit, initializer=unpooling, **own)]
            convs += [Conv(n * unit, initializer=plain, **own) for n in rest]
            self.chains.append(Chain(convs, ops.relu, **own))
        self.head = Conv(channels, initial_bias=initial_bias, **own)

    def build(self, input_shape: Shape) -> None:
        for chain in self.chains:
            chain.build(input_shape)
            input_shape = with_channels(chain.convs[-1].filters)
        self.head.build(input_shape)

    def prepare(self, like: Tensor, training: bool = False) -> Function:
        """`like` is shaped as the output."""
        likes = halved(halved(like)), halved(like), like
        chains = [c.prepare(each, training) for c, each in zip(self.chains, likes, strict=True)]
        head = self.head.prepare(like, training)

        def apply(x: Tensor) -> Tensor:
            for chain in chains:
                x = chain(x)
            return ops.tanh(head(x))

        return apply


def _bilinear(shape: Shape, dtype: str | None = None) -> Tensor:
    """A kernel that interpolates between unpooled values, and mixes their channels at random."""
    tent = np.outer([0.5, 1, 0.5], [0.5, 1, 0.5])[..., None, None]
    return ops.convert_to_tensor(tent, dtype) * keras.initializers.HeNormal()(shape[2:], dtype)
