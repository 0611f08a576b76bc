"""Times a piece of `Work` on our side and on PyTorch's."""

from benchmarks.speed import clock, machine, processes

# A call of more seconds is timed only in the layout that won the rehearsal, however narrowly.
LONG = 3

COLUMNS = {
    "PyTorch, s": "{torch_seconds:s}",
    "Ours, s": "{seconds:s}",
    "Ratio": "{ratio:.2f}",
    "Our first call, s": "{first_call_seconds:.1f}",
    "Share of peak: PyTorch": "{torch_share:.0%}",
    "Ours": "{share:.0%}",
    "Ours, done": "{done_share:.0%}",
}


def ours(work, fresh=False, seconds=clock.SECONDS):
    return processes.call("benchmarks.speed.ours:counted", *work.ours(), seconds, fresh=fresh)


def in_torch(options, name, work, *arguments, fresh=False):
    function = f"benchmarks.speed.torch_side:{name}"
    python = options.torch_python
    return processes.call(function, work.theirs(), *arguments, python=python, fresh=fresh)


def theirs(options, work, fresh=False, seconds=clock.SECONDS):
    """PyTorch's figures in its faster layout."""
    timings = []
    for layout in in_torch(options, "contenders", work):
        timings.append(in_torch(options, "timed", work, layout, seconds, fresh=fresh))
        if timings[-1]["seconds"] > LONG:
            break
    best = min(timings, key=lambda figures: figures["seconds"])
    figures = {f"torch_{name}": value for name, value in best.items()}
    return figures | {"torch_layouts": len(timings), "peer": f"PyTorch {best['version']}"}


def both(options, work, fresh=False, seconds=clock.SECONDS):
    """The figures that `COLUMNS` names. Peak memory means something only if `fresh`."""
    row = theirs(options, work, fresh, seconds) | ours(work, fresh, seconds)
    at_peak = in_torch(options, "operations", work) / machine.peak_rate()
    if "operations" in row:
        row["done_share"] = row["operations"] / machine.peak_rate() / row["seconds"]
    return row | {
        "ratio": row["torch_seconds"] / row["seconds"],
        "torch_share": at_peak / row["torch_seconds"],
        "share": at_peak / row["seconds"],
        "peer": f"{row['peer']}; a peak rate of {machine.peak_rate() / 1e9:.0f} GFLOP/s",
    }
