"""Training into a run folder, and scoring one, on Keras's JAX backend.

The batches, noise, validation and choice of weights are those of `vpk train`. There are no
checkpoints, no TensorBoard logs and no augmentation.
"""

import contextlib
import dataclasses
import itertools
import math

import jax
import numpy as np

from benchmarks import jax_steps
from vp_keras import TrainingDiverged, UserError
from vp_keras.data.dataset import stack
from vp_keras.data.statistics import fitted
from vp_keras.evaluation.inference import Inference
from vp_keras.evaluation.scoring import evaluation, score, validation_settings
from vp_keras.files import write_bytes, write_json
from vp_keras.recipes import Recipe
from vp_keras.runs import evidence, provenance
from vp_keras.runs.folder import RunFolder
from vp_keras.runs.history import History
from vp_keras.training.on_jax import JaxTrainer


def drawn(clips, settings):
    """Yields the batches that `vpk train` would draw."""
    size = settings.batch_size
    for first in range(0, settings.steps * size, size):
        yield stack(clips.draw(first + row, settings.seed) for row in range(size))


def train(source, overrides, path, batches=drawn, turn=None):
    """Trains a new run, holding the semaphore `turn` if several share a device."""
    folder, (parts, resolved) = RunFolder(path), Recipe(source, overrides).build()
    settings, splits = parts.train, parts.data.splits()
    if settings.augment or settings.from_run:
        raise UserError("Only `vpk train` offers augment and from_run.")
    folder.check_vacant()
    data = fitted(splits)
    _, model = jax_steps.build(source, [*overrides, "train.precision=float32"], data)
    in_float32 = settings.precision == "float32"
    trained = model if in_float32 else jax_steps.build(source, overrides, data)[1]
    trainer, feed = JaxTrainer(trained, settings), batches(splits.train, settings)
    inference = Inference(model, parts.eval.batch_size)
    validation = evaluation(inference, splits, validation_settings(parts))
    folder.create(resolved, data, provenance.sources_of(splits))

    history, least, monitor = History(folder.history, 0), math.inf, settings.monitor
    for losses in _stretches(trainer, feed, turn or contextlib.nullcontext()):
        for variable, value in zip(model.variables, jax.device_get(trainer.weights), strict=True):
            variable.assign(value)
        scores, row = validation.run().scores, {"loss": float(np.mean(losses))} if losses else {}
        badness = monitor.badness(scores["metrics"][monitor.name])
        if not np.isfinite([badness, *losses]).all():
            raise TrainingDiverged(f"{path} is not finite by step {trainer.done}.")
        if parts.keeps_last or badness <= least:
            folder.save_weights(model)
            least = badness
        rival = validation.baseline
        row |= {f"val_{name}": value for name, value in scores["metrics"].items()}
        row |= {f"{rival}_{name}": value for name, value in scores["baselines"][rival].items()}
        history.append(trainer.done, row)


def _stretches(trainer, feed, turn):
    """Trains, and whenever validation is due, yields the losses since the last."""
    settings, steps = trainer.settings, map(trainer.step, feed)
    every = settings.validate_every or settings.checkpoint_every
    if settings.validate_first:
        yield []
    steps = itertools.chain([next(steps)], steps)  # The first compiles, and so takes no turn.
    with turn:
        while losses := list(itertools.islice(steps, every)):
            yield jax.device_get(losses)


class Run:
    """A run folder with its best weights, in float32, and its data."""

    def __init__(self, path):
        self.folder = RunFolder(path)
        description = self.folder.description()
        self.parts, self.model = jax_steps.build(
            self.folder.recipe, ["train.precision=float32"], description
        )
        self.folder.load_weights(self.model)
        self.splits = self.parts.data.splits()
        self.inference = Inference(self.model, self.parts.eval.batch_size)

    def score(self, split):
        """Scores `split` as `vpk eval` would."""
        provenance.check_unseen(self.folder, self.splits.by_name()[split], split)
        return score(self.inference, self.splits, dataclasses.replace(self.parts.eval, split=split))

    def finish(self):
        """Writes the files that `vpk train` ends with, and returns the scores."""
        scored = self.score(self.parts.eval.split)
        write_bytes(self.folder.forecast, scored.preview)
        evidence.store(self.folder, scored.evidence(), self.parts.data)
        write_json(self.folder.scores, scored.scores)
        return scored.scores
