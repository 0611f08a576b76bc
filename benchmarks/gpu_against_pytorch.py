"""Times the models on Keras's JAX backend beside the PyTorch baseline, on one NVIDIA GPU.

    python -m benchmarks.gpu_against_pytorch predrnn mim --sides ours eager compiled

A model's name stands for its Moving MNIST recipe. Any other recipe has no peer, and is timed alone.

One interpreter needs both JAX and PyTorch. The cases compile side by side in several processes,
each holding a few GB of the card; then one is timed at a time. Prints a JSON line for each timing,
then a Markdown table of median milliseconds, PyTorch's at the better of its memory layouts
and with its ratio to ours.

`tf32` is float32 with TF32 products, which both libraries use for convolutions by default.
PyTorch is also timed with each call recorded as a CUDA graph. Memory is that of a call's arrays
on the card at their peak, by XLA's plan or by PyTorch's allocator.
"""

import argparse
import collections
import contextlib
import importlib
import itertools
import json
import multiprocessing
import os
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

PEERS = "convlstm", "predrnn", "predrnnpp", "mim", "simvp", "tau"
WORK = {f"{mode}-{n}": (mode, n) for mode in ("infer", "train") for n in (1, 2, 16)}
POLICIES = {"tf32": "float32", "bf16": "mixed_bfloat16"}
SIDES = "ours", "eager", "compiled"
COLUMNS = "ours", "eager", "eager, graph", "compiled", "compiled, graph"


class Case(NamedTuple):
    model: str
    precision: str
    work: str
    side: str
    layout: str = "channels_last"


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def median_seconds(call, repeats):
    call()
    call()
    return statistics.median(seconds(call) for _ in range(repeats))


def our_call(case, options):
    """Returns a function that runs one forecast or one update, and waits for its result."""
    import jax

    from benchmarks import jax_steps
    from vp_keras.training.on_jax import JaxTrainer

    recipe = f"{case.model}/moving_mnist" if case.model in PEERS else case.model
    overrides = [f"train.precision={POLICIES[case.precision]}", "train.accumulate=1"]
    parts, model = jax_steps.build(recipe, overrides)
    mode, clips = WORK[case.work]
    batch = jax.device_put(model.data.random_batch(clips, seed=0))
    if mode == "train":
        trainer = JaxTrainer(model, parts.train)
        return lambda: jax.block_until_ready((trainer.step(batch), trainer.weights))[0]
    forecast, inputs = jax_steps.forecaster(model), model.data.inputs(batch)
    return lambda: forecast(inputs).block_until_ready()


def kernel_times(call, count):
    """Returns the milliseconds of all of a call's kernels, and of its `count` costliest."""
    import jax

    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder):
            call()
        profile = jax.profiler.ProfileData.from_file(str(next(Path(folder).rglob("*.xplane.pb"))))
    times = collections.Counter()
    for plane in profile.planes:
        for line in plane.lines if plane.name.startswith("/device") else ():
            for event in line.events if line.name.startswith("Stream") else ():
                times[re.sub(r"_\d+$", "", event.name)] += event.duration_ns / 1e6
    return {"all": times.total()} | dict(times.most_common(count))


def ours(case, options):
    import jax

    call, programs = our_call(case, options), jax.devices()[0].client.live_executables
    earlier = programs()
    first = seconds(call)
    plans = [each.get_compiled_memory_stats() for each in programs() if each not in earlier]
    memory = max(
        p.argument_size_in_bytes
        + p.temp_size_in_bytes
        + p.output_size_in_bytes
        - p.alias_size_in_bytes
        for p in plans
    )
    yield {"first_call_seconds": first}
    result = {"column": "ours", "seconds": median_seconds(call, options.repeats), "bytes": memory}
    yield result | ({"kernels": kernel_times(call, options.profile)} if options.profile else {})


def pytorch(case, options):
    import torch

    from benchmarks import torch_baseline

    settings = torch_baseline.parse([case.model, "--device", "cuda"])
    settings.layout = getattr(torch, case.layout)
    settings.mode, settings.batch = WORK[case.work]
    settings.bf16, settings.compile = case.precision == "bf16", case.side == "compiled"

    def waiting(queue):
        return lambda: (queue(), torch.cuda.synchronize())

    others = torch.cuda.memory_allocated()
    queue = torch_baseline.prepare(settings)
    first = seconds(waiting(queue))
    torch.cuda.empty_cache()
    yield {"first_call_seconds": first}
    torch.cuda.reset_peak_memory_stats()
    median = median_seconds(waiting(queue), options.repeats)
    yield {
        "column": case.side,
        "seconds": median,
        "bytes": torch.cuda.max_memory_allocated() - others,
    }

    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    with torch.cuda.stream(stream):
        waiting(queue)()
    with torch.cuda.graph(graph, stream=stream):
        queue()
    replayed = median_seconds(waiting(graph.replay), options.repeats)
    del graph, queue
    torch.cuda.empty_cache()
    yield {"column": f"{case.side}, graph", "seconds": replayed}


def serve(side, cases, options, pipe):
    """Compiles the cases, says so, and times them when told to.

    `side` yields facts about a case's first call, then each of its timings.
    """
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    runs = {case: side(case, options) for case in cases}
    # Eager cases have nothing to compile, so cuDNN can wait to pick their kernels on an idle card.
    facts = {case: next(run) for case, run in runs.items() if case.side != "eager"}
    if not facts:
        importlib.import_module("torch._dynamo")  # The optimiser would, taking seconds.
    pipe.send("ready")
    pipe.recv()
    for case, run in runs.items():
        known = case._asdict() | (facts.get(case) or next(run))
        for timing in run:
            pipe.send(known | timing)
    pipe.send(None)


def jobs(options):
    """Yields what each process runs: a side and its cases."""
    for model, precision in itertools.product(options.models, options.precisions):
        for side in options.sides if model in PEERS else ["ours"]:
            cases = [Case(model, precision, work, side) for work in options.work]
            if side == "compiled":  # These take minutes each, and pick the convolutions' layout.
                yield from ((pytorch, [case]) for case in cases)
            elif side == "eager":
                yield pytorch, cases + [case._replace(layout="contiguous_format") for case in cases]
            else:
                yield ours, cases


def measure(jobs, options):
    """Yields each timing. A process that fails or compiles for too long loses only its own."""
    context, workers = multiprocessing.get_context("spawn"), []
    deadline = time.monotonic() + options.compile_seconds
    for side, cases in jobs:
        pipe, other_end = context.Pipe()
        process = context.Process(target=serve, args=(side, cases, options, other_end))
        process.start()
        other_end.close()
        workers.append((process, pipe, cases))
    try:
        for process, pipe, cases in workers:
            if not pipe.poll(max(0, deadline - time.monotonic())):
                print(f"Not compiled in time: {cases}", file=sys.stderr)
                process.kill()
                process.join()
        for process, pipe, _ in workers:
            with contextlib.suppress(EOFError, ConnectionError):  # It has printed why it failed.
                pipe.recv()
                pipe.send("go")
                while result := pipe.recv():
                    yield result
            process.kill()  # Far quicker than the libraries' own shutdown.
            process.join()
    finally:
        for process, *_ in workers:
            process.kill()


def table(results):
    rows = {}
    for result in sorted(results, key=lambda result: -result["seconds"]):  # The best comes last.
        row = rows.setdefault((result["model"], result["precision"], result["work"]), {})
        row[result["column"]] = result
    columns = [c for c in COLUMNS if any(c in row for row in rows.values())]
    lines = [["Model", "Precision", "Work", *columns, "GB, ours / eager"]]
    lines.append(["---"] * 3 + ["--:"] * (len(columns) + 1))
    for key, row in sorted(rows.items()):
        memory = " / ".join(f"{row[c]['bytes'] / 1e9:.2f}" for c in SIDES[:2] if c in row)
        lines.append([*key, *(cell(row, column) for column in columns), memory])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def cell(row, column):
    if column not in row:
        return ""
    taken = row[column]["seconds"]
    compared = column != "ours" and "ours" in row
    return f"{1000 * taken:.1f}" + (f" ({taken / row['ours']['seconds']:.2f})" if compared else "")


def parse(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="+", help=f"recipes, or any of {', '.join(PEERS)}")
    parser.add_argument("--sides", nargs="+", choices=SIDES, default=SIDES[:2])
    parser.add_argument("--precisions", nargs="+", choices=POLICIES, default=list(POLICIES))
    parser.add_argument(
        "--work", nargs="+", choices=WORK, default=["infer-1", "infer-16", "train-16"]
    )
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--profile", type=int, metavar="N", help="add our N costliest kernels")
    parser.add_argument("--compile-seconds", type=float, default=900, help="the wait for all")
    return parser.parse_args(arguments)


def main():
    options, results = parse(), []
    for result in measure(jobs(options), options):
        print(json.dumps(result), flush=True)
        results.append(result)
    print(table(results))
    wanted = sum(len(cases) * (1 if side is ours else 2) for side, cases in jobs(options))
    if len(results) < wanted:
        raise SystemExit(f"{wanted - len(results)} of {wanted} timings are missing: see above.")


if __name__ == "__main__":
    main()
