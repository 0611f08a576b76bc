"""Poses `(s, x, y)`. The box's side is 1/s of the frame's, and positive x is left."""

from keras import ops

from vp_keras.layers import Layer
from vp_keras.typing import Tensor
from vpk_dive.latents import Means, start_at
from vpk_dive.vectors import LSTM, Linear

START_DEVIATION = 0.2, 1.0, 1.0
MOVE_DEVIATION = 0.1


def boxes(poses: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the centres and half-sizes, as fractions of the frame."""
    scale, shift = poses[..., :1], poses[..., 1:]
    return (1 - shift / scale) / 2, 0.5 / scale


class Poses(Layer):
    """Continues the objects' states into the future, and reads a pose from each.

    Args:
        units: Width of the states.
        scale: The prior's mean of s.
        limits: The least and the greatest s.
        reach: The most that x and y can be, as a share of s - 1/2.
        chained: Whether an object's future reads that of the one before it.
    """

    def __init__(
        self, units: int, scale: float, limits: tuple[float, float], reach: float, chained: bool
    ) -> None:
        super().__init__(dtype="float32")
        self.scale, self.limits, self.reach = scale, limits, reach
        self.future = LSTM(units, units, chained=chained)
        self.starts = LSTM(units, units)
        self.start_head, self.move_head = Linear(units, 6), Linear(units, 6)
        self.built = True

    def prime(self) -> None:
        start_at(self.start_head, (self.scale, 0, 0), START_DEVIATION[0])
        start_at(self.move_head, (0, 0, 0), MOVE_DEVIATION)

    def read(self, states: Tensor, horizon: Tensor, latents: Means) -> Tensor:
        """Maps an LSTM's states over the context to `(B, K + horizon, N, 3)`."""
        seen = self.future.output_of(states)
        ahead = self.future.onward(seen[:, -1], states[:, -1], horizon)
        head = self.move_head.apply(ops.concatenate([seen, ahead], axis=1))
        moves = latents.gaussian("move", head, 0.0, MOVE_DEVIATION)
        head = self.start_head.apply(self.starts.across_objects(seen[:, :1]))
        start = latents.gaussian("start", head, (self.scale, 0, 0), START_DEVIATION)
        return self.constrained(start + ops.cumsum(moves, axis=1))

    def constrained(self, raw: Tensor) -> Tensor:
        scale = ops.clip(raw[..., :1], *self.limits)
        shift = ops.clip(ops.tanh(raw[..., 1:]), -self.reach, self.reach) * (scale - 0.5)
        return ops.concatenate([scale, shift], axis=-1)
