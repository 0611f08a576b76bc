"""Trains recipes on the four-ways data, and measures whether their samples cover all four futures.

    python benchmarks/four_ways.py savp/four_ways_deterministic savp/four_ways_vae -o runs/four_ways

An argument with `=` overrides every recipe, as in `eval.split=validation eval.clips=200`. Prints a
Markdown table, and keeps each run, its figures and a picture in the output folder. A run that is
already trained is only scored.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from PIL import Image

import vp_keras
from vp_keras.recipes import Recipe
from vpk_savp.four_ways import DIRECTIONS, SQUARE, true_futures

RECIPES = "savp/four_ways_deterministic", "savp/four_ways_vae", "savp/four_ways"
SAMPLES = 20
# A sample is close to a future if each frame's summed squared error is under this. A blank frame
# has 16, four faint squares have 12 in the last frame, and a square one pixel off has 8.
CLOSE = 0.1 * SQUARE**2
SHOWN_CLIPS, SHOWN_SAMPLES, ZOOM = 4, 10, 2


def figures(context: np.ndarray, truth: np.ndarray, samples: np.ndarray) -> dict[str, float]:
    """Scores `samples` `(clips, N, T, H, W, 1)`. The errors and the peak are of the last frame."""
    errors = np.square(samples[:, :, -1] - truth[:, None, -1]).mean((2, 3, 4))
    futures = true_futures(context, truth.shape[1]).swapaxes(0, 1)
    distances = [np.square(samples - way[:, None]).sum((3, 4, 5)).max(2) for way in futures]
    close = np.stack(distances, axis=-1) < CLOSE  # (clips, N, 4)
    found = {
        "MSE": errors.mean(),
        "peak": samples[:, :, -1].max((2, 3, 4)).mean(),
        **{f"best of {n}": errors[:, :n].min(1).mean() for n in (1, 4, SAMPLES)},
        "close": close.any(-1).mean(),
        "directions a clip": close.any(1).sum(-1).mean(),
        "diversity": np.abs(np.diff(samples, axis=1)).mean(),
    }
    found |= dict(zip(DIRECTIONS, close.mean((0, 1)), strict=True))
    return {name: float(value) for name, value in found.items()}


def picture(truth: np.ndarray, samples: np.ndarray) -> Image.Image:
    """Time runs down each clip's rows. The truth is on the left, in green, and then the samples."""
    clips = np.concatenate([truth[:, None], samples[:, :SHOWN_SAMPLES]], axis=1)[:SHOWN_CLIPS]
    clips = clips.repeat(3, axis=-1)
    clips[:, 0] *= (0.3, 1, 0.3)
    clips = np.pad(clips, [(0, 0)] * 3 + [(0, 1), (0, 1), (0, 0)], constant_values=0.25)
    count, columns, _, _, width, _ = clips.shape
    strips = clips.reshape(count, columns, -1, width, 3).swapaxes(1, 2)
    strips = np.pad(strips, [(0, 0), (0, 3)] + [(0, 0)] * 3, constant_values=0.6)
    sheet = strips.reshape(-1, columns * width, 3).repeat(ZOOM, 0).repeat(ZOOM, 1)
    return Image.fromarray(np.round(255 * sheet).astype("uint8"))


def measure(name: str, overrides: list[str], output: Path) -> dict[str, float]:
    recipe = Recipe(name, overrides)
    parts, _ = recipe.build()
    run = vp_keras.train(name, *overrides, output=output / recipe.short_name)
    clips = parts.data.open().by_name()[parts.eval.split]
    frames = np.stack([clips[index]["frames"] for index in clips.spread(parts.eval.clips)])
    context, truth = np.split(frames, [run.data.context], axis=1)
    # Each clip has its own seeds, or all clips would tend to go the same ways.
    samples = np.stack(
        [run.predict(clip, samples=SAMPLES, seed=SAMPLES * i) for i, clip in enumerate(context)]
        if run.model.model.stochastic
        else [[forecast] * SAMPLES for forecast in run.predict(context)]
    )
    found = figures(context, truth, samples)
    picture(truth, samples).save(output / f"{recipe.short_name}.png")
    (output / f"{recipe.short_name}.json").write_text(json.dumps(found, indent=2))
    return found


def print_table(rows: dict[str, dict[str, float]]) -> None:
    formats = dict.fromkeys(["close", *DIRECTIONS], ".1%")
    formats |= dict.fromkeys(["peak", "directions a clip"], ".2f")
    columns = list(next(iter(rows.values())))
    print("| Recipe |", " | ".join(columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    for name, row in rows.items():
        cells = (format(row[column], formats.get(column, ".4f")) for column in columns)
        print(f"| `{name}` |", " | ".join(cells), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("arguments", nargs="*", metavar="RECIPE or KEY=VALUE")
    parser.add_argument("-o", "--output", type=Path, default=Path("runs/four_ways"))
    options = parser.parse_args()
    overrides = [argument for argument in options.arguments if "=" in argument]
    names = [argument for argument in options.arguments if "=" not in argument] or RECIPES
    print_table({name: measure(name, overrides, options.output) for name in names})


if __name__ == "__main__":
    main()
