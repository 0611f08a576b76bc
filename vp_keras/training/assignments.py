"""Weights that a loss assigns, such as batch norm's statistics, rather than gradients move."""

from typing import Any

import keras
import tensorflow as tf

from vp_keras.errors import UserError
from vp_keras.typing import Tensor

Changes = dict[int, Tensor]
"""What to add to some of a model's `non_trainable_weights`, by their place in that list."""


class Assignments(keras.StatelessScope):
    """Holds back what one pass assigns to `weights`. The rest of the pass reads the new values.

    Made at once, assignments would differ between devices, and stay after a pass that overflowed.
    """

    def __init__(self, weights: list[keras.Variable]) -> None:
        super().__init__()
        self.weights = weights
        self.graph = tf.compat.v1.get_default_graph()

    def add_update(self, update: tuple[keras.Variable, Tensor]) -> None:
        variable, value = update
        if not any(variable is weight for weight in self.weights):
            variable._direct_assign(value)  # Such as a dropout's seed, which each pass must move.
        elif tf.compat.v1.get_default_graph() is self.graph:
            super().add_update((variable, tf.stop_gradient(value)))
        else:
            raise UserError(
                f"The model assigns {variable.path} inside a loop or a branch, where training "
                "cannot collect it. Assign it outside, or use group norm in place of batch norm."
            )

    def changes(self, share: Tensor) -> Changes:
        """Returns this pass's part of the mean change. Call it after leaving the scope."""
        return {
            place: share * tf.cast(value - weight.value, "float32")
            for place, weight in enumerate(self.weights)
            if (value := self.get_current_value(weight)) is not None
        }


def apply(weights: list[keras.Variable], changes: Changes) -> None:
    """Adds the sum of all devices' changes, whatever `aggregation` each weight was made with."""

    def add(variable: tf.Variable, total: Tensor) -> Any:
        total = tf.round(total) if variable.dtype.is_integer else total
        return variable.assign_add(tf.cast(total, variable.dtype))

    def across_devices(strategy: tf.distribute.Strategy, changes: Changes) -> None:
        pairs = [(change, weights[place].value) for place, change in changes.items()]
        totals = strategy.extended.batch_reduce_to("SUM", pairs)
        for total, (_, variable) in zip(totals, pairs, strict=True):
            strategy.extended.update(variable, add, args=(total,))

    if changes:
        tf.distribute.get_replica_context().merge_call(across_devices, args=(changes,))
