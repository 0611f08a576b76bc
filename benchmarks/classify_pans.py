"""Takes a folder per class through `vpk init`, `train` and `predict`, with every default.

    python benchmarks/classify_pans.py NEW_FOLDER VIDEO VIDEO VIDEO...

Each clip is a camera's pan left, right, up or down over real footage, stored as H.264. The last
video gives the test clips, the one before it the validation clips, and the others train.
"""

import sys
import time
from pathlib import Path

import av
import numpy as np

import vp_keras

WAYS = {"left": (0, -1), "right": (0, 1), "up": (-1, 0), "down": (1, 0)}
HEIGHT, WIDTH, FRAMES, MARGIN = 72, 96, 16, 48
CLIPS = 24  # Of each class, from each video.


def footage(file: str) -> np.ndarray:
    size = {"width": WIDTH + MARGIN, "height": HEIGHT + MARGIN, "format": "rgb24"}
    with av.open(file) as container:
        return np.stack([frame.to_ndarray(**size) for frame in container.decode(video=0)])


def write_pan(file: Path, video: np.ndarray, way: str, random: np.random.Generator) -> None:
    path = np.outer(np.arange(FRAMES), WAYS[way]) * random.integers(1, 4)
    path -= path.min(axis=0)
    path += random.integers(MARGIN - path.max(axis=0) + 1)
    times = random.integers(max(1, len(video) - FRAMES + 1)) + np.arange(FRAMES)
    file.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(file), "w") as container:
        stream = container.add_stream("libx264", 25, width=WIDTH, height=HEIGHT)
        for frame, (top, left) in zip(video[times % len(video)], path, strict=True):
            pixels = np.ascontiguousarray(frame[top : top + HEIGHT, left : left + WIDTH])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())


def main(folder: Path, files: list[str]) -> None:
    folder.mkdir(parents=True)
    random = np.random.default_rng(0)
    for split, file in zip(["train"] * (len(files) - 2) + ["val", "test"], files, strict=True):
        video = footage(file)
        for way in WAYS:
            for number in range(CLIPS):
                name = f"{Path(file).stem}_{number}.mp4"
                write_pan(folder / "videos" / split / way / name, video, way, random)
    print(*vp_keras.init(folder / "videos", output=folder / "recipe.yaml")["findings"], sep="\n")
    began = time.perf_counter()
    run = vp_keras.train(folder / "recipe.yaml", output=folder / "run")
    print(f"Trained and scored in {time.perf_counter() - began:.0f} s.")
    print(run.predict_to(next((folder / "videos" / "test" / "left").iterdir()), [], None))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
