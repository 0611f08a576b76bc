"""Taking a recipe to a trained run."""

import contextlib
import dataclasses
from pathlib import Path
from typing import Any

import keras

from vp_keras.data import Splits
from vp_keras.data.statistics import fitted
from vp_keras.data.stream import training_batches
from vp_keras.errors import OptionError, UserError
from vp_keras.evaluation.scoring import check_scoring
from vp_keras.models import InUnits
from vp_keras.progress import console, progress
from vp_keras.recipes import Recipe, to_yaml
from vp_keras.recipes.sections import Parts
from vp_keras.runs import provenance
from vp_keras.runs.folder import RunFolder
from vp_keras.training import fine_tuning
from vp_keras.training.board import Board
from vp_keras.training.checkpoints import Checkpoints
from vp_keras.training.supervisor import Supervisor
from vp_keras.training.trainer import Trainer, make_strategy


def seeded_parts(recipe: Recipe) -> tuple[Parts, dict]:
    """Builds a recipe so that its initial weights follow from `train.seed`."""
    # Initialisers take their seeds when layers are constructed, so the seed is read first.
    keras.utils.set_random_seed(recipe.build()[0].train.seed)
    return recipe.build()


def open_data(recipe: Recipe, parts: Parts) -> Splits:
    """Reads the data, and checks that it can be scored."""
    with recipe.locating("data"), progress("reading the data"):
        splits = parts.data.open()
    check_scoring(parts, splits.description)
    return splits


def starting_model(recipe: Recipe, parts: Parts, splits: Splits) -> tuple[InUnits, dict]:
    """Returns the model of a new run, and the spans of frames that will have shaped it."""
    data, sources = fitted(splits), provenance.sources_of(splits)
    if parts.train.from_run is None:
        model = InUnits(parts.model, data)
    else:
        parent = RunFolder(parts.train.from_run)
        with recipe.locating("train"):
            model = fine_tuning.model_from(parent, parts.model, data)
        provenance.check_unseen(parent, splits.by_name()[parts.eval.split], parts.eval.split)
        sources["inherited"] = provenance.all_seen(parent)
    with recipe.locating("train"):
        _check_augment(parts, model)
    return model, sources


def _check_augment(parts: Parts, model: InUnits) -> None:
    data = model.data
    try:
        for transform in parts.train.augment or ():
            data = transform.check(data)
    except UserError as error:
        raise OptionError("augment", str(error)) from error
    if data.frame_shape != model.data.frame_shape and model.model.fixes_frame_size:
        raise OptionError("augment", "It changes the frame size, which the model's weights fix.")


def fit(recipe: Recipe, path: Path) -> tuple[Splits, Parts]:
    """Trains into `path`, or resumes the run there. Nothing is written until all is checked."""
    folder = RunFolder(path)
    parts, resolved = seeded_parts(recipe)
    if resuming := folder.holds_a_run():
        provenance.check_same_recipe(folder, resolved)
    else:
        folder.check_vacant()
    splits, settings = open_data(recipe, parts), parts.train
    if resuming:
        provenance.check_same_data(folder, splits)
    with recipe.locating("train"):
        strategy = make_strategy(settings)
    sources: dict[str, Any] = {}
    with strategy.scope():
        if resuming and any(folder.checkpoints.glob("step-*")):
            model = InUnits(parts.model, folder.description())
        else:
            model, sources = starting_model(recipe, parts, splits)
        trainer = Trainer(model, settings)
    splits = dataclasses.replace(splits, description=model.data)
    checkpoints = Checkpoints(folder.checkpoints, trainer)
    checkpoints.restore()
    done = trainer.steps_done
    if done > settings.steps:
        raise UserError(f"{path} has trained {done} steps, more than train.steps.")
    if not done and folder.scores.exists():
        raise UserError(f"{path} is trained, but has no checkpoint to go on from. Choose another.")

    if resuming:
        folder.sweep()
    if done:
        folder.write_recipe(resolved)
    else:
        folder.create(resolved, splits.description, sources)
    sizes = ", ".join(f"{len(clips):,} {name}" for name, clips in splits.by_name().items())
    console.print(f"{trainer.model.count_params():,} parameters; clips: {sizes}.", *splits.notes)
    if done:
        console.print(f"{path} has trained {done} of {settings.steps} steps.")
    if done == settings.steps:
        return splits, parts

    batches = training_batches(
        splits.train, splits.description, settings.batch_size, settings.seed, done, settings.augment
    )
    with contextlib.closing(Board(folder.logs)) as board, progress("training") as on_progress:
        board.recipe(to_yaml(resolved), done)
        supervisor = Supervisor(folder, parts, splits, checkpoints, board, on_progress)
        trainer.fit(
            batches,
            steps_per_epoch=settings.steps - done,
            callbacks=[supervisor],
            shuffle=False,
            verbose=0,
        )
    return splits, parts
