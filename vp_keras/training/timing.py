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

MOST_STEPS = 2**31 - 1


class RandomClips(Clips):
    def __init__(self, data: Description) -> None:
        self.data = data

    def __len__(self) -> int:
        return 1000

    def __getitem__(self, index: int) -> Batch:
        return {name: value[0] for name, value in self.data.random_batch(1, index).items()}


def bench(recipe: Recipe, mode: str, repeats: int, seconds: float = 0.0) -> dict[str, Any]:
    """Times forecasts of `train.batch_size` random clips, or updates on as many.

    After the first call it makes at least `repeats`, and goes on until those have taken `seconds`.
    Forecasts are in float32 whatever `train.precision` is, as those of `vpk predict` are.
    """
    workers = join(recipe) if mode == "train" else None
    parts, _ = seeded_parts(recipe)
    with recipe.locating("data"):
        data = parts.data.describe()
    batch_size = parts.train.batch_size
    stamps: list[float] = []

    def stamp(logs: Any = None) -> None:
        stamps.append(time.perf_counter())

    def enough() -> bool:
        return len(stamps) > 1 + repeats and stamps[-1] - stamps[1] >= seconds

    if workers:
        trainer = make_trainer(recipe, parts.train, data, workers.strategy)

        def after_step(batch: int, logs: Any) -> None:
            stamp()
            trainer.stop_training = enough()

        clock = keras.callbacks.LambdaCallback(on_train_begin=stamp, on_train_batch_end=after_step)
        trainer.run(trainer.feed(RandomClips(data), augment=None), MOST_STEPS, clock)
    else:
        inference = Inference(InUnits(parts.model, data), parts.eval.batch_size)
        batches = training_batches(RandomClips(data), data, batch_size, seed=0)
        inputs = data.inputs(next(batches.as_numpy_iterator()))
        stamp()
        while not enough():
            inference(inputs, data.horizon)
            stamp()
    first, *rest = (end - start for start, end in itertools.pairwise(stamps))
    return {
        "mode": mode,
        "batch": batch_size,
        "precision": parts.train.precision if workers else "float32",
        "seconds": min(rest),
        "first_call_seconds": first,
        "compile_seconds": max(0.0, first - min(rest)),
        "peak_memory_bytes": _peak_memory(),
    }


def _peak_memory() -> int:
    """The most that this process has held in main memory."""
    # macOS counts bytes, Linux kilobytes.
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
