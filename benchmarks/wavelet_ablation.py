"""Trains wavelet_gan with and without each module on two-speed digits, and compares the runs.

    python benchmarks/wavelet_ablation.py -o runs/wavelet

Prints Markdown tables, and draws `forecasts.png` in the output folder. The same command goes on
from the last finished run. While choosing settings, add `eval.split=validation`. Needs
scikit-image.
"""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from skimage.metrics import structural_similarity

from vp_keras import backend
from vp_keras.data.stream import training_batches
from vp_keras.evaluation.inference import Inference
from vp_keras.files import write_json
from vp_keras.models import InUnits
from vp_keras.recipes import Recipe
from vp_keras.training.fit import seeded_parts
from vp_keras.training.trainer import Trainer
from vpk_wavelet.dwt import DWT2D

RECIPES = {
    "No module": "digits_bare",
    "All three": "digits",
    "Attention": "digits_attention",
    "Spatial wavelets": "digits_spatial",
    "Temporal wavelets": "digits_temporal",
    "Both wavelets": "digits_wavelets",
    "All three, adversarial": "digits_adversarial",
}
COLUMNS = "MSE", "SSIM", "Long MSE", "Long SSIM", "Slow digit", "Fast digit", "H", "V", "D"
MOVING = 0.1  # A pixel that changes by more than this moves. One that does not change is still.
SHOWN, ZOOM = 3, 2


def held_out_digits(recipe: Recipe) -> list[np.ndarray]:
    """Returns the context and twice the horizon, each `(2, B, T, H, W, 1)`: the digits apart."""
    parts, _ = recipe.build()
    parts.data.horizon *= 2
    clips = parts.data.open().by_name()[parts.eval.split]
    digits = np.stack([clips.apart(index) for index in clips.spread(parts.eval.clips)], axis=1)
    return np.split(digits, [parts.data.context], axis=2)


def scores_of(forecast: np.ndarray, digits: np.ndarray) -> dict[str, float]:
    """`COLUMNS`. The last five are MSEs: on a digit's own ink, and in the finest detail bands."""
    truth, short = digits.max(0), np.s_[:, : forecast.shape[1] // 2]
    options = {"data_range": 1, "gaussian_weights": True, "use_sample_covariance": False}
    ssim = np.vectorize(
        lambda a, b: structural_similarity(a, b, **options), signature="(h,w),(h,w)->()"
    )(truth[..., 0], forecast[..., 0])
    squared, (slow, fast) = np.square(forecast - truth), digits > 0
    on_ink = [squared[short][ink[short]] for ink in (slow & ~fast, fast & ~slow)]
    _, *bands = np.moveaxis(np.square(DWT2D()((forecast - truth)[short])), -1, 0)
    values = squared[short], ssim[short], squared, ssim, *on_ink, *bands
    return {column: float(each.mean()) for column, each in zip(COLUMNS, values, strict=True)}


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


class Experiment:
    """One recipe. Its training step and forecast are traced once for all seeds."""

    def __init__(self, recipe: Recipe) -> None:
        parts, _ = recipe.build()
        self.clips = parts.data.open().train
        self.model = InUnits(parts.model, parts.data.describe())
        trainer = Trainer(self.model, parts.train)
        self.start = [(variable, variable.numpy()) for variable in trainer.state()]
        self.step = backend.compile_function(trainer.train_step, xla=False)
        self.forecast = Inference(self.model, parts.eval.batch_size)
        context, self.future = held_out_digits(recipe)
        self.context = context.max(0)

    def run(self, seeded: Recipe, pictures: Path) -> dict:
        """Trains from the weights and on the clips of a recipe's seed, and scores the end."""
        parts, resolved = seeded_parts(seeded)
        for variable, value in self.start:
            variable.assign(value)
        self.model.set_weights(InUnits(parts.model, self.model.data).get_weights())
        train, data = parts.train, self.model.data
        size = train.clips_per_update
        batches = training_batches(self.clips, data, size, train.seed, augment=train.augment)
        losses = [self.step(batch) for batch in batches.take(train.steps)]

        forecast = self.forecast({"frames": self.context}, self.future.shape[2])["prediction"]
        result = {
            "recipe": resolved,
            "scores": scores_of(forecast, self.future),
            "losses": {k: float(np.mean([each[k] for each in losses[-50:]])) for k in losses[0]},
        }
        shown = {"truth": self.future.max(0)[:SHOWN], "forecast": forecast[:SHOWN]}
        if (trained := self.model.model).encoder.attention:
            result["attention"] = [attention(each, self.context) for each in (parts.model, trained)]
            read = np.concatenate([self.context[:SHOWN, -1:], shown["forecast"]], axis=1)
            shown["attention"] = np.asarray(trained.attention_maps(read)[0])[:, 1:]
        np.savez(pictures, **shown)
        return result


def baselines(recipe: Recipe) -> dict[str, list[dict]]:
    context, future = held_out_digits(recipe)
    held = context.max(0)[:, -1:].repeat(future.shape[2], axis=1)
    grey = np.full_like(held, context.max(0).mean())
    forecasts = {"Persistence": held, "Black frame": 0 * held, "Mean grey": grey}
    return {label: [scores_of(frames, future)] for label, frames in forecasts.items()}


def table(header: list[str], rows: list[list[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(row), "|")
    print()


def report(results: dict[str, list[dict]], scores: dict[str, list[dict]]) -> None:
    scores = scores | {label: [run["scores"] for run in runs] for label, runs in results.items()}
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
        for stage, pair in enumerate(zip(*run["attention"], strict=True), 1):
            cells = [" → ".join(f"{each[key]:.3f}" for each in pair) for key in pair[0]]
            rows.append([str(seed), str(stage), *cells])
    print("Attention with all three modules, before → after training.\n")
    table(["Seed", "Stage", "Moving", "Still", "Share of moving above 0.5"], rows)
    for run in results.get("All three, adversarial", []):
        losses = (f"{k} {v:.3f}" for k, v in run["losses"].items())
        print("The adversarial run's last 50 steps:", ", ".join(losses))


def draw(labels: list[str], output: Path) -> None:
    """The first seed's forecasts of a few clips under the truth, and the first attention map."""
    strips = {}
    for label in labels:
        with np.load(output / f"{RECIPES[label]}-0.npz") as shown:
            strips |= {"Truth": shown["truth"], label: shown["forecast"]}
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
    parser.add_argument("--report", action="store_true", help="train nothing; show what is done")
    options = parser.parse_args()

    results: dict[str, list[dict]] = {}
    options.output.mkdir(parents=True, exist_ok=True)
    for label, name in RECIPES.items():
        experiment = None
        for seed in range(1 if name == "digits_adversarial" else options.seeds):
            recipe = Recipe(f"wavelet_gan/{name}", [*options.overrides, f"train.seed={seed}"])
            saved = options.output / f"{name}-{seed}.json"
            if not saved.exists():
                if options.report:
                    break
                print(f"Training {name}, seed {seed}.", file=sys.stderr)
                experiment = experiment or Experiment(recipe)
                write_json(saved, experiment.run(recipe, saved.with_suffix(".npz")))
            results.setdefault(label, []).append(json.loads(saved.read_bytes()))
            if results[label][-1]["recipe"] != recipe.build()[1]:
                parser.error(f"{saved} has other settings. Choose another folder with -o.")
    if results:
        report(results, baselines(recipe))
        draw(list(results), options.output)


if __name__ == "__main__":
    main()
