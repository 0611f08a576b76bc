"""The two cells that OpenSTL computed by mistake up to v0.3.0.

Its published ConvLSTM and PredRNN++ weights were trained on them, and forecast wrongly on the
corrected cells, whose weights have the same shapes.
"""

from keras.ops import sigmoid, tanh

from vp_keras.layers import Carry, ConvLSTMCell, State, Step, serializable
from vp_keras.typing import Tensor
from vpk_predrnn.cells import CausalLSTMCell


@serializable
class MemorylessConvLSTMCell(ConvLSTMCell):
    """A ConvLSTM whose output is `σ(o) · tanh(g)`, so that it has no memory c.

    OpenSTL's ConvLSTM up to v0.3.0. The input and forget gates keep their kernels, since a norm's
    statistics include them.

    Shapes:
        state: `(hidden,)`, `(B, H, W, filters)`.
    """

    def initial_state(self, x: Tensor) -> State:
        return (self.zeros(x),)

    def prepare(self, like: Tensor, training: bool = False) -> Step:
        gates = self.gates.prepare(like, training)

        def step(x: Tensor, state: State, carry: Carry) -> tuple[Tensor, State, Carry]:
            a = gates(x=x, h=state[0])
            h = sigmoid(a["o"]) * tanh(a["g"])
            return h, (h,), carry

        return step


@serializable
class CausalLSTMGatedByMCell(CausalLSTMCell):
    """A causal LSTM in which the gates of the temporal memory c read the old m, not the old c.

    OpenSTL's PredRNN++ cell up to v0.3.0.
    """

    gated_by_m = True
