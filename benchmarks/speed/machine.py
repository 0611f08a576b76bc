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
    return processes.call(f"{__name__}:matmul_rate", fresh=False)


def matmul_rate(side=4096, depth=512):
    """By TensorFlow's oneDNN, since NumPy's and PyTorch's products can be half as fast on AMD."""
    import vp_keras  # noqa: F401 (sets the allocator)

    # isort: split
    import tensorflow as tf

    a, b = tf.random.uniform((side, depth)), tf.random.uniform((depth, side))
    return 2 * side * depth * side / clock.best(lambda: tf.matmul(a, b))
