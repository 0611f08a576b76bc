"""Trains CPNet and its baselines on the paper's toy data, and prints the table in Markdown.

    python benchmarks/cpnet_toy.py -o runs/cpnet-toy

It also draws CPNet's arrows and heat maps for a clip of each class, in `pictures/`. The same
command goes on from where it stopped. While choosing settings, add `eval.split=validation`.
"""

import argparse
import csv
import json
from pathlib import Path

import vp_keras
from vp_keras.data.dataset import stack
from vp_keras.recipes import Recipe

# Each recipe, and the validation accuracy that Liu, Lee and Jin (2019) give for it.
NETWORKS = {
    "CPNet": ("toy", "97.4"),
    "CPNet without displacements": ("toy_no_displacements", ""),
    "C2D": ("toy_c2d", ""),
    "C3D": ("toy_c3d", ""),
    "ARTNet": ("toy_artnet", "25.9"),
    "TRN": ("toy_trn", "26.9"),
    "Non-local": ("toy_non_local", "26.4"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("-o", "--output", type=Path, default=Path("runs/cpnet-toy"))
    options = parser.parse_args()

    header = ["Network", "Published validation, %", "Validation, %", "Test, %", "Test loss"]
    rows = [header, ["---"] * len(header)]
    for label, (name, published) in NETWORKS.items():
        run = vp_keras.train(f"cpnet/{name}", *options.overrides, output=options.output / name)
        with run.folder.history.open(encoding="utf-8") as file:
            validation = float(list(csv.DictReader(file))[-1]["val_top1"])
        test = json.loads(run.folder.scores.read_bytes())["metrics"]
        accuracies = (f"{100 * share:.1f}" for share in (validation, test["top1"]))
        rows.append([label, published, *accuracies, f"{test['cross_entropy']:.3f}"])
        if name == "toy" and not (pictures := options.output / "pictures").exists():
            clips = Recipe(run.folder.recipe).build()[0].data.open().validation
            run.explain(stack(clips[i] for i in clips.spread(4))["frames"], output=pictures)
    for row in rows:
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
