"""Trains recipes on digits that vanish, and scores their labels, imputation and prediction.

    python -m benchmarks.vanishing_digits data.path=path/to/mnist -o runs/vanishing

An argument with `=` overrides every recipe, as in `eval.split=validation`. Prints a Markdown table,
and keeps each run and a picture of its slots in the output folder. A trained run is only
scored. With several digits, as in `dive/two_digits`, it also measures whether slots separate them.
"""

import argparse
import json
from pathlib import Path

import numpy as np

import vp_keras
from benchmarks import slots
from vp_keras.recipes import Recipe

RECIPES = "dive/small", "dive/small_no_imputation", "ddpae/small"
BASELINES = {"constant_0": "black", "persistence": "persistence"}


def measure(name, overrides, seed, output):
    """Returns the scores of one run, and those of the baselines."""
    recipe = Recipe(name, overrides)
    folder, (parts, _) = output / f"{recipe.short_name}-{seed}", recipe.build()
    run = vp_keras.train(name, *overrides, f"train.seed={seed}", output=folder)
    scores = json.loads(run.folder.scores.read_bytes())
    clips = parts.data.splits().by_name()[scores["protocol"]["split"]]
    slots.picture(run.model, clips).save(folder.with_suffix(".png"))
    apart = slots.separation(run.model, clips) if parts.data.digits_per_clip > 1 else {}
    return scores["metrics"] | apart, scores["baselines"]


def print_table(rows):
    """Each cell is the mean over the seeds, and then their range."""
    columns = list(dict.fromkeys(column for runs in rows.values() for column in runs[0]))
    print("| |", " | ".join(columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    for name, runs in rows.items():
        cells = ([run[column] for run in runs if column in run] for column in columns)
        print(f"| {name} |", " | ".join(map(_cell, cells)), "|")


def _cell(values):
    spread = f" ({min(values):.4g} to {max(values):.4g})" if len(values) > 1 else ""
    return f"{np.mean(values):.4g}{spread}" if values else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("arguments", nargs="*", metavar="RECIPE or KEY=VALUE")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("-o", "--output", type=Path, default=Path("runs/vanishing"))
    options = parser.parse_args()
    overrides = [argument for argument in options.arguments if "=" in argument]
    names = [argument for argument in options.arguments if "=" not in argument] or RECIPES
    rows, baselines = {}, {}
    for seed in options.seeds:
        for name in names:
            scores, found = measure(name, overrides, seed, options.output)
            rows.setdefault(f"`{name}`", []).append(scores)
            baselines |= {BASELINES.get(key, key): [value] for key, value in found.items()}
    print_table(rows | baselines)


if __name__ == "__main__":
    main()
