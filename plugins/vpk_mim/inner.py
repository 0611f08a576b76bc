"""The two memories inside a MIM block: MIM-N (non-stationary) and MIM-S (stationary).

Each maps an input, a second input and its memory to an output and the new memory.
"""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops
from keras.ops import sigmoid, tanh

from vp_keras.layers import Cell
from vp_keras.typing import Shape, Tensor

InnerStep = Callable[[Tensor, Tensor, Tensor], tuple[Tensor, Tensor]]


class PaperMemory(keras.layers.Layer):
    """An inner memory as published. Its output gate convolves the new memory.

    Args:
        block: Lends its sizes.
        second: The gates that the second input feeds: MIM-N's own old memory feeds `g i f`,
            MIM-S's old temporal memory `o` too.
    """

    def __init__(self, block: Cell, second: str, **kwargs: Any) -> None:
        super().__init__(dtype=block.dtype_policy, **kwargs)
        self.gates = block.make_gates(u="g i f o", v=second, biased=("u",))
        self.output_gate = block.make_gates(w="o")

    def build(self, u_shape: Shape, w_shape: Shape) -> None:
        self.gates.build({"u": u_shape, "v": w_shape})
        self.output_gate.build({"w": w_shape})
        bias = self.gates.convolutions["u"].bias
        start = np.zeros(bias.shape, bias.dtype)
        start[self.gates.channels("u", "f")] = 1
        bias.assign(start)

    def prepare(self, like: Tensor, training: bool) -> InnerStep:
        gates = self.gates.prepare(like, training)
        output_gate = self.output_gate.prepare(like, training)

        def step(u: Tensor, v: Tensor, w: Tensor) -> tuple[Tensor, Tensor]:
            a = gates(u=u, v=v)
            w = sigmoid(a["f"]) * w + sigmoid(a["i"]) * tanh(a["g"])
            return sigmoid(a["o"] + output_gate(w=w)["o"]) * tanh(w), w

        return step


class PeepholeMemory(keras.layers.Layer):
    """An inner memory as OpenSTL computes it. Its gates see the memory pixel by pixel."""

    per_pixel = True

    def __init__(self, block: Cell, **kwargs: Any) -> None:
        super().__init__(dtype=block.dtype_policy, **kwargs)
        self.gates = block.make_gates(u="i g f o", v="i g f o")

    def build(self, u_shape: Shape, w_shape: Shape) -> None:
        self.gates.build({"u": u_shape, "v": w_shape})
        self.peepholes = self.add_weight(
            shape=(3, *w_shape[1:]), initializer="zeros", name="peepholes"
        )

    def prepare(self, like: Tensor, training: bool) -> InnerStep:
        gates = self.gates.prepare(like, training)
        to_i, to_f, to_o = ops.unstack(ops.cast(self.peepholes, self.compute_dtype))

        def step(u: Tensor, v: Tensor, w: Tensor) -> tuple[Tensor, Tensor]:
            a = gates(u=u, v=v)
            w = sigmoid(a["f"] + to_f * w + 1) * w + sigmoid(a["i"] + to_i * w) * tanh(a["g"])
            return sigmoid(a["o"] + to_o * w) * tanh(w), w

        return step
