"""Follows the README and the tutorials as a reader would, on small generated files.

    python -m tests.docs.walk [TUTORIAL]...

It runs every block of the README, and those under a tutorial's numbered headings. Each command is
a process of its own, and is changed in three ways only: training is cut short, a server takes a
free port, and the installed vp-keras stands in for the clone. The tutorials do install extras and a
plugin, so use an environment that you can throw away, as `make test-install` does.
"""

import contextlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import filelock
import h5py
import numpy as np

from tests.data.files import write_frames
from tests.docs.pages import ROOT, Block, Page
from tests.samples import sliding_bar, write_video

SHORT = "train.steps=4 eval.clips=4 train.validation_clips=4"
MAKE = f"make -f {shlex.quote(str(ROOT / 'Makefile'))} -o .venv/.installed OPTIONS='{SHORT}'"
USUAL_PORT = "8501"
SECONDS = 600  # For one command.


class Reader(contextlib.ExitStack):
    """Types what the pages show into a folder of its own."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder, self.port, self.typed = folder, None, set()
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        variables = {"PATH": path, "VPK_CACHE": str(folder / ".cache"), "no_proxy": "localhost"}
        variables |= {"VENV": ".venv", "MAKEFLAGS": ""}  # CI's would send `make` elsewhere.
        self.options = {"cwd": folder, "env": os.environ | variables, "text": True}

    def follow(self, page: str) -> None:
        blocks = Page(ROOT / page).blocks
        for block in (b for b in blocks if page == "README.md" or b.heading[0].isdigit()):
            self._do(block)

    def _do(self, block: Block) -> None:
        if block.file:
            (self.folder / block.file).write_text(block.text, encoding="utf-8")
        elif block.language == "python":
            self.run(f"python -c {shlex.quote(block.text)}")
        elif block.language != "text":
            assert block.commands, f"Cannot follow the block under {block.heading!r}."
        for line in block.commands:
            self._type(" ".join(line.split(" #")[0].split()))

    def _type(self, line: str) -> None:
        # A tutorial may repeat the README. `make test` is CI's next step.
        if line in self.typed or line == "make test":
            return
        self.typed.add(line)
        if line.startswith("vpk serve"):
            self._serve(line)
        elif line.startswith("vpk train"):
            self.run(f"{line} {SHORT}")
        elif line.startswith("make"):
            self.run(line.replace("make", MAKE, 1))
        elif line.startswith("pip"):
            with filelock.FileLock(self.folder.parent / "pip.lock"):
                self.run(line.replace("'.[", "'vp-keras["))
        else:
            self.run(line)

    def _serve(self, line: str) -> None:
        command = [*shlex.split(line), "--port", "0"]
        server = subprocess.Popen(command, stdout=subprocess.PIPE, **self.options)
        self.enter_context(server)
        self.callback(server.terminate)
        self.port = urlsplit(server.stdout.readline()).port
        assert self.port, f"`{line}` printed no address."

    def run(self, line: str) -> None:
        assert self.port or USUAL_PORT not in line, f"No server was started for: {line}"
        start, command = time.monotonic(), line.replace(USUAL_PORT, str(self.port))
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(["bash", "-c", command], timeout=SECONDS, **pipes, **self.options)
        assert not done.returncode, f"{line}\nexited with {done.returncode}:\n{done.stdout}"
        seconds = time.monotonic() - start
        print(f"{self.folder.name:8}{seconds:4.0f} s  {line.splitlines()[0][:84]}", flush=True)


def video(reader: Reader) -> None:
    here = reader.folder
    (here / ".venv").symlink_to(sys.prefix)
    for index in range(6):
        write_video(here / "clips" / f"{index}.mkv", sliding_bar(20, index))
    write_video(here / "video.mp4", sliding_bar(12), "libx264", stored_as="yuv420p")
    reader.follow("README.md")
    reader.follow("docs/video.md")
    for made in ("runs/demo/forecast.gif", "runs/demo/export/1", "next.mp4", "model/1"):
        assert (here / made).exists(), made


def radar(reader: Reader) -> None:
    """A shower drifts east, and the top rows lie beyond the radar's reach."""
    t, y, x = np.ogrid[:60, :24, :32]
    dbz = 60 * np.exp(-((y - 12) ** 2 + ((x - t) % 32 - 16) ** 2) / 50) - 10
    stored = np.where(y < 2, 65535, (dbz + 32) * 100).astype("uint16")
    times = np.datetime64("2024-06-01T12:00") + 5 * np.arange(len(stored))
    write_frames(reader.folder / "scans", stored, [f"{t.item():%Y%m%d%H%M}.png" for t in times])
    reader.follow("docs/radar.md")
    with h5py.File(reader.folder / "nowcast.h5") as file:
        assert np.datetime64(int(file["time"][-1]), "s") == times[-1] + 30
        expected = file["prediction"][:]
    assert np.isnan(expected[:, :2]).all() and expected[:, 2:].max() > 40
    np.testing.assert_allclose(np.load(reader.folder / "served.npy"), expected, atol=0.1)


def openstl(reader: Reader) -> None:
    """The checkpoint and its forecasts are from OpenSTL's own code."""
    golden, work = ROOT / "tests" / "golden", reader.folder / "work_dirs" / "mine"
    for folder in ("checkpoints", "saved"):
        (work / folder).mkdir(parents=True)
    shutil.copy(golden / "tau.ckpt", work / "checkpoints" / "best.ckpt")
    vectors = np.load(golden / "tau.npz")
    for name, key in ("inputs", "input"), ("preds", "output"):
        np.save(work / "saved" / name, np.moveaxis(vectors[key], -1, 2))
    reader.follow("docs/openstl.md")
    served = np.load(reader.folder / "served.npy")
    np.testing.assert_allclose(served, vectors["output"].clip(0, 1), atol=1e-4)


def plugins(reader: Reader) -> None:
    uninstall = "pip uninstall --yes vpk-acme"
    reader.callback(reader.run, uninstall)
    reader.follow("docs/plugins.md")
    runs = [reader.folder / "runs" / name for name in ("acme", "mim")]
    ours, theirs = (json.loads((run / "scores.json").read_text()) for run in runs)
    assert ours["baselines"] == theirs["baselines"]  # So both were scored on the same clips.
    assert "acme" in (reader.folder / "report.html").read_text(encoding="utf-8")


TUTORIALS = {each.__name__: each for each in (radar, video, plugins, openstl)}  # Longest first.


def main(names: list[str]) -> None:
    def walk(name: str) -> None:
        Path(scratch, name).mkdir()
        with Reader(Path(scratch, name)) as reader:
            TUTORIALS[name](reader)

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        list(pool.map(walk, names or TUTORIALS))


if __name__ == "__main__":
    main(sys.argv[1:])
