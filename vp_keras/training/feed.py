"""Taking batches from tf.data, whose threads call back into Python to read ahead."""

from collections.abc import Callable
from typing import Any, Self

import tensorflow as tf

from vp_keras.data import Clips
from vp_keras.typing import Batch


class Feed:
    """Gives a step its batch, or raises what reading it raised. Reading ends with the block.

    A process whose iterator is still reading ahead hangs at exit. So only this holds the iterator:
    Keras's own would outlive `fit`, in a reference cycle or a traceback.

    Ending an iterator waits for its autotuning thread, which can miss the signal and sleep on for
    up to a minute. A distributed iterator always has such a thread, so this reads a plain one.

    Args:
        batches: Makes this worker's data set, which has a batch for each of its devices in turn.

    Attributes:
        dataset: What `fit` must be given. Nothing is read from it.
    """

    def __init__(
        self,
        clips: Clips,
        strategy: tf.distribute.Strategy,
        batches: Callable[[Clips, tf.distribute.InputContext], tf.data.Dataset],
    ) -> None:
        self.clips, self.strategy = _Watched(clips), strategy
        options = tf.data.Options()
        options.autotune.enabled = False

        def own(context: tf.distribute.InputContext) -> tf.data.Dataset:
            self._own = batches(self.clips, context).with_options(options)
            return self._own

        self.dataset = strategy.distribute_datasets_from_function(own)

    def __enter__(self) -> Self:
        self._iterator = iter(self._own)
        return self

    def __exit__(self, *details: Any) -> None:
        del self._iterator

    def __next__(self) -> Batch:
        for_each_device = self.strategy.experimental_distribute_values_from_function
        try:
            return for_each_device(lambda _: next(self._iterator))
        except tf.errors.OpError as error:
            # A copy, raised outside this block, because its traceback leads to the iterator.
            failure = self.clips.failure or type(error)(None, None, error.message)
        raise failure


class _Watched(Clips):
    """Keeps the first error in drawing a clip. TensorFlow passes on only its text."""

    def __init__(self, clips: Clips) -> None:
        self.clips = clips
        self.failure: Exception | None = None

    def draw(self, number: int, seed: int) -> Batch:
        try:
            return self.clips.draw(number, seed)
        except Exception as error:
            self.failure = self.failure or error
            raise
