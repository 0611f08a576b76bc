"""A live feed of frames in the data's units, for a model that streams."""

import keras
from keras import ops

from vp_keras.models.in_units import InUnits
from vp_keras.typing import Batch, Tensor

STATE = "state_"  # Starts the name of each tensor of the state.
LAST_SEEN, ESTIMATE = f"{STATE}last_seen", f"{STATE}estimate"
ROUNDING = 1e-6  # Of the largest value in the data's range.


class Feed:
    """Does to one frame `(B, H, W, C)` at a time what `InUnits` does to a clip.

    The state is flat, and its floats are float32. Beside the model's own tensors it has each
    pixel's last observed value, and the estimate of the next frame, padded and unclipped.
    """

    def __init__(self, model: InUnits) -> None:
        self.units = model
        self.model = model.model

    def empty(self, frame: Tensor) -> Batch:
        """Returns the state before any frame. Only the shape of `frame` is read."""
        x = self._to_model(frame)
        nothing = ops.zeros_like(frame) + float("nan")
        return _flat(nothing, ops.zeros_like(x), self.model.empty_state(x))

    def advance(self, frame: Tensor, state: Batch, observed: Tensor) -> Batch:
        """Takes one step on `frame` or, for the clips not `observed` `(B,)`, on the estimate."""
        observed = ops.reshape(observed, (-1, 1, 1, 1))
        last = ops.where(observed & ops.isfinite(frame), frame, state[LAST_SEEN])
        x = ops.where(observed, self._to_model(last), state[ESTIMATE])
        like = self.model.empty_state(x)
        own = [
            ops.cast(state[f"{STATE}{index}"], each.dtype)
            for index, each in enumerate(keras.tree.flatten(like))
        ]
        return _flat(last, *self.model.advance(x, keras.tree.pack_sequence_as(like, own)))

    def prediction(self, state: Batch) -> Tensor:
        """Returns the next frame, as `InUnits.infer` gives it."""
        return self.units.to_units(state[ESTIMATE][:, None], state[LAST_SEEN][:, None], True)[:, 0]

    def is_fed_back(self, frame: Tensor, state: Batch) -> Tensor:
        """Whether each clip's `frame` is its last prediction, and so stands for the estimate.

        A prediction clipped at every pixel does not count: a dry scan can equal it.
        """
        data = self.units.data
        low, high = data.range
        margin = ROUNDING * max(abs(low), abs(high))
        said = self.prediction(state)
        if (floor := data.encoding.floor) is not None:  # A server may have applied it already.
            low = max(low, floor)
            frame, said = (ops.where(each < floor, floor, each) for each in (frame, said))
        same = (ops.abs(frame - said) <= margin) | (ops.isnan(frame) & ops.isnan(said))
        inside = (said > low + 2 * margin) & (said < high - 2 * margin)
        return ops.all(same, axis=(1, 2, 3)) & ops.any(inside, axis=(1, 2, 3))

    def _to_model(self, frame: Tensor) -> Tensor:
        return self.units.to_model(frame[:, None], 1)[:, 0]


def _flat(last: Tensor, estimate: Tensor, own: object) -> Batch:
    state = {f"{STATE}{index}": each for index, each in enumerate(keras.tree.flatten(own))}
    return {
        name: ops.cast(each, "float32") if keras.backend.is_float_dtype(each.dtype) else each
        for name, each in (state | {LAST_SEEN: last, ESTIMATE: estimate}).items()
    }
