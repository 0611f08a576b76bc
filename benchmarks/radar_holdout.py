"""Holds out each radar event in turn, and scores a recipe beside pysteps's extrapolation.

    python benchmarks/radar_holdout.py path/to/radar_events_128.h5 -o runs/radar

Prints a Markdown table, and keeps each fold's run and scores in the output folder. Every method is
scored by the same code on the same clips and pixels. Needs pysteps and OpenCV.
"""

import argparse
import contextlib
import json
import sys
import time
from pathlib import Path

import h5py
import numpy as np

import vp_keras
from vp_keras.evaluation import Baseline, Persistence
from vp_keras.recipes import Recipe
from vp_keras.training.fit import open_data

with contextlib.redirect_stdout(sys.stderr):  # It prints where its configuration is.
    from pysteps import motion, nowcasts

METHODS = "persistence", "pysteps", "flow", "model"
METRICS = {"mse": ".1f", "csi_20": ".3f"}


class Pysteps(Baseline):
    """pysteps's Lucas-Kanade and extrapolation at their defaults, with the inflow held."""

    def __call__(self, inputs: dict, horizon: int) -> np.ndarray:
        moved = [
            nowcasts.get_method("extrapolation")(clip[-1], motion.get_method("LK")(clip), horizon)
            for clip in inputs["frames"][..., 0]
        ]
        forecast = np.stack(moved)[..., None]
        return np.where(np.isnan(forecast), Persistence()(inputs, horizon), forecast)


def fold(recipe: str, overrides: list[str], output: Path) -> dict:
    wall, processor = time.perf_counter(), time.process_time()
    run = vp_keras.train(recipe, *overrides, output=output)
    cost = {"seconds": time.perf_counter() - wall, "cpu_seconds": time.process_time() - processor}
    saved = Recipe(run.folder.recipe)
    parts, _ = saved.build()
    parts.eval.baselines = [*parts.eval.baselines, Pysteps()]
    return run.score_on(open_data(saved, parts), parts.eval).scores | cost


def print_table(folds: dict[str, dict]) -> None:
    columns = [(metric, method) for metric in METRICS for method in METHODS]
    rows = {}
    for event, scores in folds.items():
        methods = scores["baselines"] | {"model": scores["metrics"]}
        rows[event] = [methods[method][metric] for metric, method in columns]
    rows["Mean"] = list(np.mean(list(rows.values()), axis=0))
    print("| Held out |", " | ".join(" ".join(column) for column in columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    for name, row in rows.items():
        cells = (format(x, METRICS[metric]) for x, (metric, _) in zip(row, columns, strict=True))
        print(f"| {name} |", " | ".join(cells), "|")
    mean = dict(zip(columns, rows["Mean"], strict=True))
    print(
        f"\nAgainst pysteps: MSE {mean['mse', 'model'] / mean['mse', 'pysteps'] - 1:+.1%}, "
        f"CSI {mean['csi_20', 'model'] - mean['csi_20', 'pysteps']:+.3f}. "
        f"The longest run took {max(scores['seconds'] for scores in folds.values()):.0f} s."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("-o", "--output", type=Path, default=Path("runs/radar"))
    parser.add_argument("--recipe", default="advected/radar")
    parser.add_argument("--events", nargs="+", help="the events to hold out; default: all")
    options = parser.parse_args()
    with h5py.File(options.data) as file:
        events = options.events or sorted(file)

    folds = {}
    for event in events:
        overrides = [f"data.path={options.data}", f"data.test=[{event}]", *options.overrides]
        folds[event] = fold(options.recipe, overrides, options.output / event)
        (options.output / f"{event}.json").write_text(json.dumps(folds[event], indent=2))
    print_table(folds)


if __name__ == "__main__":
    main()
