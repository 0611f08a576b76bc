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

    Args:
        distribute: Makes the distributed data set from clips.
    """

    def __init__(self, clips: Clips, distribute: Callable[[Clips], Any]) -> None:
        self.clips = _Watched(clips)
        self.dataset = distribute(self.clips)

    def __enter__(self) -> Self:
        self._iterator = iter(self.dataset)
        return self

    def __exit__(self, *details: Any) -> None:
        del self._iterator

    def __next__(self) -> Batch:
        try:
            return next(self._iterator)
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
