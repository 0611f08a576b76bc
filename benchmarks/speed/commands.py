"""Commands that answer without TensorFlow. Each is a whole process, and should take under 0.5 s."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.speed import Case, clock

COLUMNS = {"Seconds": "{seconds:s}", "First call, s": "{first_call_seconds:s}"}
VPK = Path(sys.executable).with_name("vpk")


def cases(options):
    yield Case({"Command": "`vpk --help`"}, partial(measure, ["--help"], 0, "Usage:"))
    yield Case({"Command": "`vpk ls`"}, partial(measure, ["ls"], 0, "predrnn"))
    yield Case(
        {"Command": "`vpk train`, with a syntax error"},
        partial(measure, ["train", "broken.yaml"], 2, "broken.yaml:"),
    )


def measure(arguments, status, words):
    def run():
        done = subprocess.run([VPK, *arguments], cwd=folder, capture_output=True, text=True)
        if done.returncode != status or words not in done.stdout + done.stderr:
            raise RuntimeError(f"exit status {done.returncode}: {done.stderr}")

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "broken.yaml").write_text("extends: demo\ndata: {size: [32, 32}\n")
        return {"first_call_seconds": clock.once(run), "seconds": clock.best(run, seconds=1)}
