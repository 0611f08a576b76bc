"""Measures what `vpk predict` needs to restore a video, and what its own encoding costs.

    python benchmarks/restored_video.py memory [KEY=VALUE]... --size 1080 1920 --frames 8
    python benchmarks/restored_video.py encoding RUN CLEAN_VIDEO

`memory` restores generated video with NL-ConvLSTM at the paper's size, after one training step.
That takes over a minute a frame on one core.
`encoding` compresses a clean video with HEVC at QP 37, restores it, and scores the luma that is
decoded from the output at each `output.qp`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import av
import numpy as np

VPK = Path(sys.executable).with_name("vpk")
QPS = 0, 1, 4, 8, 12, 18, 23


def compress(frames: Iterable[av.VideoFrame], path: Path) -> Path:
    settings = "qp=37:bframes=0:no-deblock=1:no-sao=1:frame-threads=1:log-level=none"
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx265", 25, {"x265-params": settings})
        for number, frame in enumerate(frames):
            if not number:
                stream.height, stream.width = frame.height, frame.width
            planes = av.VideoFrame.from_ndarray(frame.to_ndarray(format="yuv420p"), "yuv420p")
            container.mux(stream.encode(planes))
        container.mux(stream.encode())
    return path


def decode(path: Path) -> list[av.VideoFrame]:
    with av.open(str(path)) as container:
        return list(container.decode(video=0))


def memory(folder: Path, size: list[int], lengths: list[int], overrides: list[str]) -> None:
    recipe = folder / "recipe.yaml"
    recipe.write_text(
        "data: {type: compressed, crop: [20, 20]}\nmodel: {type: nl_convlstm}\n"
        "train: {steps: 1, batch_size: 1, validation_clips: 1}\neval: {clips: 1}\n"
    )
    subprocess.run([VPK, "train", recipe, *overrides, "-o", folder / "run"], check=True)
    blocks = np.random.default_rng(0).integers(0, 256, (*(side // 8 for side in size), 3), "uint8")
    picture = blocks.repeat(8, axis=0).repeat(8, axis=1)
    for length in lengths:
        moved = (np.roll(picture, 3 * t, axis=1) for t in range(length))
        source = compress(map(av.VideoFrame.from_ndarray, moved), folder / "in.mp4")
        start = time.perf_counter()
        process = subprocess.Popen([VPK, "predict", folder / "run", source, "-o", folder / "o.mp4"])
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit("vpk predict failed.")
        peak = usage.ru_maxrss * 1024 / 1e9
        print(
            f"{length} frames of {size[0]}×{size[1]}: {peak:.2f} GB at most, "
            f"{time.perf_counter() - start:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} s of CPU"
        )


def encoding(folder: Path, run_folder: Path, video: Path) -> None:
    import vp_keras
    from vp_keras.data.video_copy import VideoOptions, write_video
    from vp_keras.data.yuv import Yuv

    def luma(path: Path) -> np.ndarray:
        return np.stack([Yuv.of(frame).planes[0] for frame in decode(path)]).astype("float64")

    def psnr(planes: np.ndarray) -> float:
        return np.mean(10 * np.log10(255**2 / ((planes - clean) ** 2).mean((1, 2))))

    run, clean = vp_keras.load(run_folder), luma(video)
    source = compress(decode(video), folder / "in.mp4")
    before, answers = psnr(luma(source)), run.predict(source)
    print(f"compressed  {before:.3f} dB, {source.stat().st_size / 1e3:.0f} kB")
    print(f"as floats   {psnr(255 * answers[..., 0]) - before:+.3f} dB")
    given = [Yuv.of(frame) for frame in decode(source)]
    frames = [g.changed(a - g.pixels(1) / 255) for g, a in zip(given, answers, strict=True)]
    for codec in ("h264", "hevc"):
        for qp in QPS:
            write_video(output := folder / "o.mp4", frames, VideoOptions(codec, qp), None, None)
            gain, size = psnr(luma(output)) - before, output.stat().st_size / 1e3
            print(f"{codec} QP {qp:<3} {gain:+.3f} dB, {size:.0f} kB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    first = commands.add_parser("memory")
    first.add_argument("overrides", nargs="*")
    first.add_argument("--size", type=int, nargs=2, default=[1080, 1920])
    first.add_argument("--frames", type=int, nargs="+", default=[8])
    second = commands.add_parser("encoding")
    second.add_argument("run", type=Path, help="trained on luma")
    second.add_argument("video", type=Path, help="8-bit 4:2:0")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if given.command == "memory":
            memory(Path(folder), given.size, given.frames, given.overrides)
        else:
            encoding(Path(folder), given.run, given.video)


if __name__ == "__main__":
    main()
