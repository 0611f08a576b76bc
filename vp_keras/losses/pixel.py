"""Losses that compare frames pixel by pixel."""

from typing import ClassVar

from keras import ops

from vp_keras.components import Component
from vp_keras.errors import OptionError
from vp_keras.layers import serializable
from vp_keras.typing import Positive, Tensor

Bounds = tuple[Tensor, Tensor]


class Loss(Component):
    """The mean of a pixel error over each clip.

    Args:
        weight: Multiplies the term.
    """

    kind = "losses"
    name: ClassVar[str]

    def __init__(self, weight: Positive = 1.0) -> None:
        self.weight = weight

    def error(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        raise NotImplementedError

    def __call__(self, y_true: Tensor, y_pred: Tensor, valid: Tensor | None = None) -> Tensor:
        """Maps `(B, T, H, W, C)` to `(B,)`, leaving out the pixels where `valid` is 0."""
        return self._mean(self.error(y_true, y_pred), valid)

    def of_scaled(
        self, y_true: Tensor, y_pred: Tensor, valid: Tensor | None, bounds: Bounds
    ) -> Tensor:
        """What models call. The frames' 0 and 1 stand for `bounds` in the data's units."""
        return self(y_true, y_pred, valid)

    def _mean(self, error: Tensor, valid: Tensor | None) -> Tensor:
        axes = (1, 2, 3, 4)
        if valid is None:
            return self.weight * ops.mean(error, axes)
        valid = ops.broadcast_to(ops.cast(valid, error.dtype), ops.shape(error))
        return self.weight * ops.sum(error * valid, axes) / ops.maximum(ops.sum(valid, axes), 1)


@serializable
class SquaredError(Loss):
    """Mean squared error."""

    name = "mse"

    def error(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        return ops.square(y_pred - y_true)


@serializable
class AbsoluteError(Loss):
    """Mean absolute error."""

    name = "mae"

    def error(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        return ops.abs(y_pred - y_true)


def listed(loss: Loss | list[Loss] | None) -> list[Loss]:
    """Returns the terms that a model's `loss` option names. The default is `mse`."""
    terms = list(loss) if isinstance(loss, list) else [loss or SquaredError()]
    if len({term.name for term in terms}) < len(terms):
        raise OptionError("loss", "It lists one loss twice.")
    return terms
