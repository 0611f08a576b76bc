"""Writing, checking and training recipes."""

import dataclasses
import os
from pathlib import Path
from typing import Any

import numpy as np

from vp_keras.api.backends import require_tensorflow
from vp_keras.api.loading import load
from vp_keras.api.run import Run
from vp_keras.data.dataset import Splits, stack
from vp_keras.errors import UserError
from vp_keras.evaluation.scoring import check_scoring
from vp_keras.files import write_bytes, write_json, write_text
from vp_keras.pictures.sheets import comparison_gif
from vp_keras.recipes import Recipe, RecipeSource
from vp_keras.recipes.sections import Parts
from vp_keras.runs import evidence
from vp_keras.starter import draft_recipe
from vp_keras.training.starting import open_data, starting_model

SAMPLE_CLIPS = 4


def init(
    data: str | os.PathLike[str],
    *overrides: str,
    output: str | os.PathLike[str] = "recipe.yaml",
    model: str | None = None,
) -> dict[str, Any]:
    """Looks at a file or folder, and writes a commented recipe that trains on it as it stands.

    Args:
        data: The videos, frames or arrays.
        overrides: What the files cannot tell, such as `data.axes=NTCHW`, or any other choice.
        output: The recipe's file, which must be new.
        model: A model's name, which also decides the task. Default: `convlstm`, or `cpnet` for a
            folder per class.

    Returns:
        What `check` returns for that recipe, and `findings` about the files.
    """
    target = Path(output)
    if target.exists():
        raise UserError(f"{target} exists. Remove it, or name another file with -o.")
    draft = draft_recipe(Path(data), overrides, model)
    plan = Recipe(draft.values)
    parts, _ = plan.build()
    with plan.locating("data"):
        splits = parts.data.damaged(draft.splits)
    check_scoring(parts, splits.description)
    report = _report(plan, parts, splits)
    write_text(target, draft.text(target.parent))
    return report | {"findings": draft.findings}


def train(
    recipe: RecipeSource, *overrides: str, output: str | os.PathLike[str] | None = None
) -> Run | Any:
    """Trains a recipe, or resumes its run, then scores it into the run's `scores.json`.

    Args:
        recipe: A file, a packaged name, or a mapping shaped like the YAML.
        overrides: Such as `train.steps=100`.
        output: The run folder. Default: `runs/<the recipe's name>`.

    Returns:
        The run. Among several workers, all but the chief get None.
    """
    require_tensorflow("Training")
    from vp_keras.training.fit import fit

    plan = Recipe(recipe, overrides)
    path = Path("runs", plan.short_name) if output is None else Path(output)

    def score(splits: Splits, parts: Parts) -> Run:
        run = load(path)
        scored = run.score_on(splits, parts.eval)
        write_bytes(run.folder.forecast, scored.preview)
        evidence.store(run.folder, scored.evidence(), parts.data)
        write_json(run.folder.scores, scored.scores)  # Last, so that it marks a finished run.
        return run

    return fit(plan, path, score)


def check(recipe: RecipeSource, *overrides: str) -> dict[str, Any]:
    """Does all of training's checks, and reports what they found.

    Returns:
        `data` (its description), `splits`, `notes`, `parameters`, and from a few training clips,
        `sample_range` and `sample_gif`.
    """
    plan = Recipe(recipe, overrides)
    parts, _ = plan.build()
    return _report(plan, parts, open_data(plan, parts))


def _report(plan: Recipe, parts: Parts, splits: Splits) -> dict[str, Any]:
    model, _ = starting_model(plan, parts, splits)
    data = model.data
    sample = stack(splits.train[i] for i in splits.train.spread(SAMPLE_CLIPS))["frames"]
    return {
        "data": dataclasses.asdict(data),
        "splits": {
            name: {"sequences": len(clips.spans), "clips": len(clips)}
            for name, clips in splits.by_name().items()
        },
        "notes": list(splits.notes),
        "parameters": model.count_params(),
        "sample_range": [float(each.reduce(sample, None)) for each in (np.fmin, np.fmax)],
        "sample_gif": comparison_gif({"train": sample}, data.context, data.shown_range),
    }
