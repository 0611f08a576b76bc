"""Saving and restoring the state of training."""

import math
from pathlib import Path

import tensorflow as tf

from vp_keras.errors import UserError
from vp_keras.training.trainer import Trainer

KEPT = 2


class Checkpoints:
    """The latest checkpoints. One becomes the latest only once it is whole."""

    def __init__(self, folder: Path, trainer: Trainer) -> None:
        self.trainer = trainer
        self.best = tf.Variable(math.inf, dtype=tf.float64)
        """The monitored validation score of the best weights, signed so that lower is better."""
        state = [variable.value for variable in trainer.state()]
        self.checkpoint = tf.train.Checkpoint(state=state, best=self.best)
        self.manager = tf.train.CheckpointManager(self.checkpoint, str(folder), KEPT, None, "step")

    def restore(self) -> None:
        if latest := self.manager.latest_checkpoint:
            try:
                self.checkpoint.restore(latest).assert_consumed()
            except (tf.errors.OpError, AssertionError, ValueError, IndexError) as error:
                raise UserError(f"The checkpoint {latest} is damaged: {error}") from error

    def save(self) -> None:
        self.manager.save(self.trainer.steps_done)
