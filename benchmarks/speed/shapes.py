"""The six models beside PyTorch in float32, on shapes other than the papers'.

Shapes are grey and 10→10 with 5×5 kernels unless stated. For 64 and 32 filters, SimVP and TAU have
a half and a quarter of their Moving MNIST widths; they keep their own kernels and norms.
"""

import itertools
from functools import partial

from benchmarks.speed import Case, sides
from benchmarks.speed.work import MODELS, MODES, Work

COLUMNS = sides.COLUMNS
SHAPES = {
    "72×120 colour, 64 filters, 3×3": {
        **{"height": 72, "width": 120, "channels": 3},
        **{"filters": 64, "kernel": 3, "batch": 3},
    },
    "61×83, 32 filters, layer norm": {
        **{"height": 61, "width": 83},
        **{"filters": 32, "layer_norm": True, "batch": 3},
    },
    "256×256, 32 filters, 3×3": {"height": 256, "width": 256, "filters": 32, "kernel": 3},
    "64×64, 64 filters, 10→40": {"filters": 64, "horizon": 40},
}


def cases(options):
    for model, shape, mode in itertools.product(MODELS, SHAPES, MODES):
        work = Work(model, mode, **SHAPES[shape])
        labels = {"Model": model, "Shape": shape, "Work": work.label}
        yield Case(labels, partial(sides.both, options, work, seconds=0.6))
