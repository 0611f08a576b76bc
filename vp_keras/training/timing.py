"""Timing the code that `vpk predict` and `vpk train` run."""

import itertools
import resource
import sys
import time
from collections.abc import Callable
from typing import Any

import keras

from vp_keras.data import Clips
from vp_keras.description import Description
from vp_keras.evaluation.inference import Inference
from vp_keras.models import InUnits
from vp_keras.recipes import Recipe
from vp_keras.recipes.sections import Parts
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
    stamps: list[float] = []

    def stamp() -> bool:
        """Notes the time, and says whether to go on."""
        stamps.append(time.perf_counter())
        return len(stamps) <= 1 + repeats or stamps[-1] - stamps[1] < seconds

    updates = _jax_updates if keras.backend.backend() == "jax" else _updates
    parts = (updates if mode == "train" else _forecasts)(recipe, stamp)
    first, *rest = (end - start for start, end in itertools.pairwise(stamps))
    return {
        "mode": mode,
        "batch": parts.train.batch_size,
        "precision": parts.train.precision if mode == "train" else "float32",
        "seconds": min(rest),
        "first_call_seconds": first,
        "compile_seconds": max(0.0, first - min(rest)),
        "peak_memory_bytes": _peak_memory(),
    }


def _built(recipe: Recipe) -> tuple[Parts, Description]:
    parts, _ = recipe.build()
    with recipe.locating("data"):
        return parts, parts.data.describe()


def _forecasts(recipe: Recipe, stamp: Callable[[], bool]) -> Parts:
    parts, data = _built(recipe)
    inference = Inference(InUnits(parts.model, data), parts.eval.batch_size)
    inputs = data.inputs(data.random_batch(parts.train.batch_size, seed=0))
    while stamp():
        inference(inputs, data.horizon)
    return parts


def _updates(recipe: Recipe, stamp: Callable[[], bool]) -> Parts:
    from vp_keras.training.trainer import make_trainer
    from vp_keras.training.workers import join

    workers = join(recipe)
    parts, data = _built(recipe)
    trainer = make_trainer(recipe, parts.train, data, workers.strategy)

    def after_step(batch: int, logs: Any) -> None:
        trainer.stop_training = not stamp()

    clock = keras.callbacks.LambdaCallback(
        on_train_begin=lambda logs: stamp(), on_train_batch_end=after_step
    )
    trainer.run(trainer.feed(RandomClips(data), augment=None), MOST_STEPS, clock)
    return parts


def _jax_updates(recipe: Recipe, stamp: Callable[[], bool]) -> Parts:
    from vp_keras.training.on_jax import JaxTrainer
    from vp_keras.training.precision import policy

    parts, data = _built(recipe)
    with policy(parts.train.precision):
        model = InUnits(recipe.build()[0].model, data)
    with recipe.locating("train"):
        trainer = JaxTrainer(model, parts.train)
    batch = data.random_batch(parts.train.batch_size, seed=0)
    while stamp():
        trainer.step(batch).block_until_ready()
    return parts


def _peak_memory() -> int:
    """The most that this process has held in main memory."""
    # macOS counts bytes, Linux kilobytes.
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
