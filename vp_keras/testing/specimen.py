"""One model under test, trained once for all the checks."""

import contextlib
import csv
import functools
import json
import math
from collections.abc import Iterator
from pathlib import Path

import keras
import numpy as np

from vp_keras import api
from vp_keras.data.dataset import Splits, stack
from vp_keras.errors import UserError
from vp_keras.evaluation.scoring import validation_settings
from vp_keras.recipes import Recipe, RecipeSource
from vp_keras.recipes.sections import Parts
from vp_keras.testing.results import arrays, results
from vp_keras.typing import Batch

CLIPS = 3
LEAST_GAIN = 0.1  # Of the untrained model's score.
FIRST_TRY = 1 / 8  # Of the recipe's steps. Most models have learnt enough by then.


class Specimen:
    """A recipe's model and data. Each part is made when a check first asks for it.

    Attributes:
        folder: Scratch space.
        is_trained: Whether `run` has been made.
    """

    def __init__(
        self, name: str, source: RecipeSource, overrides: tuple[str, ...], folder: Path
    ) -> None:
        self.source, self.overrides, self.folder = source, overrides, folder
        self.recipe = Recipe(source, overrides)
        named = self.recipe.tree.nearest(["model", "type"]).value
        if named != name:
            raise UserError(f"To check {name!r}, the model.type of {self.recipe.name} must be it.")
        self.is_trained = False

    @functools.cached_property
    def parts(self) -> Parts:
        return self.recipe.build()[0]

    @functools.cached_property
    def splits(self) -> Splits:
        with self.recipe.locating("data"):
            return self.parts.data.splits()

    @functools.cached_property
    def clips(self) -> Batch:
        """A few whole training clips, each with an `id`."""
        train = self.splits.train
        clips = stack(train[index] for index in train.spread(CLIPS))
        if (count := len(clips["frames"])) < 2:
            raise UserError("The checks need at least two training clips.")
        return clips | {"id": np.arange(1, count + 1, dtype="int32")}

    @functools.cached_property
    def run(self) -> api.Run:
        """The run after a share of the recipe's steps or, if that taught it too little, all."""
        total, resolved = self.parts.train.steps, self.recipe.build()[1]
        for steps in sorted({math.ceil(FIRST_TRY * total), total}):
            run = api.train(
                self.source,
                *self.overrides,
                f"train.steps={steps}",
                "train.validate_first=true",
                "train.keep=best",
                # The final scores, of the reloaded weights, then repeat the best validation.
                "eval.split=validation",
                f"eval.clips={self.parts.train.validation_clips or 'null'}",
                f"eval.metrics=[{json.dumps(resolved['train']['monitor'])}]",
                "eval.baselines=null",
                "eval.hindsight=false",
                "eval.convention=default",
                f"eval.samples={validation_settings(self.parts).samples}",
                "eval.seed=0",
                output=self.folder / f"run-{steps}",
            )
            if self.has_learnt(run):
                break
        self.is_trained = True
        return run

    @functools.cached_property
    def expected(self) -> Batch:
        """The trained model's outputs and losses for `clips`."""
        with unchanged(self.run.model):
            return arrays(results(self.run.model, self.clips))

    def first_and_best(self, run: api.Run) -> tuple[float, float]:
        """Returns the monitor's score before training and at its best. NaN is undefined."""
        monitor = self.parts.train.monitor
        with run.folder.history.open(encoding="utf-8") as file:
            scores = [float(row[f"val_{monitor.name}"] or "nan") for row in csv.DictReader(file)]
        defined = [score for score in scores if not math.isnan(score)]
        return scores[0], min(defined, key=monitor.badness, default=math.nan)

    def has_learnt(self, run: api.Run) -> bool:
        first, best = self.first_and_best(run)
        badness = self.parts.train.monitor.badness
        return badness(first) - badness(best) > LEAST_GAIN * abs(first)


@contextlib.contextmanager
def unchanged(model: keras.Model) -> Iterator[None]:
    """Undoes what the block does to the model's variables, such as updating a batch norm."""
    values = [keras.ops.convert_to_numpy(variable) for variable in model.variables]
    try:
        yield
    finally:
        for variable, value in zip(model.variables, values, strict=True):
            variable.assign(value)
