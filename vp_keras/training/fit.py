"""Taking a recipe to a trained run."""

import contextlib
import dataclasses
import errno
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from vp_keras.data import Splits
from vp_keras.description import Description
from vp_keras.errors import UserError
from vp_keras.models import InUnits
from vp_keras.progress import console, progress
from vp_keras.recipes import Recipe, to_yaml
from vp_keras.recipes.sections import Parts
from vp_keras.runs import provenance
from vp_keras.runs.claim import Claim
from vp_keras.runs.folder import RunFolder
from vp_keras.text import one_line
from vp_keras.training.checkpoints import Checkpoints
from vp_keras.training.lockstep import run_steps
from vp_keras.training.starting import open_data, seeded_parts, starting_model
from vp_keras.training.supervisor import Supervisor, copy_values
from vp_keras.training.trainer import Trainer, make_trainer
from vp_keras.training.workers import Workers, join

Result = TypeVar("Result")


def fit(recipe: Recipe, path: Path, finish: Callable[[Splits, Parts], Result]) -> Result | None:
    """Trains into `path`, or resumes the run there. Nothing is written until all is checked.

    The chief then calls `finish`, still holding the folder, and returns its result. Other workers
    never look at `path`, and return None.
    """
    workers, chief, supervisor, result = join(recipe), None, None, None
    with workers.explaining_departures(), contextlib.ExitStack() as held:
        with workers.together():
            parts, resolved = seeded_parts(recipe)
            if workers.is_chief:
                chief = Chief(held.enter_context(Claim(RunFolder(path))), parts, resolved)
            splits = open_data(recipe, parts)
            data = chief.choose_model(recipe, splits) if chief else splits.description
        data = _agree(workers, parts, resolved, splits, data)
        splits = dataclasses.replace(splits, description=data)
        trainer = make_trainer(recipe, parts.train, data, workers.strategy)

        with workers.together():
            if chief:
                checkpoints = chief.restore(trainer)
                held.enter_context(_explaining_writes(checkpoints))
        _share_state(workers, trainer)
        with progress("training") as on_progress:
            with workers.together():
                feed = trainer.feed(splits.train, parts.train.augment)
                if chief:
                    supervisor = Supervisor(chief.model, parts, splits, checkpoints, on_progress)
                    chief.open_folder(supervisor, splits)
            run_steps(trainer, feed, workers, supervisor)
        with workers.together():
            if chief:
                result = finish(splits, parts)
    return result


class Chief:
    """What the worker that holds the run folder does before the first step, in order."""

    def __init__(self, claim: Claim, parts: Parts, resolved: dict[str, Any]) -> None:
        self.claim, self.folder = claim, claim.folder
        self.parts, self.resolved = parts, resolved
        if self.folder.holds_a_run():
            provenance.check_same_recipe(self.folder, resolved, parts.data)
        else:
            self.folder.check_vacant()

    def choose_model(self, recipe: Recipe, splits: Splits) -> Description:
        if self.folder.holds_a_run():
            provenance.check_same_data(self.folder, splits)
        if self.folder.saved_checkpoints():
            self.model = InUnits(self.parts.model, self.folder.description())
        else:
            self.model, self.sources = starting_model(recipe, self.parts, splits)
        return self.model.data

    def restore(self, trainer: Trainer) -> Checkpoints:
        copy_values(self.model.variables, trainer.model.variables)
        checkpoints, path = Checkpoints(self.folder, trainer), self.folder.path
        checkpoints.restore()
        if checkpoints.step > self.parts.train.steps:
            raise UserError(f"{path} has trained {checkpoints.step} steps, more than train.steps.")
        if not checkpoints.step and self.folder.scores.exists():
            raise UserError(
                f"{path} is trained, but has no checkpoint to go on from. Choose another."
            )
        return checkpoints

    def open_folder(self, supervisor: Supervisor, splits: Splits) -> None:
        folder, done, steps = self.folder, supervisor.step, self.parts.train.steps
        self.claim.take()
        folder.sweep()
        if done:
            folder.write_recipe(self.resolved)
        else:
            folder.create(self.resolved, splits.description, self.sources)
        if done < steps:
            for outdated in (folder.scores, folder.forecast):
                outdated.unlink(missing_ok=True)
        supervisor.rewind(to_yaml(self.resolved))
        sizes = ", ".join(f"{len(clips):,} {name}" for name, clips in splits.by_name().items())
        notes = map(one_line, splits.notes)
        console.print(f"{self.model.count_params():,} parameters; clips: {sizes}.", *notes)
        if (devices := supervisor.trainer.distribute_strategy.num_replicas_in_sync) > 1:
            console.print(f"Training on {devices} devices.")
        if done:
            console.print(f"{folder.path} has trained {done} of {steps} steps.")


def _agree(
    workers: Workers, parts: Parts, resolved: dict[str, Any], splits: Splits, data: Description
) -> Description:
    """Checks that all workers have the chief's recipe and data, and returns its description."""
    if workers.count == 1:
        return data
    plan = {"recipe": resolved, "sources": provenance.sources_of(splits)}
    chiefs = workers.told_by(0, plan | {"data": dataclasses.asdict(data)})
    with workers.together():
        provenance.check_same_as_chief(chiefs, json.loads(json.dumps(plan)), parts.data)
    return Description.from_json(chiefs["data"])


def _share_state(workers: Workers, trainer: Trainer) -> None:
    if workers.count > 1:
        state = trainer.state()
        values = workers.from_chief([variable.numpy() for variable in state])
        for variable, value in zip(state, values, strict=True):
            variable.assign(value)


@contextlib.contextmanager
def _explaining_writes(checkpoints: Checkpoints) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise OSError(
            error.errno,
            f"{os.strerror(error.errno)}, in writing {checkpoints.folder.path}. "
            f"{checkpoints.reassurance()} Make room, and the same command resumes.",
        ) from error
