"""Trains CVP and its baselines on falling stacks, and compares their location errors.

    python benchmarks/falling_stacks.py -o runs/falling_stacks

An argument with `=` overrides every recipe, as `eval.split=validation` does. Prints Markdown
tables, and keeps each run, its figures and its pictures in the output folder. What is already there
is not computed again, so an interrupted benchmark goes on.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from PIL import Image

import vp_keras
from vp_keras.recipes import Recipe
from vpk_cvp import towers

RECIPES = "cvp/stacks", "cvp/stacks_no_edge", "cvp/stacks_no_factor", "cvp/stacks_fixed_prior"
HEIGHTS = 3, 4, 5, 6
TALL_CLIPS = 100  # Scored of each height but the first.
METRIC = "location_error"
BEST_OF = 1, 5, 20
PUSHES = 10  # To each side.
SHOWN_CLIPS, SHOWN_SAMPLES, ZOOM = 3, 4, 2


def of_height(blocks: int) -> list[str]:
    return [f"data.blocks={blocks}", f"data.held_out_scenes={TALL_CLIPS}"] * (blocks != HEIGHTS[0])


def references(blocks: int, overrides: list[str]) -> dict[str, float]:
    """The errors of standing still, and of a simulator that knows all but the push.

    Its mean path over evenly spread pushes is the best that a deterministic forecast can do.
    """
    parts, _ = Recipe(RECIPES[0], [*overrides, *of_height(blocks)]).build()
    data, split = parts.data, parts.eval.split
    low, high = towers.PUSHES
    speeds = low + (high - low) * (np.arange(PUSHES) + 0.5) / PUSHES
    errors = []
    for index in data.open().by_name()[split].spread(parts.eval.clips):
        tower, _ = data.tower(split, index)
        pushed = (tower._replace(push=float(push)) for push in (tower.push, *speeds, *-speeds))
        truth, *others = (towers.in_frame(data.poses(each)) for each in pushed)
        guesses = np.stack([truth[0] + 0 * truth, np.mean(others, 0), *others])
        still, mean, *each = np.square(guesses - truth)[:, 1:].sum(-1).mean((1, 2))
        errors.append([still, mean, np.mean(each)])
    names = "standing still", "best deterministic", "simulator, random push"
    return dict(zip(names, np.mean(errors, 0).tolist(), strict=True))


def figures(scores: dict) -> dict[str, float]:
    best_of = scores["ensemble"]["best_of"][METRIC]
    found = {"mean sample": scores["metrics"][METRIC]}
    found |= {f"best of {count}": best_of[count - 1] for count in BEST_OF}
    found["frame MSE, best of 20"] = scores["ensemble"]["best"]["mse"]
    for name, informed in scores["baselines"].items():
        if name.startswith("posterior_mean"):
            found["posterior mean (saw the future)"] = informed[METRIC]
    return found


def draw(run: vp_keras.Run, blocks: int) -> None:
    """Time runs right. Each clip has a row for the truth, and then one for each sample."""
    parts, _ = Recipe(run.folder.recipe, of_height(blocks)).build()
    clips, columns = parts.data.open().by_name()[parts.eval.split], []
    for index in range(SHOWN_CLIPS):
        frames = clips[index]["frames"]
        given = {name: clips[index][name][:1] for name in ("frames", "centres")}
        samples = run.predict(given, samples=SHOWN_SAMPLES, seed=SHOWN_SAMPLES * index)
        rows = np.stack([frames, *(np.concatenate([frames[:1], each]) for each in samples)])
        rows = np.pad(rows, [(0, 0), (0, 0), (0, 1), (0, 1), (0, 0)])
        columns.append(np.pad(np.vstack(list(map(np.hstack, rows))), [(0, 0), (0, 4), (0, 0)]))
    sheet = np.rint(255 * np.hstack(columns)).astype("uint8").repeat(ZOOM, 0).repeat(ZOOM, 1)
    Image.fromarray(sheet).save(f"{run.folder.path}-{blocks}-blocks.png")


def measure(name: str, seed: int, overrides: list[str], output: Path) -> dict[str, dict]:
    """Trains on three blocks, and for the first seed scores each height that the model takes."""
    path = output / f"{Recipe(name).short_name}-{seed}"
    run = vp_keras.train(name, *overrides, f"train.seed={seed}", output=path)
    found = {"3": figures(json.loads(run.folder.scores.read_text()))}
    heights = HEIGHTS if seed == 0 and run.model.model.open_axes else HEIGHTS[:1]
    for blocks in heights[1:]:
        found[str(blocks)] = figures(run.evaluate(*of_height(blocks), "eval.hindsight=false"))
    for blocks in heights[::2] if seed == 0 else ():
        draw(run, blocks)
    return found


def kept(file: Path, compute, *arguments):
    if not file.exists():
        file.write_text(json.dumps(compute(*arguments), indent=1))
    return json.loads(file.read_text())


def print_table(title: str, rows: dict[str, dict[str, list[float]]]) -> None:
    """Gives the mean over seeds, and their least and greatest, in thousandths."""

    def cell(values: list[float]) -> str:
        values = 1000 * np.array(values)
        spread = f" ({values.min():.2f} to {values.max():.2f})" if len(values) > 1 else ""
        return f"{values.mean():.2f}{spread}"

    columns = list(next(iter(rows.values())))
    print(f"\n| {title}, ×1000 |", " | ".join(columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    for name, row in rows.items():
        print(f"| {name} |", " | ".join(cell(row[c]) if c in row else "" for c in columns), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("arguments", nargs="*", metavar="RECIPE or KEY=VALUE")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("-o", "--output", type=Path, default=Path("runs/falling_stacks"))
    options = parser.parse_args()
    overrides, output = [each for each in options.arguments if "=" in each], options.output
    names = [each for each in options.arguments if "=" not in each] or RECIPES
    output.mkdir(parents=True, exist_ok=True)
    if kept(output / "overrides.json", lambda: overrides) != overrides:
        parser.error(f"{output} holds figures for other overrides. Name another folder with -o.")

    known = {
        f"{blocks} blocks": kept(
            output / f"references-{blocks}.json", references, blocks, overrides
        )
        for blocks in HEIGHTS
    }
    results = {name: [] for name in names}
    for seed in range(options.seeds):
        for name in names:
            file = output / f"{Recipe(name).short_name}-{seed}.json"
            results[name].append(kept(file, measure, name, seed, overrides, output))

    print_table("References", {at: {k: [v] for k, v in row.items()} for at, row in known.items()})
    for blocks in map(str, HEIGHTS):
        rows = {
            f"`{name}`": {
                key: [seed[blocks][key] for seed in seeds if blocks in seed]
                for key in seeds[0][blocks]
            }
            for name, seeds in results.items()
            if blocks in seeds[0]
        }
        if rows:
            print_table(f"{blocks} blocks", rows)


if __name__ == "__main__":
    main()
