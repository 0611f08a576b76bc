"""Mixed bfloat16 beside PyTorch's autocast and our float32, at the Moving MNIST sizes.

`train.precision` applies to training alone, so our forecasts have no bfloat16 figure.
"""

import dataclasses
import itertools
from functools import partial

from benchmarks.speed import Case, sides
from benchmarks.speed.work import Work

COLUMNS = {
    "PyTorch autocast, s": "{torch_seconds:s}",
    "Our bfloat16, s": "{seconds:s}",
    "Our float32, s": "{float32_seconds:s}",
    "Autocast ÷ our bfloat16": "{ratio:.2f}",
    "Autocast ÷ our float32": "{float32_ratio:.2f}",
    "Our first bfloat16 call, s": "{first_call_seconds:.1f}",
}


def cases(options):
    for model, job in itertools.product(("PredRNN", "TAU"), (("infer", 8), ("train", 4))):
        work = Work(model, *job, bfloat16=True)
        yield Case({"Model": model, "Work": work.label}, partial(measure, options, work))


def measure(options, work):
    row = sides.theirs(options, work)
    full = sides.ours(dataclasses.replace(work, bfloat16=False))["seconds"]
    row |= {"float32_seconds": full, "float32_ratio": row["torch_seconds"] / full}
    if work.mode == "train":
        row |= sides.ours(work)
        row["ratio"] = row["torch_seconds"] / row["seconds"]
    return row
