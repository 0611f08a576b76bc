"""The normalised blocks of SAVP's generator and encoder."""

from collections.abc import Callable
from typing import Any, Literal

import keras
from keras import ops

from vp_keras.layers import Layer, State
from vp_keras.typing import Shape, Tensor
from vpk_savp.convolutions import Conditioned

NormKind = Literal["instance", "layer"]


def normalisation(kind: NormKind, channels: int, dtype: Any) -> keras.layers.Layer:
    """Over H and W, and for `layer` over the channels too; then a scale and shift per channel."""
    groups = channels if kind == "instance" else 1
    layer = keras.layers.GroupNormalization(groups, epsilon=1e-6, dtype=dtype)
    layer.build((None, None, None, channels))
    return layer


def leaky_relu(x: Tensor, leak: float) -> Tensor:
    """After a convolution, TensorFlow's own makes its graph optimiser fail and print an error."""
    return ops.where(x > 0, x, leak * x)


class Block(Layer):
    """A convolution, a norm if there is one, and a ReLU with this `leak`."""

    def __init__(self, convolution: Conditioned, norm: NormKind | None, leak: float = 0.0) -> None:
        super().__init__(dtype=convolution.dtype_policy)
        self.convolution, self.filters, self.leak = convolution, convolution.filters, leak
        self.norm = normalisation(norm, self.filters, self.dtype_policy) if norm else None

    def build(self, input_shape: Shape) -> None:
        self.convolution.build(input_shape)

    def prepare(self, like: Tensor, training: bool) -> Callable[..., Tensor]:
        convolve = self.convolution.prepare(like, training)

        def apply(x: Tensor, condition: Tensor | None = None) -> Tensor:
            y = convolve(x, condition)
            y = y if self.norm is None else self.norm(y)
            return leaky_relu(y, self.leak) if self.leak else ops.relu(y)

        return apply


class NormalisedLSTM(Layer):
    """A ConvLSTM whose gates and memory are normalised. The normalised memory is carried on."""

    def __init__(self, gates: Conditioned, norm: NormKind) -> None:
        super().__init__(dtype=gates.dtype_policy)
        self.gates, self.filters = gates, gates.filters // 4
        self.gate_norm = normalisation(norm, gates.filters, self.dtype_policy)
        self.memory_norm = normalisation(norm, self.filters, self.dtype_policy)

    def build(self, input_shape: Shape) -> None:
        self.gates.build((*input_shape[:-1], input_shape[-1] + self.filters))

    def initial_state(self, like: Tensor) -> State:
        zeros = ops.zeros((*ops.shape(like)[:-1], self.filters), self.compute_dtype)
        return zeros, zeros

    def prepare(self, like: Tensor, training: bool) -> Callable[..., State]:
        """Returns `(x, state, condition) -> (hidden, memory)`."""
        convolve = self.gates.prepare(like, training)

        def step(x: Tensor, state: State, condition: Tensor | None) -> State:
            hidden, memory = state
            gates = self.gate_norm(convolve(ops.concatenate([x, hidden], axis=-1), condition))
            write, candidate, forget, read = ops.split(gates, 4, axis=-1)
            kept = ops.sigmoid(forget + 1) * memory
            memory = self.memory_norm(kept + ops.sigmoid(write) * ops.tanh(candidate))
            return ops.sigmoid(read) * ops.tanh(memory), memory

        return step


class Head(Layer):
    """A block, then a convolution that also reads `extra` channels."""

    def __init__(self, block: Block, last: Conditioned, extra: int) -> None:
        super().__init__(dtype=last.dtype_policy)
        self.block, self.last, self.extra = block, last, extra

    def build(self, input_shape: Shape) -> None:
        self.block.build(input_shape)
        self.last.build((*input_shape[:-1], self.block.filters + self.extra))

    def prepare(self, like: Tensor, training: bool) -> Callable[..., Tensor]:
        block, last = self.block.prepare(like, training), self.last.prepare(like, training)
        return lambda x, *extra: last(ops.concatenate([block(x), *extra], axis=-1))
