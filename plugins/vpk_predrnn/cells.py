"""The cells of PredRNN and PredRNN++, as OpenSTL computes them.

Gates `i f g` write the temporal memory c, and `im fm gm` the zigzag memory m. Each convolution
lists its gates in the order of OpenSTL's checkpoints. `+ 1` is the forget bias.
"""

from typing import Any

from keras.ops import concatenate, sigmoid, tanh

from vp_keras.layers import Carry, Cell, State, Step, serializable
from vp_keras.typing import Count, Shape, Tensor


@serializable
class STLSTMCell(Cell):
    """PredRNN's spatiotemporal LSTM (Wang et al., 2017).

    Shapes:
        state: `(hidden, temporal memory)`; carry: the zigzag `memory`. Each `(B, H, W, filters)`.
    """

    def __init__(self, filters: Count, **kwargs: Any) -> None:
        super().__init__(filters, **kwargs)
        self.gates = self.make_gates(x="i f g im fm gm o", h="i f g o", m="im fm gm")
        self.output_gate = self.make_gates(cm="o")
        self.projection = self.make_projection()

    @property
    def zigzag(self) -> dict[str, int]:
        return {"memory": self.filters}

    def build(self, x_shape: Shape) -> None:
        one, both = self.widened(x_shape), self.widened(x_shape, 2)
        self.gates.build({"x": x_shape, "h": one, "m": one})
        self.output_gate.build({"cm": both})
        self.projection.build(both)

    def initial_state(self, x: Tensor) -> State:
        return self.zeros(x), self.zeros(x)

    def prepare(self, like: Tensor, training: bool = False) -> Step:
        gates = self.gates.prepare(like, training)
        output_gate = self.output_gate.prepare(like, training)
        project = self.projection.prepare(like, training)

        def step(x: Tensor, state: State, carry: Carry) -> tuple[Tensor, State, Carry]:
            (h, c), m = state, carry["memory"]
            a = gates(x=x, h=h, m=m)
            c = sigmoid(a["f"] + 1) * c + sigmoid(a["i"]) * tanh(a["g"])
            m = sigmoid(a["fm"] + 1) * m + sigmoid(a["im"]) * tanh(a["gm"])
            cm = concatenate([c, m], axis=-1)
            h = sigmoid(a["o"] + output_gate(cm=cm)["o"]) * tanh(project(cm))
            return h, (h, c), carry | {"memory": m}

        return step


@serializable
class CausalLSTMCell(Cell):
    """PredRNN++'s causal LSTM (Wang et al., 2018), in which the new c helps write m.

    Shapes:
        state: `(hidden, temporal memory)`; carry: the zigzag `memory`. Each `(B, H, W, filters)`.
    """

    gated_by_m = False  # Whether the old m stands in for the old c in the gates of c.

    def __init__(self, filters: Count, **kwargs: Any) -> None:
        super().__init__(filters, **kwargs)
        self.gates = self.make_gates(x="i f g im fm gm o", h="i f g o", c="i f g", m="im fm mm")
        self.cascade = self.make_gates(c="im gm fm o")
        self.output_gate = self.make_gates(m="o")
        self.projection = self.make_projection()

    @property
    def zigzag(self) -> dict[str, int]:
        return {"memory": self.filters}

    def build(self, x_shape: Shape) -> None:
        one = self.widened(x_shape)
        self.gates.build({"x": x_shape, "h": one, "c": one, "m": one})
        self.cascade.build({"c": one})
        self.output_gate.build({"m": one})
        self.projection.build(self.widened(x_shape, 2))

    def initial_state(self, x: Tensor) -> State:
        return self.zeros(x), self.zeros(x)

    def prepare(self, like: Tensor, training: bool = False) -> Step:
        gates = self.gates.prepare(like, training)
        cascade = self.cascade.prepare(like, training)
        output_gate = self.output_gate.prepare(like, training)
        project = self.projection.prepare(like, training)

        def step(x: Tensor, state: State, carry: Carry) -> tuple[Tensor, State, Carry]:
            (h, c), m = state, carry["memory"]
            a = gates(x=x, h=h, c=m if self.gated_by_m else c, m=m)
            c = sigmoid(a["f"] + 1) * c + sigmoid(a["i"]) * tanh(a["g"])
            b = {gate: a[gate] + term for gate, term in cascade(c=c).items()}
            m = sigmoid(b["fm"] + 1) * tanh(a["mm"]) + sigmoid(b["im"]) * tanh(b["gm"])
            o = tanh(b["o"] + output_gate(m=m)["o"])
            h = o * tanh(project(concatenate([c, m], axis=-1)))
            return h, (h, c), carry | {"memory": m}

        return step


@serializable
class GHUCell(Cell):
    """PredRNN++'s gradient highway unit. The carry passes it by.

    Shapes:
        state: `(z,)`, `(B, H, W, filters)`, which is also the output.
    """

    def __init__(self, filters: Count, **kwargs: Any) -> None:
        super().__init__(filters, **kwargs)
        self.gates = self.make_gates(x="p s", z="p s", init_limit=0.001)

    def build(self, x_shape: Shape) -> None:
        self.gates.build({"x": x_shape, "z": self.widened(x_shape)})

    def initial_state(self, x: Tensor) -> State:
        return (self.zeros(x),)

    def prepare(self, like: Tensor, training: bool = False) -> Step:
        gates = self.gates.prepare(like, training)

        def step(x: Tensor, state: State, carry: Carry) -> tuple[Tensor, State, Carry]:
            (z,) = state
            a = gates(x=x, z=z)
            switch = sigmoid(a["s"])
            z = switch * tanh(a["p"]) + (1 - switch) * z
            return z, (z,), carry

        return step
