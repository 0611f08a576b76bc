"""Mixed precision."""

import contextlib
from collections.abc import Iterator

import keras

from vp_keras.typing import Tensor

FIRST_SCALE, LARGEST_SCALE = 2.0**15, 2.0**30
DOUBLE_EVERY = 500


@contextlib.contextmanager
def policy(name: str) -> Iterator[None]:
    """Gives a dtype policy to the layers made in the block, and to no others."""
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(name)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)


class LossScale:
    """A factor for each parameter group that keeps float16 gradients from underflowing.

    A pass that overflows is repeated at half the scale. Keras's `LossScaleOptimizer` would drop
    the update instead, judging by one device's gradients, and leave the schedules behind.
    """

    def __init__(self, group: str) -> None:
        self.variable = keras.Variable(
            FIRST_SCALE, trainable=False, aggregation="only_first_replica", name=f"{group}_scale"
        )

    def update(self, usable: Tensor, number: Tensor) -> None:
        """Takes the scale that every device could use in step `number`, and at times tries more."""
        import tensorflow as tf

        replica = tf.distribute.get_replica_context()
        own = tf.one_hot(replica.replica_id_in_sync_group, replica.num_replicas_in_sync, usable)
        scale = tf.reduce_min(replica.all_reduce("SUM", own))
        scale = tf.where((number + 1) % DOUBLE_EVERY == 0, 2 * scale, scale)
        self.variable.assign(tf.minimum(scale, LARGEST_SCALE))
