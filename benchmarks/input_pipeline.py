"""Measures how long training waits for each reader, and how its memory grows with the data.

    python benchmarks/input_pipeline.py wait
    python benchmarks/input_pipeline.py memory --gigabytes 1 10

`wait` trains `mim/kth_small`'s model on generated 64×64 files of each format, and times each
request for a batch. `memory` runs `vpk train`, which also scores, on arrays of the given sizes.
"""

import argparse
import dataclasses
import gzip
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import av
import h5py
import numpy as np
import tifffile
from PIL import Image

FRAMES = 300
PACKED = {"gain": 0.5, "offset": -32, "no_data": 255, "range": [-32, 96]}


def formats(folder: Path) -> Iterator[tuple[str, dict]]:
    """Writes the same frames in each format, and yields the `data` section that reads them."""
    pixels = np.random.default_rng(0).integers(0, 256, (FRAMES, 64, 64), "uint8")

    def frames(suffix: str, write) -> dict:
        place = Path(tempfile.mkdtemp(dir=folder))
        for number, frame in enumerate(pixels):
            write(place / f"{number}{suffix}", frame)
        return {"type": "frames", "path": place}

    def palette(path: Path, frame: np.ndarray) -> None:
        image = Image.fromarray(frame)
        image.putpalette(bytes(range(256)) * 3)
        image.save(path, optimize=False)

    with av.open(str(folder / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", 25, width=64, height=64)
        for frame in pixels:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        container.mux(stream.encode())
    yield "Video", {"type": "videos", "path": folder / "a.mp4", "channels": 1}
    np.concatenate([pixels, pixels[:, :32]], axis=1).tofile(folder / "a_64x64.yuv")
    yield "Raw YUV", {"type": "videos", "path": folder / "a_64x64.yuv", "channels": 1}
    yield "8-bit PNG", frames(".png", lambda path, x: Image.fromarray(x).save(path))
    deep = frames(".png", lambda path, x: Image.fromarray(x.astype("uint16")).save(path))
    yield "16-bit PNG", deep | PACKED
    yield "Palette GIF", frames(".gif", palette) | PACKED
    header = b"P5 64 64 255\n"
    pgm = frames(".pgm.gz", lambda path, x: path.write_bytes(gzip.compress(header + x.tobytes())))
    yield "Gzipped PGM", pgm | PACKED
    yield "Float TIFF", frames(".tif", lambda p, x: tifffile.imwrite(p, x / np.float32(255)))

    arrays = {"type": "arrays", "axes": "THW"}
    np.save(folder / "a.npy", pixels)
    yield "npy", arrays | {"path": folder / "a.npy"}
    np.savez_compressed(folder / "a.npz", pixels)
    yield "npz", arrays | {"path": folder / "a.npz"}
    for name, file_name, axes, compression in (
        ("HDF5", "a.h5", "THW", None),
        ("HDF5, time last", "b.h5", "HWT", None),
        ("Compressed HDF5 or NetCDF-4", "a.nc", "THW", "gzip"),
    ):
        with h5py.File(folder / file_name, "w") as file:
            stored = pixels.transpose(["THW".index(axis) for axis in axes])
            file.create_dataset("x", data=stored, compression=compression)
        yield name, arrays | PACKED | {"path": folder / file_name, "axes": axes}


def wait(folder: Path, steps: int) -> None:
    from vp_keras.backend import compile_function
    from vp_keras.data.stream import training_batches
    from vp_keras.models import InUnits
    from vp_keras.recipes import Recipe
    from vp_keras.training.trainer import Trainer

    print("| Reader | Step, ms | Wait, ms | Share | Reading a batch, ms |\n|---|---|---|---|---|")
    step = None
    for name, data in formats(folder):
        parts, _ = Recipe({"extends": "mim/kth_small", "data": data}).build()
        splits, settings = parts.data.open(), parts.train
        if step is None:  # Every reader gives the same shapes, so one compiled step serves all.
            model = InUnits(parts.model, dataclasses.replace(splits.description, pictures=False))
            step = compile_function(Trainer(model, settings).train_step, xla=False)
        source = splits.train, splits.description, settings.batch_size, 0
        batches = iter(training_batches(*source, augment=settings.augment))
        waiting = working = 0.0
        for number in range(-3, steps):
            start = time.perf_counter()
            batch = next(batches)
            ready = time.perf_counter()
            step(batch)
            if number >= 0:
                waiting, working = waiting + ready - start, working + time.perf_counter() - ready
        start = time.perf_counter()
        for _ in range(steps):
            next(batches)
        alone = time.perf_counter() - start
        step_ms, wait_ms, alone_ms = (1000 * total / steps for total in (working, waiting, alone))
        share = waiting / working
        print(f"| {name} | {step_ms:.0f} | {wait_ms:.2f} | {share:.1%} | {alone_ms:.1f} |")


def memory(folder: Path, sizes: list[float], steps: int) -> None:
    print("| Array, GB | Peak memory, GB | Seconds |\n|---|---|---|")
    random = np.random.default_rng(0)
    for gigabytes in sizes:
        clips = round(gigabytes * 1e9 / (20 * 64 * 64 * 4))
        with (folder / "a.npy").open("wb") as file:
            header = {"descr": "<f4", "fortran_order": False, "shape": (clips, 20, 64, 64)}
            np.lib.format.write_array_header_1_0(file, header)
            for _ in range(clips):
                file.write(random.random((20, 64, 64), "float32").tobytes())
        data = "data.type=arrays", f"data.path={folder / 'a.npy'}", "data.axes=NTHW"
        run = "-o", folder / f"run-{gigabytes}"
        vpk = Path(sys.executable).with_name("vpk")
        start = time.perf_counter()
        command = [vpk, "train", "mim/kth_small", *data, f"train.steps={steps}", *run]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=sys.stderr).pid, 0)
        if status:
            raise SystemExit("Training failed.")
        seconds = time.perf_counter() - start
        print(f"| {gigabytes:g} | {usage.ru_maxrss / 1e6:.2f} | {seconds:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["wait", "memory"])
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--gigabytes", type=float, nargs="+", default=[1, 10])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["VPK_CACHE"] = str(Path(scratch, "cache"))
        if options.what == "wait":
            wait(Path(scratch), options.steps)
        else:
            memory(Path(scratch), options.gigabytes, options.steps)


if __name__ == "__main__":
    main()
