"""The compiled inference that prediction, validation, scoring and `vpk bench` all run."""

import numpy as np

from vp_keras import backend
from vp_keras.models import InUnits
from vp_keras.typing import Batch


class Inference:
    """Runs a model on NumPy arrays, at most `batch_size` clips at a time."""

    def __init__(self, model: InUnits, batch_size: int) -> None:
        self.data = model.data
        self.batch_size = batch_size
        self.function = backend.compile_function(model.infer, model.model.prefers_xla)

    def __call__(self, inputs: Batch, horizon: int, seed: int = 0, clip: bool = True) -> Batch:
        count = len(inputs["frames"])
        size = self.even_batch_size(count)
        parts = []
        for start in range(0, count, size):
            # A short last batch repeats a clip, since each new shape would be compiled anew.
            rows = np.minimum(np.arange(start, start + size), count - 1)
            batch = {name: value[rows] for name, value in inputs.items()}
            parts.append(self.function(batch, horizon, np.full(size, seed, "int32"), clip))
        return {name: np.concatenate([part[name] for part in parts])[:count] for name in parts[0]}

    def even_batch_size(self, count: int) -> int:
        """Returns the batch size that covers `count` clips with the least padding."""
        batches = -(-count // self.batch_size)
        return -(-count // batches)
