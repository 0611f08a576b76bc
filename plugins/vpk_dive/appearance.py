"""DIVE's appearance: a static part for the clip, and a dynamic one that adds up changes."""

from keras import ops

from vp_keras.layers import Layer
from vp_keras.typing import Tensor
from vpk_dive.vectors import LSTM, MLP, Linear


class Appearance(Layer):
    """Gives the Gaussian head of each object's appearance.

    Args:
        size: Length of a glimpse's code, and of an appearance.
        units: Width of the LSTMs.
        dynamic_size: Length of the dynamic part. With 0 there is none.
    """

    def __init__(self, size: int, units: int, dynamic_size: int) -> None:
        super().__init__(dtype="float32")
        self.dynamic_size = dynamic_size
        self.reader = LSTM(size, units, layers=2, chained=True)
        self.static = Linear(units, 2 * size)
        self.head = Linear(dynamic_size + 2 * size, 2 * size)
        if dynamic_size:
            self.future = LSTM(units, units, layers=2)
            self.start = MLP(3 * size, units, dynamic_size)
            self.change = MLP(units + 2 * size, units, dynamic_size)
        self.built = True

    def read(self, codes: Tensor, horizon: Tensor, dynamic_weight: Tensor) -> Tensor:
        """Maps `(B, K, N, size)` to `(B, K + horizon, N, 2 size)`, or to one step if static."""
        seen = self.reader.output_of(self.reader.over_time(codes))
        static = self.static.apply(seen[:, -1:])
        if not self.dynamic_size:
            return self.head.apply(static)
        last = seen[:, -1]
        ahead = self.future.onward(last, self.future.empty_state(last), horizon)
        states = ops.concatenate([seen, ahead], axis=1)
        start = self.start.apply(codes[:, :1], static)
        static = static + ops.zeros_like(states[..., :1])
        dynamic = start + ops.cumsum(self.change.apply(states, static), axis=1)
        return self.head.apply(dynamic_weight * dynamic, static)


def from_seen_frames(appearance: Tensor, visibility: Tensor) -> Tensor:
    """Gives a missing object its appearance in the last frame that showed it, or else the next.

    Args:
        appearance: `(B, T, N, A)`.
        visibility: `(B, K, N, 1)`, of the first K frames.
    """
    context = ops.shape(visibility)[1]
    times = ops.cast(ops.arange(context), "float32")
    ago, span = times[:, None] - times, times[-1] + 1  # (K, K)
    cost = ops.where(ago >= 0, ago, span - ago)
    missing = ops.cast(ops.transpose(visibility, (0, 2, 3, 1)) < 0.5, "float32")
    cost = cost + 2 * span * missing  # (B, N, K, K). If none is seen, each keeps its own.
    chosen = ops.cast(ops.equal(cost, ops.min(cost, axis=-1, keepdims=True)), "float32")
    filled = ops.matmul(chosen, ops.swapaxes(appearance[:, :context], 1, 2))
    return ops.concatenate([ops.swapaxes(filled, 1, 2), appearance[:, context:]], axis=1)
