"""Timing the code that `vpk predict` and `vpk train` run."""

import itertools
import resource
import sys
import time
from typing import Any

import keras

from vp_keras.data import Clips
from vp_keras.data.stream import training_batches
from vp_keras.description import Description
from vp_keras.evaluation.inference import Inference
from vp_keras.models import InUnits
from vp_keras.recipes import Recipe
from vp_keras.training.fit import seeded_parts
from vp_keras.training.trainer import make_trainer
from vp_keras.training.workers import join
from vp_keras.typing import Batch


class RandomClips(Clips):
    def __init__(self, data: Description) -> None:
        self.data = data

    def __len__(self) -> int:
        return 1000

    def __getitem__(self, index: int) -> Batch:
        return {name: value[0] for name, value in self.data.random_batch(1, index).items()}


def bench(recipe: Recipe, mode: str, repeats: int) -> dict[str, Any]:
    """Times `1 + repeats` forecasts of `train.batch_size` random clips, or as many updates."""
    workers = join(recipe) if mode == "train" else None
    parts, _ = seeded_parts(recipe)
    with recipe.locating("data"):
        data = parts.data.describe()
    batch_size = parts.train.batch_size
    stamps: list[float] = []

    def stamp(batch: Any = None, logs: Any = None) -> None:
        stamps.append(time.perf_counter())

    if workers:
        clock = keras.callbacks.LambdaCallback(on_train_begin=stamp, on_train_batch_end=stamp)
        trainer = make_trainer(recipe, parts.train, data, workers.strategy)
        trainer.run(trainer.feed(RandomClips(data), augment=None), 1 + repeats, clock)
    else:
        inference = Inference(InUnits(parts.model, data), parts.eval.batch_size)
        batches = training_batches(RandomClips(data), data, batch_size, seed=0)
        inputs = data.inputs(next(batches.as_numpy_iterator()))
        stamp()
        for _ in range(1 + repeats):
            inference(inputs, data.horizon)
            stamp()
    first, *rest = (end - start for start, end in itertools.pairwise(stamps))
    return {
        "mode": mode,
        "batch": batch_size,
        "seconds": min(rest),
        "first_call_seconds": first,
        "peak_memory_bytes": _peak_memory(),
    }


def _peak_memory() -> int:
    """The most that this process has held in main memory."""
    # macOS counts bytes, Linux kilobytes.
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
