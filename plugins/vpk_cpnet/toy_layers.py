"""The layers of the toy networks. Those on clips take and give `(B, T, H, W, C)`."""

import itertools
from typing import Any

import keras
from keras import ops

from vp_keras.layers import Layer
from vp_keras.typing import Shape, Tensor
from vpk_cpnet.projection import Projection, batch_norm

FILTERS = 16


class Conv(Layer):
    """A zero-padded `frames`×`side`×`side` convolution with 16 filters, then batch norm."""

    def __init__(self, frames: int, side: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.frames = frames
        self.side = side
        self.norm = batch_norm(self)

    def build(self, input_shape: Shape) -> None:
        shape = self.side, self.side, self.frames * input_shape[-1], FILTERS
        self.kernel = self.add_weight(shape=shape, initializer="he_normal", name="kernel")
        self.norm.build((None, FILTERS))

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        batch, length, height, width, _ = ops.shape(x)
        if reach := self.frames // 2:  # Neighbours as channels: 3D kernels are slow on a CPU.
            x = ops.pad(x, [(0, 0), (reach, reach), (0, 0), (0, 0), (0, 0)])
            x = ops.concatenate([x[:, t : t + length] for t in range(self.frames)], axis=-1)
        x = ops.reshape(x, (-1, height, width, self.kernel.shape[2]))
        # Winograd's rounding would make equal background features differ, and so move proposals.
        x = ops.conv(x, self.kernel, padding="same")
        x = self.norm(ops.reshape(x, (-1, FILTERS)), training=training)
        return ops.reshape(x, (batch, length, height, width, FILTERS))


class NonLocal(Layer):
    """Attention between all points of a clip, which is told no positions (Wang et al., 2018)."""

    def build(self, input_shape: Shape) -> None:
        self.embed = keras.layers.Dense(3 * FILTERS // 2, dtype=self.dtype_policy)
        self.embed.build((None, None, FILTERS))
        self.widen = Projection(FILTERS, scale="zeros", dtype=self.dtype_policy)
        self.widen.build((None, FILTERS // 2))

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        cloud = ops.reshape(x, (ops.shape(x)[0], -1, FILTERS))
        theta, phi, g = ops.split(self.embed(cloud), 3, axis=-1)
        y = ops.matmul(ops.softmax(ops.matmul(theta, ops.transpose(phi, (0, 2, 1)))), g)
        y = self.widen(ops.reshape(y, (-1, FILTERS // 2)), training=training)
        return x + ops.reshape(y, ops.shape(x))


class SMART(Layer):
    """ARTNet's block: appearance beside the energy of a 3D convolution (Wang et al., 2018)."""

    def build(self, input_shape: Shape) -> None:
        self.appearance = Conv(1, 3, dtype=self.dtype_policy)
        self.relation = Conv(3, 3, dtype=self.dtype_policy)
        self.energy_norm = batch_norm(self)
        self.reduce = Conv(1, 1, dtype=self.dtype_policy)
        self.appearance.build(input_shape)
        self.relation.build(input_shape)
        self.energy_norm.build((None, FILTERS // 2))
        self.reduce.build((*input_shape[:-1], FILTERS + FILTERS // 2))

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        squares = ops.square(self.relation(x, training=training))
        energy = ops.mean(ops.reshape(squares, (-1, FILTERS // 2, 2)), axis=-1)
        energy = self.energy_norm(energy, training=training)
        energy = ops.reshape(energy, (*ops.shape(x)[:-1], FILTERS // 2))
        both = ops.concatenate([self.appearance(x, training=training), energy], axis=-1)
        return self.reduce(ops.relu(both), training=training)


class Relations(Layer):
    """TRN's head (Zhou et al., 2018), from `(B, T, C)` to logits.

    An MLP for each size reads every subset of frames in time order. From a clip of another length
    than the built one, it takes evenly spaced frames.
    """

    def __init__(self, classes: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.classes = classes

    def build(self, input_shape: Shape) -> None:
        _, self.length, channels = input_shape
        sizes, policy = range(2, self.length + 1), self.dtype_policy
        self.hidden = [keras.layers.Dense(256, "relu", dtype=policy) for _ in sizes]
        self.heads = [keras.layers.Dense(self.classes, dtype=policy) for _ in sizes]
        for size, hidden, head in zip(sizes, self.hidden, self.heads, strict=True):
            hidden.build((None, None, size * channels))
            head.build((None, None, 256))

    def call(self, x: Tensor) -> Tensor:
        _, length, channels = ops.shape(x)
        logits = 0.0
        for size, (hidden, head) in enumerate(zip(self.hidden, self.heads, strict=True), 2):
            subsets = list(itertools.combinations(range(self.length), size))
            chosen = ops.convert_to_tensor(subsets, "int32") * length // self.length
            joined = ops.reshape(ops.take(x, chosen, axis=1), (-1, len(subsets), size * channels))
            logits = logits + ops.sum(head(hidden(joined)), axis=1)
        return logits
