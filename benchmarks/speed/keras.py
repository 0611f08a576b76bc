"""ConvLSTM beside a stack of `keras.layers.ConvLSTM2D`, in float32 at the Moving MNIST sizes.

The stack makes the same forecast, and has the same allocator. Its forecasts take the faster of a
graph and XLA. It trains in a graph, because XLA's gradient of a direct convolution is far slower.
"""

import dataclasses
from functools import partial

from benchmarks.speed import Case, processes, sides
from benchmarks.speed.work import JOBS, Work

COLUMNS = {
    "Keras, s": "{keras_seconds:s}",
    "Keras ran as": "{keras_form}",
    "Ours, s": "{seconds:s}",
    "Ratio": "{ratio:.2f}",
    "Keras's first call, s": "{keras_first_call_seconds:.1f}",
    "Our first call, s": "{first_call_seconds:.1f}",
}


def cases(options):
    for job in JOBS:
        work = Work("ConvLSTM", *job)
        yield Case({"Model": work.model, "Work": work.label}, partial(measure, work))


def measure(work):
    timed = partial(processes.call, "benchmarks.speed.keras_side:timed", fresh=False)
    forms = ("graph", "XLA") if work.mode == "infer" else ("graph",)
    timings = {form: timed(dataclasses.asdict(work), form == "XLA") for form in forms}
    form = min(forms, key=lambda form: timings[form]["seconds"])
    row = sides.ours(work) | {f"keras_{name}": value for name, value in timings[form].items()}
    return row | {"keras_form": form, "ratio": row["keras_seconds"] / row["seconds"]}
