"""Checking and training recipes."""

import dataclasses
import os
from pathlib import Path
from typing import Any

import numpy as np

from vp_keras.api.run import Run, load
from vp_keras.data.dataset import stack
from vp_keras.files import replacing, write_json
from vp_keras.models import InUnits
from vp_keras.pictures.sheets import comparison_gif
from vp_keras.recipes import Recipe, RecipeSource
from vp_keras.training.fit import fit, open_data

SAMPLE_CLIPS = 4


def train(
    recipe: RecipeSource, *overrides: str, output: str | os.PathLike[str] | None = None
) -> Run:
    """Trains a recipe, or resumes its run, then scores it into the run's `scores.json`.

    Args:
        recipe: A file, a packaged name, or a mapping shaped like the YAML.
        overrides: Such as `train.steps=100`.
        output: The run folder. Default: `runs/<the recipe's name>`.
    """
    plan = Recipe(recipe, overrides)
    path = Path("runs", plan.short_name) if output is None else Path(output)
    fit(plan, path)
    run = load(path)
    scores, preview = run.score()
    write_json(run.folder.scores, scores)
    with replacing(run.folder.forecast) as draft:
        draft.write_bytes(preview)
    return run


def check(recipe: RecipeSource, *overrides: str) -> dict[str, Any]:
    """Does all of training's checks, and reports what they found.

    Returns:
        `data` (its description), `splits`, `notes`, `parameters`, and from a few training clips,
        `sample_range` and `sample_gif`.
    """
    plan = Recipe(recipe, overrides)
    parts, _ = plan.build()
    splits = open_data(plan, parts)
    data = splits.description
    sample = stack(splits.train[i] for i in splits.train.spread(SAMPLE_CLIPS))["frames"]
    return {
        "data": dataclasses.asdict(data),
        "splits": {
            name: {"sequences": len(clips.spans), "clips": len(clips)}
            for name, clips in splits.by_name().items()
        },
        "notes": list(splits.notes),
        "parameters": InUnits(parts.model, data).count_params(),
        "sample_range": [float(np.min(sample)), float(np.max(sample))],
        "sample_gif": comparison_gif({"train": sample}, data.context, data.range),
    }
