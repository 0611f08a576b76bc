"""The six models beside PyTorch in float32, at the Moving MNIST sizes.

Each figure is from a process of its own, and memory is that whole process's peak. PyTorch is in
the faster of its two memory layouts, chosen for calls of over 3 s on a shortened call. Shares of
the peak rate count the plain formulation's products, so Winograd can pass 100%; "done" counts the
products in our graph instead.
"""

import itertools
from functools import partial

from benchmarks.speed import Case, sides
from benchmarks.speed.work import JOBS, MODELS, Work

COLUMNS = sides.COLUMNS | {
    "PyTorch, GB": "{torch_peak_memory_bytes:GB}",
    "Ours, GB": "{peak_memory_bytes:GB}",
}


def cases(options):
    for model, job in itertools.product(MODELS, JOBS):
        work = Work(model, *job)
        measure = partial(sides.both, options, work, fresh=True)
        yield Case({"Model": model, "Work": work.label}, measure)
