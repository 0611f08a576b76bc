"""How our time grows with ten times the horizon, the clips or the pixels.

The base is 2 clips of 64×64, 10→10, at a quarter of the Moving MNIST widths. A recurrent model also
steps through the context, so 10→100 is 5.7 times its work. Memory is a whole process's peak.
"""

import dataclasses
import functools
import itertools

from benchmarks.speed import Case, sides
from benchmarks.speed.work import MODES, RECURRENT, Work

COLUMNS = {
    "Seconds": "{seconds:s}",
    "Times the base's time": "{growth:.1f}",
    "Times its work": "{work:.1f}",
    "Tracing and compiling, s": "{compile_seconds:.1f}",
    "Peak memory, GB": "{memory:GB}",
    "Forecast, GB": "{output:GB}",
}
CHANGES = {
    "None": {},
    "10→100": {"horizon": 100},
    "10→1000": {"horizon": 1000},
    "20 clips": {"batch": 20},
    "160×256": {"height": 160, "width": 256},
}


def cases(options):
    for model, mode, name in itertools.product(("PredRNN", "TAU"), MODES, CHANGES):
        base = Work(model, mode, batch=2, filters=32)
        work = dataclasses.replace(base, **CHANGES[name])
        if mode == "infer" or work.horizon <= 100:
            labels = {"Model": model, "Work": MODES[mode], "Change": name}
            yield Case(labels, functools.partial(measure, work, base))


def measure(work, base):
    row, before = timed(work, base), timed(base, base)
    return row | {"growth": row["seconds"] / before["seconds"], "work": size(work) / size(base)}


@functools.cache
def timed(work, base):
    """Memory takes a process of its own, so only the forecasts of each horizon have it."""
    fresh = work.mode == "infer" and dataclasses.replace(work, horizon=base.horizon) == base
    row = sides.ours(work, fresh, seconds=0.6)
    output = 4 * work.batch * work.horizon * work.height * work.width
    return row | {"memory": row["peak_memory_bytes"], "output": output} if fresh else row


def size(work):
    steps = work.horizon + (work.context - 1) * (work.model in RECURRENT)
    return steps * work.batch * work.height * work.width
