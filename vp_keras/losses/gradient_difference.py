"""A loss on edges, which blur cannot satisfy."""

from typing import Any, Literal

from keras import ops

from vp_keras.layers import serializable
from vp_keras.losses.pixel import Loss
from vp_keras.typing import Tensor


@serializable
class GradientDifference(Loss):
    """Mean absolute error of the differences between adjacent pixels, down plus across.

    A difference counts only if both its pixels have data. The borders are not padded.

    Args:
        form: `signed` compares the differences. `magnitude` compares their absolute values, as
            Mathieu et al. (2016) do, and so cannot tell an edge from its negative.
    """

    name = "gdl"

    def __init__(self, form: Literal["signed", "magnitude"] = "signed", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.form = form

    def __call__(self, y_true: Tensor, y_pred: Tensor, valid: Tensor | None = None) -> Tensor:
        if valid is not None:
            valid = ops.broadcast_to(ops.cast(valid, y_pred.dtype), ops.shape(y_pred))
        total = ops.zeros(ops.shape(y_pred)[:1], y_pred.dtype)
        for axis in (2, 3):
            if y_pred.shape[axis] == 1:
                continue
            true, predicted = (ops.subtract(*_neighbours(y, axis)) for y in (y_true, y_pred))
            if self.form == "magnitude":
                true, predicted = ops.abs(true), ops.abs(predicted)
            both = None if valid is None else ops.minimum(*_neighbours(valid, axis))
            total = total + self._mean(ops.abs(predicted - true), both)
        return total


def _neighbours(x: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    """Returns `x` without its first entry along `axis`, and without its last."""
    before = (slice(None),) * axis
    return x[(*before, slice(1, None))], x[(*before, slice(None, -1))]
