"""The MIM block."""

from typing import Any, Literal, NamedTuple

from keras.ops import concatenate, ones_like, sigmoid, tanh

from vp_keras.errors import OptionError
from vp_keras.layers import Carry, Cell, State, Step, serializable
from vp_keras.typing import Count, Shape, Tensor
from vpk_mim.inner import PaperMemory, PeepholeMemory

Equations = Literal["paper", "openstl"]


class MIMState(NamedTuple):
    h: Tensor
    c: Tensor
    s: Tensor  # MIM-S's memory
    n: Tensor  # MIM-N's memory
    d: Tensor  # MIM-N's output
    previous_x: Tensor
    started: Tensor  # 0 at a clip's first step, which has no difference; then 1


@serializable
class MIMBlock(Cell):
    """A spatiotemporal LSTM whose forget gate is replaced by MIM-N and MIM-S in cascade.

    MIM-N reads how the block's input changed since the last step. MIM-S mixes its output with
    the temporal memory. All state starts at zero in every clip; OpenSTL instead leaks MIM-S's
    memory from one batch into the next.

    Args:
        equations: `paper`, or `openstl`, whose per-pixel peepholes fix the frame size and whose
            upper MIM-Ns read the output of the MIM-N below.
        non_stationary: Without MIM-N, the raw difference goes to MIM-S.
        stationary: Without MIM-S, MIM-N's output stands in for its result.

    Shapes:
        state: a `MIMState`; carry: the zigzag `memory`, `(B, H, W, filters)`.
    """

    def __init__(
        self,
        filters: Count,
        *,
        equations: Equations = "paper",
        non_stationary: bool = True,
        stationary: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(filters, **kwargs)
        if not (non_stationary or stationary):
            raise OptionError("stationary", "Keep one of `stationary` and `non_stationary` on.")
        self.as_published = equations == "paper"
        self.gates = self.make_gates(x="ix gx f o", h="ih gh o", m="im gm f o")
        self.mim_n = self._make_memory("g i f") if non_stationary else None
        self.mim_s = self._make_memory("g i f o") if stationary else None
        self.projection = self.make_projection()

    def _make_memory(self, second: str) -> PaperMemory | PeepholeMemory:
        return PaperMemory(self, second) if self.as_published else PeepholeMemory(self)

    @property
    def zigzag(self) -> dict[str, int]:
        return {"memory": self.filters}

    def build(self, x_shape: Shape) -> None:
        one = self.widened(x_shape)
        self.gates.build({"x": x_shape, "h": one, "m": one})
        if self.mim_n is not None:
            self.mim_n.build(x_shape, one)
        if self.mim_s is not None:
            self.mim_s.build(x_shape if self.mim_n is None else one, one)
        self.projection.build(self.widened(x_shape, 2))

    def initial_state(self, x: Tensor) -> State:
        zero = self.zeros(x)
        return MIMState(zero, zero, zero, zero, zero, self.zeros(x, x.shape[-1]), self.zeros(x, 1))

    def prepare(self, like: Tensor, training: bool = False) -> Step:
        gates = self.gates.prepare(like, training)
        mim_n = self.mim_n and self.mim_n.prepare(like, training)
        mim_s = self.mim_s and self.mim_s.prepare(like, training)
        project = self.projection.prepare(like, training)

        def step(x: Tensor, state: State, carry: Carry) -> tuple[Tensor, State, Carry]:
            (h, c, s, n, d, previous_x, started), m = state, carry["memory"]
            change = started * (x - previous_x)
            if mim_n:
                if self.as_published:
                    d, n = mim_n(change, n, n)
                else:
                    d, n = mim_n(carry.get("difference", change), d, n)
                change = d = started * d
                n = started * n
                carry = carry | {"difference": d}
            kept, s = mim_s(change, c, s) if mim_s else (change, s)
            a = gates(x=x, h=h, m=m)
            m = sigmoid(a["f"] + 1) * m + sigmoid(a["ix"] + a["im"]) * tanh(a["gx"] + a["gm"])
            c = kept + sigmoid(a["ix"] + a["ih"]) * tanh(a["gx"] + a["gh"])
            h = sigmoid(a["o"]) * tanh(project(concatenate([c, m], axis=-1)))
            return h, MIMState(h, c, s, n, d, x, ones_like(started)), carry | {"memory": m}

        return step
