"""Trains a small NL-ConvLSTM and its two ablations at HEVC QP 37, and scores an unseen video.

    python benchmarks/nl_convlstm_gain.py path/to/clips -o runs/nl

The folder must hold the files in `VIDEOS`. Prints a Markdown table, and draws `details.png` and the
model's own pictures in the output folder. A run that is already trained is only read. While
choosing settings, add `eval.split=validation`.
"""

import argparse
import json
import shutil
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import vp_keras
from vp_keras.recipes import Recipe

RECIPES = {"One frame": "small_one_frame", "No warp": "small_no_warp", "NL-ConvLSTM": "small"}
VALIDATION, TEST = "ucf101_sample.avi", "carphone_pristine.mp4"
VIDEOS = (
    "bikes.mp4",
    "roadtrip-vp92-10bit.webm",
    "CiscoVT2people_160x96_6fps.yuv",
    "small_input.y4m",
    VALIDATION,
    TEST,
)
COLUMNS = "delta_psnr", "delta_ssim", "luma_psnr", "psnr_std", "psnr_pvd"
SHOWN, ZOOM = (0.25, 0.65), 2


def row(label: str, scores: dict[str, float | None]) -> str:
    values = {name: scores.get(name) for name in COLUMNS}
    cells = (
        "" if value is None else f"{value * (100 if 'ssim' in name else 1):.3f}"
        for name, value in values.items()
    )
    return f"| {label} | {' | '.join(cells)} |"


def draw(
    runs: dict[str, vp_keras.Run], degraded: np.ndarray, clean: np.ndarray, file: Path
) -> None:
    """Two frames as compressed, as each run restores them, and as they were."""
    rows = []
    for t in (int(share * len(clean)) for share in SHOWN):
        restored = {label: run.predict(degraded[t - 3 : t + 4])[3] for label, run in runs.items()}
        frames = {"Compressed": degraded[t] / 255} | restored | {"Original": clean[t] / 255}
        rows.append(np.concatenate(list(frames.values()), axis=1)[..., 0])
    sheet = np.concatenate(rows).repeat(ZOOM, 0).repeat(ZOOM, 1)
    image = Image.fromarray(np.round(255 * np.pad(sheet, [(16, 0), (0, 0)])).astype("uint8"))
    for column, label in enumerate(frames):
        ImageDraw.Draw(image).text((4 + column * ZOOM * clean.shape[2], 2), label, 255)
    image.save(file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clips", type=Path)
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("-o", "--output", type=Path, default=Path("runs/nl"))
    parser.add_argument("--only", nargs="+", choices=RECIPES.values(), default=RECIPES.values())
    options = parser.parse_args()

    if missing := [name for name in VIDEOS if not (options.clips / name).is_file()]:
        parser.error(f"{options.clips} lacks {', '.join(missing)}.")
    (videos := options.output / "videos").mkdir(parents=True, exist_ok=True)
    for name in VIDEOS:
        if not (videos / name).exists():
            (videos / name).symlink_to((options.clips / name).resolve())
    overrides = f"data.path={videos}", f"data.validation=[{VALIDATION}]", f"data.test=[{TEST}]"
    overrides += tuple(options.overrides)

    runs = {
        label: vp_keras.train(f"nl_convlstm/{name}", *overrides, output=options.output / name)
        for label, name in RECIPES.items()
        if name in options.only
    }
    scores = {label: json.loads(run.folder.scores.read_bytes()) for label, run in runs.items()}
    print("| | ΔPSNR | ΔSSIM × 100 | PSNR | Its deviation | Peak to valley |\n|---|" + "--:|" * 5)
    print(row("Compressed", next(iter(scores.values()))["baselines"]["compressed"]))
    for label, each in scores.items():
        print(row(label, each["metrics"]))

    parts, _ = Recipe("nl_convlstm/small", overrides).build()
    degraded, clean = parts.data.open().by_name()[parts.eval.split].pairs[0].videos()
    draw(runs, degraded, clean, options.output / "details.png")
    if run := runs.get("NL-ConvLSTM"):
        shutil.rmtree(pictures := options.output / "pictures", ignore_errors=True)
        t = int(SHOWN[-1] * len(clean))
        run.explain(degraded[t - 3 : t + 4], output=pictures)


if __name__ == "__main__":
    main()
