"""The convolutional LSTM."""

from typing import Any

from keras.ops import sigmoid, tanh

from vp_keras.layers.base import serializable
from vp_keras.layers.cell import Carry, Cell, State, Step
from vp_keras.typing import Count, Shape, Tensor


@serializable
class ConvLSTMCell(Cell):
    """One ConvLSTM step (Shi et al., 2015, eq. 3), without peepholes, as OpenSTL computes it.

    Args:
        forget_bias: Shifts the forget gate so that an untrained cell remembers.

    Shapes:
        state: `(hidden, memory)`, each `(B, H, W, filters)`.
    """

    def __init__(self, filters: Count, *, forget_bias: float = 0.0, **kwargs: Any) -> None:
        super().__init__(filters, **kwargs)
        self.forget_bias = forget_bias
        self.gates = self.make_gates(x="i f g o", h="i f g o")

    def build(self, x_shape: Shape) -> None:
        self.gates.build({"x": x_shape, "h": self.widened(x_shape)})

    def initial_state(self, x: Tensor) -> State:
        return self.zeros(x), self.zeros(x)

    def prepare(self, like: Tensor, training: bool = False) -> Step:
        gates = self.gates.prepare(like, training)

        def step(x: Tensor, state: State, carry: Carry) -> tuple[Tensor, State, Carry]:
            h, c = state
            a = gates(x=x, h=h)
            c = sigmoid(a["f"] + self.forget_bias) * c + sigmoid(a["i"]) * tanh(a["g"])
            h = sigmoid(a["o"]) * tanh(c)
            return h, (h, c), carry

        return step
