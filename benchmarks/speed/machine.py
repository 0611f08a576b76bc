"""What the timings ran on."""

import functools
import os
import re
from importlib.metadata import version
from pathlib import Path

from benchmarks.speed import clock, processes


@functools.cache
def describe():
    facts = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    family = f" (family {facts['cpu family']})" if "cpu family" in facts else ""
    processor = facts.get("model name", os.uname().machine) + family
    return (
        f"{len(os.sched_getaffinity(0))} cores of {processor}; "
        f"TensorFlow {version('tensorflow')}, Keras {version('keras')}"
    )


@functools.cache
def peak_rate():
    """The floating-point operations per second of a large float32 matrix product."""
    return processes.call(f"{__name__}:matmul_rate")


def matmul_rate(side=3072):
    import numpy as np

    a, b, product = np.random.default_rng(0).random((3, side, side), "float32")
    return 2 * side**3 / clock.best(lambda: np.matmul(a, b, out=product), seconds=1)
