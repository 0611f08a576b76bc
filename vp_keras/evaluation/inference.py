"""The compiled inference that prediction, validation, scoring and `vpk bench` all run."""

import itertools
import math
from collections.abc import Iterable, Iterator

import numpy as np

from vp_keras import backend
from vp_keras.data.dataset import stack
from vp_keras.models import InUnits
from vp_keras.typing import Batch

BATCH_VALUES = 2**25


class Inference:
    """Runs a model on NumPy arrays, at most `batch_size` clips at a time, or fewer if large."""

    def __init__(self, model: InUnits, batch_size: int) -> None:
        self.data = model.data
        self.batch_size = batch_size
        self.function = backend.compile_function(model.infer, model.model.prefers_xla)

    def __call__(self, inputs: Batch, horizon: int, seed: int = 0, clip: bool = True) -> Batch:
        count, _, *frame_shape = inputs["frames"].shape
        size = self.even_batch_size(count, (self.data.context + horizon, *frame_shape))
        requests = ((_row(inputs, row), seed) for row in range(count))
        return stack(self.stream(requests, size, horizon, clip))

    def stream(
        self, requests: Iterable[tuple[Batch, int]], size: int, horizon: int, clip: bool
    ) -> Iterator[Batch]:
        """Yields the outputs for each clip's inputs and seed, reading `size` of them ahead."""
        requests = iter(requests)
        while group := list(itertools.islice(requests, size)):
            # A short last batch repeats a clip, since each new shape would be compiled anew.
            clips, seeds = zip(*group, *group[-1:] * (size - len(group)), strict=True)
            outputs = self.function(stack(clips), horizon, np.array(seeds, "int32"), clip)
            outputs = {name: np.asarray(value) for name, value in outputs.items()}
            yield from (_row(outputs, row) for row in range(len(group)))

    def even_batch_size(self, count: int, clip_shape: tuple[int, ...]) -> int:
        """Returns the batch size that covers `count` clips with the least padding."""
        most = min(self.batch_size, max(1, BATCH_VALUES // math.prod(clip_shape)))
        batches = -(-count // most)
        return -(-count // batches)


def _row(batch: Batch, row: int) -> Batch:
    return {name: value[row] for name, value in batch.items()}
