"""What runs in PyTorch's interpreter. Each function takes `torch_baseline`'s arguments."""

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks import torch_baseline
from benchmarks.speed import clock

# A layout that a rehearsal finds this much slower than the other is not timed in full.
CLEARLY_SLOWER = 1.1


def rehearse(options):
    """Times a shortened call, after another."""
    call = torch_baseline.prepare(torch_baseline.shortened(options))
    return clock.timed(call, seconds=0.1)["seconds"]


def contenders(arguments):
    """The memory layouts that may be the fastest, the likeliest first."""
    times = {
        layout: rehearse(torch_baseline.parse([*arguments, "--layout", layout]))
        for layout in torch_baseline.LAYOUTS
    }
    limit = CLEARLY_SLOWER * min(times.values())
    return [layout for layout in sorted(times, key=times.get) if times[layout] < limit]


def timed(arguments, layout, seconds):
    options = torch_baseline.parse([*arguments, "--layout", layout])
    # Each step of a recurrent forecast runs the same kernels, so two steps warm it up. Anything
    # else needs a whole call first.
    stepwise = options.mode == "infer" and options.model in torch_baseline.RECURRENT
    if stepwise:
        torch_baseline.prepare(torch_baseline.shortened(options))()
    call = torch_baseline.prepare(options)
    if not stepwise:
        call()
    return {
        "seconds": clock.best(call, seconds),
        "peak_memory_bytes": clock.peak_memory(),
        "layout": layout,
        "version": torch.__version__.partition("+")[0],
    }


def operations(arguments):
    """The floating-point operations of a call's products. Training counts as three forecasts."""
    o = torch_baseline.parse(arguments)
    o.device = "meta"

    def forecast(context, horizon):
        o.horizon = horizon
        frames = torch.empty(o.batch, context, o.height, o.width, o.channels, device="meta")
        with torch.no_grad(), FlopCounterMode(display=False) as counter:
            torch_baseline.padded(torch_baseline.build(o), frames)
        return counter.get_total_flops()

    if o.model in torch_baseline.RECURRENT:  # Every step after the first is the same.
        steps = o.context + o.horizon - 1
        one, two = forecast(1, 1), forecast(1, 2)
        count = one + (steps - 1) * (two - one)
    else:
        count = -(-o.horizon // o.context) * forecast(o.context, o.context)
    return count * (3 if o.mode == "train" else 1)
