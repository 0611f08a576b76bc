"""The normalised blocks of SAVP's generator and encoder."""

import functools
from collections.abc import Callable
from typing import Any, Literal

import keras
from keras import ops

from vp_keras import backend
from vp_keras.layers import Layer, State, centred_and_scale, leaky_relu
from vp_keras.typing import Shape, Tensor
from vpk_savp.convolutions import Conditioned

NormKind = Literal["instance", "layer"]
AXES = {"instance": (1, 2), "layer": (1, 2, 3)}
EPSILON = 1e-6


def normalisation(kind: NormKind, channels: int, dtype: Any) -> keras.layers.Layer:
    """Holds a norm's scale and shift per channel. `_normalised` does its work in fewer passes."""
    groups = channels if kind == "instance" else 1
    layer = keras.layers.GroupNormalization(groups, epsilon=EPSILON, dtype=dtype)
    layer.build((None, None, None, channels))
    return layer


def _weights(*norms: keras.layers.Layer) -> list[Tensor]:
    return [ops.cast(each, "float32") for norm in norms for each in (norm.gamma, norm.beta)]


def _normalised(x: Tensor, kind: NormKind, gamma: Tensor, beta: Tensor) -> Tensor:
    centred, scale = centred_and_scale(ops.cast(x, "float32"), AXES[kind], EPSILON)
    return ops.cast(centred * (gamma * scale) + beta, x.dtype)


@functools.cache
def _activation(kind: NormKind | None, leak: float) -> Callable[..., Tensor]:
    @backend.fused
    def activate(x: Tensor, *weights: Tensor) -> Tensor:
        x = _normalised(x, kind, *weights) if kind else x
        return leaky_relu(x, leak) if leak else ops.relu(x)

    return activate


@functools.cache
def _update(kind: NormKind) -> Callable[..., State]:
    @backend.fused
    def update(gates: Tensor, memory: Tensor, *weights: Tensor) -> State:
        gates = _normalised(gates, kind, *weights[:2])
        write, candidate, forget, read = ops.split(gates, 4, axis=-1)
        memory = ops.sigmoid(forget + 1) * memory + ops.sigmoid(write) * ops.tanh(candidate)
        memory = _normalised(memory, kind, *weights[2:])
        return ops.sigmoid(read) * ops.tanh(memory), memory

    return update


class Block(Layer):
    """A convolution, a norm if there is one, and a ReLU with this `leak`."""

    def __init__(self, convolution: Conditioned, norm: NormKind | None, leak: float = 0.0) -> None:
        super().__init__(dtype=convolution.dtype_policy)
        self.convolution, self.filters, self.leak = convolution, convolution.filters, leak
        self.norm_kind = norm
        self.norm = normalisation(norm, self.filters, self.dtype_policy) if norm else None

    def build(self, input_shape: Shape) -> None:
        self.convolution.build(input_shape)

    def prepare(self, like: Tensor, training: bool) -> Callable[..., Tensor]:
        convolve = self.convolution.prepare(like, training)
        activate = _activation(self.norm_kind, self.leak)
        weights = _weights(self.norm) if self.norm_kind else []
        return lambda x, condition=None: activate(convolve(x, condition), *weights)


class NormalisedLSTM(Layer):
    """A ConvLSTM whose gates and memory are normalised. The normalised memory is carried on."""

    def __init__(self, gates: Conditioned, norm: NormKind) -> None:
        super().__init__(dtype=gates.dtype_policy)
        self.gates, self.filters, self.norm_kind = gates, gates.filters // 4, norm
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
        weights = _weights(self.gate_norm, self.memory_norm)

        def step(x: Tensor, state: State, condition: Tensor | None) -> State:
            hidden, memory = state
            gates = convolve(ops.concatenate([x, hidden], axis=-1), condition)
            return tuple(_update(self.norm_kind)(gates, memory, *weights))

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
