"""Trains wavelet_gan with and without each module on two-speed digits, and compares the runs.

    python benchmarks/wavelet_ablation.py -o runs/wavelet

Prints Markdown tables, and draws `forecasts.png` in the output folder. The same command goes on
from where it stopped. While choosing settings, add `eval.split=validation`.
"""

import argparse
import csv
import json
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import vp_keras
from vp_keras.files import write_json
from vp_keras.recipes import Recipe
from vp_keras.training.fit import seeded_parts
from vpk_wavelet.dwt import DWT2D

RECIPES = {
    "No module": "digits_bare",
    "Attention": "digits_attention",
    "Spatial wavelets": "digits_spatial",
    "Temporal wavelets": "digits_temporal",
    "Both wavelets": "digits_wavelets",
    "All three": "digits",
    "All three, adversarial": "digits_adversarial",
}
BASELINES = {
    "Persistence": "persistence",
    "Black frame": "constant_0",
    "Grey frame": "constant_0.1",
}
COLUMNS = "MSE", "SSIM", "Long MSE", "Long SSIM", "Slow digit", "Fast digit", "H", "V", "D"
MOVING = 0.1  # A pixel that changes by more than this moves. One that does not change is still.
SHOWN, ZOOM = 3, 2


def held_out_digits(recipe: Recipe) -> np.ndarray:
    """Returns the scored clips' two digits apart, `(2, B, T, H, W, 1)`, with twice the horizon."""
    parts, _ = recipe.build()
    parts.data.horizon *= 2
    clips = parts.data.open().by_name()[parts.eval.split]
    return np.stack([clips.apart(index) for index in clips.spread(parts.eval.clips)], axis=1)


def errors(forecast: np.ndarray, digits: np.ndarray) -> dict[str, float]:
    """The MSE on the ink of each digit, outside the other's, and in the finest detail bands."""
    difference, (slow, fast) = forecast - digits.max(0), digits > 0
    _, *bands = np.square(DWT2D()(difference)).mean((0, 1, 2, 3))
    on_ink = [np.square(difference[ink]).mean() for ink in (slow & ~fast, fast & ~slow)]
    return dict(zip(COLUMNS[4:], map(float, on_ink + bands), strict=True))


def attention(model, context: np.ndarray) -> list[dict[str, float]]:
    """For each stage, its map on the moving and the still pixels of the context."""
    clips, length, height, width, _ = (change := np.abs(np.diff(context, axis=1))).shape
    stages = []
    for maps in model.attention_maps(context):
        maps = np.asarray(maps)[:, 1:, ..., 0]
        side = height // maps.shape[2]
        most = change.reshape(clips, length, height // side, side, width // side, side).max((3, 5))
        stages.append(
            {
                "moving": float(maps[most > MOVING].mean()),
                "still": float(maps[most == 0].mean()),
                "moving above 0.5": float((maps[most > MOVING] > 0.5).mean()),
            }
        )
    return stages


def measure(source: str, overrides: list[str], folder: Path) -> dict:
    recipe = Recipe(source, overrides)
    run = vp_keras.train(source, *overrides, output=folder)
    given, horizon = run.data.context, run.data.horizon
    short = json.loads(run.folder.scores.read_bytes())
    long = run.evaluate(f"data.horizon={2 * horizon}")

    context, future = np.split(held_out_digits(recipe), [given], axis=2)
    context = context.max(0)
    forecast = run.predict(context, 2 * horizon)
    held = context[:, -1:].repeat(horizon, axis=1)
    result: dict = {"scores": {}}
    baselines = dict(zip(BASELINES.values(), (held, 0 * held, 0 * held + 0.1), strict=True))
    for name, frames in ({"model": forecast} | baselines).items():
        metrics = [(s["baselines"] | {"model": s["metrics"]})[name] for s in (short, long)]
        whole = dict(zip(COLUMNS, (m[k] for m in metrics for k in ("mse", "ssim")), strict=False))
        result["scores"][name] = whole | errors(frames[:, :horizon], future[:, :, :horizon])

    shown = {"Truth": future.max(0)[:SHOWN], "forecast": forecast[:SHOWN]}
    if (model := run.model.model).encoder.attention:
        untrained = seeded_parts(recipe)[0].model
        untrained.build_for(run.data)
        result["attention"] = {
            "before": attention(untrained, context),
            "after": attention(model, context),
        }
        read = np.concatenate([context[:SHOWN, -1:], shown["forecast"]], axis=1)
        shown["attention"] = np.asarray(model.attention_maps(read)[0])[:, 1:]
    np.savez(folder.with_suffix(".npz"), **shown)
    with run.folder.history.open(encoding="utf-8") as file:
        result["last_row"] = list(csv.DictReader(file))[-1]
    return result


def table(header: list[str], rows: list[list[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(row), "|")
    print()


def report(results: dict[str, list[dict]]) -> None:
    first = next(iter(results.values()))[0]
    scores = {label: [first["scores"][name]] for label, name in BASELINES.items()}
    scores |= {label: [run["scores"]["model"] for run in runs] for label, runs in results.items()}
    rows = []
    for label, runs in scores.items():
        values = np.array([[run[c] * (1 if "SSIM" in c else 1e3) for c in COLUMNS] for run in runs])
        means = zip(COLUMNS, values.mean(0), strict=True)
        cells = [format(mean, ".3f" if "SSIM" in column else ".1f") for column, mean in means]
        rows.append([label, ", ".join(f"{mse:.1f}" for mse in values[:, 0]), *cells])
    print("Errors are × 1,000, and means over the seeds. Long is twice the trained horizon.\n")
    table(["", "MSE by seed", *COLUMNS], rows)

    if {"No module", "All three"} <= set(results):
        bare, full = ([run["MSE"] * 1e3 for run in scores[k]] for k in ("No module", "All three"))
        gain, spread = np.mean(bare) - np.mean(full), max(np.ptp(bare), np.ptp(full))
        print(f"The three modules lower the MSE by {gain:.1f}. Seeds differ by {spread:.1f}.\n")
    rows = []
    for seed, run in enumerate(results.get("All three", [])):
        for stage, pair in enumerate(zip(*run["attention"].values(), strict=True), 1):
            cells = [" → ".join(f"{each[key]:.3f}" for each in pair) for key in pair[0]]
            rows.append([str(seed), str(stage), *cells])
    print("Attention with all three modules, before → after training.\n")
    table(["Seed", "Stage", "Moving", "Still", "Share of moving above 0.5"], rows)
    for run in results.get("All three, adversarial", []):
        losses = (f"{k} {float(v):.3f}" for k, v in run["last_row"].items() if "loss_" in k)
        print("The adversarial run ended with", ", ".join(losses))


def draw(labels: list[str], output: Path) -> None:
    """The first seed's forecasts of a few clips under the truth, and the first attention map."""
    strips = {}
    for label in labels:
        with np.load(output / f"{RECIPES[label]}-0.npz") as shown:
            strips |= {"Truth": shown["Truth"], label: shown["forecast"]}
            if label == "All three":
                strips["Attention map"] = shown["attention"]
    frames = np.stack(list(strips.values()))[..., 0].repeat(ZOOM, 3).repeat(ZOOM, 4)
    frames = np.pad(frames, [(0, 0), (0, 0), (0, 1), (0, 1), (0, 1)], constant_values=0.3)
    height, margin = frames.shape[3], 120
    sheet = frames.transpose(0, 3, 1, 2, 4).reshape(len(strips) * height, -1)
    image = Image.fromarray((255 * np.pad(sheet, [(0, 0), (margin, 0)])).astype("uint8"))
    for row, label in enumerate(strips):
        ImageDraw.Draw(image).text((4, (row + 0.4) * height), label, 255)
    image.save(output / "forecasts.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("-o", "--output", type=Path, default=Path("runs/wavelet"))
    parser.add_argument("--seeds", type=int, default=3, help="the adversarial run has one")
    parser.add_argument("--most", type=int, help="stop after this many new runs")
    options = parser.parse_args()

    results: dict[str, list[dict]] = {}
    new = 0
    for seed in range(options.seeds):
        for label, name in RECIPES.items():
            if seed and name == "digits_adversarial":
                continue
            source, overrides = f"wavelet_gan/{name}", [*options.overrides, f"train.seed={seed}"]
            resolved = Recipe(source, overrides).build()[1]
            saved = options.output / f"{name}-{seed}.json"
            if not saved.exists() and new != options.most:
                result = measure(source, overrides, saved.with_suffix(""))
                write_json(saved, result | {"recipe": resolved})
                new += 1
            if saved.exists():
                results.setdefault(label, []).append(json.loads(saved.read_bytes()))
                if any(resolved[k] != results[label][-1]["recipe"][k] for k in resolved):
                    parser.error(f"{saved} has other settings. Choose another folder with -o.")
    if results:
        report(results)
        draw(list(results), options.output)


if __name__ == "__main__":
    main()
