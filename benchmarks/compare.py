"""Trains every predictor that needs only frames for the same time, and scores all alike.

    python -m benchmarks.compare --moving-mnist path/to/mnist --kth path/to/kth -o comparison

A model's budget is the steps that this machine does in `--minutes` under TensorFlow. They are
timed once, into `steps.json`. With `--jax` those steps run on Keras's JAX backend, which can be
on another machine: bring `steps.json`. Finished runs are kept. See docs/comparison.md.
"""

import argparse
import json
import multiprocessing
import os
import timeit
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import vp_keras
from vp_keras import registry
from vp_keras.files import replacing, write_json
from vp_keras.recipes import Recipe, sources
from vp_keras.runs.folder import RunFolder

MODELS = [
    *("convlstm", "predrnn", "predrnnpp", "mim", "e3d_lstm", "advected"),
    *("simvp", "tau", "wavelet_gan", "savp", "sv2p", "svg_lp", "dive", "ddpae"),
]
DATA = "moving_mnist", "kth"
ROUNDS = 7  # Of timing. The first compiles.
VALIDATIONS = 5
TURNS = 4  # Runs that train at once on a GPU. More would only slow those that are compiling.


def settings(data, model):
    """Returns a model with its own batch and optimiser, on the data and scores that all share."""
    adapted = f"compare/{data}/{model}"
    name = adapted if adapted in registry.names("recipes") else f"{model}/start"
    own, shared = (sources.read(each, Path()).plain() for each in (name, f"compare/{data}"))
    return shared | {"model": own["model"], "train": own["train"] | shared["train"]}


def stepper(recipe):
    """Returns a function that makes one of `vpk train`'s updates, on random clips."""
    import tensorflow as tf

    from vp_keras.training.trainer import make_trainer

    parts, _ = (recipe := Recipe(recipe)).build()
    data, size = parts.data.describe(), parts.train.batch_size
    trainer = make_trainer(recipe, parts.train, data, tf.distribute.get_strategy())
    batch = data.random_batch(size, seed=0) | {"id": tf.range(size, dtype="int64")}
    step = tf.function(lambda batch: trainer.train_step(batch), autograph=False)
    return lambda: float(step(batch)["loss"])


def calibrate(models, file):
    """Returns each model's seconds for a step. Both data sets have the same shapes."""
    seconds = json.loads(file.read_text()) if file.exists() else {}
    steps = {model: stepper(settings("kth", model)) for model in models if model not in seconds}
    # The models take turns, because a machine's speed drifts.
    rounds = [[timeit.timeit(step, number=1) for step in steps.values()] for _ in range(ROUNDS)]
    seconds |= zip(steps, map(min, zip(*rounds, strict=True)), strict=True)
    write_json(file, seconds)
    return seconds


def budget(minutes, seconds):
    """Returns the overrides that fill `minutes` with steps of `seconds`."""
    every = max(1, int(60 * minutes / seconds / VALIDATIONS))
    return [f"train.steps={every * VALIDATIONS}", f"train.checkpoint_every={every}"]


def on_tensorflow(recipe, overrides, path):
    run = vp_keras.train(recipe, *overrides, output=path)
    write_json(path / "validation.json", run.evaluate("eval.split=validation"))


def on_jax(recipe, overrides, path, turn):
    from benchmarks import jax_runs

    RunFolder(path).check_vacant()
    with replacing(path) as draft:  # It cannot resume, so it appears whole or not at all.
        jax_runs.train(recipe, overrides, draft, turn=turn)
        run = jax_runs.Run(draft)
        run.finish()
        write_json(draft / "validation.json", run.score("validation").scores)


def side_by_side(function, jobs):
    """Calls `function(*job, turn)` for each job, in a process of its own on JAX."""
    os.environ |= {"KERAS_BACKEND": "jax", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    with multiprocessing.get_context("spawn").Manager() as manager:
        turn = manager.Semaphore(TURNS)
        with ProcessPoolExecutor(max_tasks_per_child=1) as pool:
            for future in [pool.submit(function, *job, turn) for job in jobs]:
                future.result()


def table(paths):
    """Returns Markdown with a row for each run and baseline, best on validation first."""
    rows = {}
    for path in paths:
        validation, test = (
            json.loads((path / name).read_text()) for name in ("validation.json", "scores.json")
        )
        rows[path.name] = validation["metrics"], test["metrics"]
        rows |= {name: (v, test["baselines"][name]) for name, v in validation["baselines"].items()}
    lines = ["| | Validation MSE | Test MSE | Test PSNR | Test SSIM |", "|---|--:|--:|--:|--:|"]
    for name, (validation, test) in sorted(rows.items(), key=lambda row: row[1][0]["mse"]):
        errors = f"{validation['mse']:.5f} | {test['mse']:.5f}"
        lines.append(f"| {name} | {errors} | {test['psnr']:.2f} | {test['ssim']:.3f} |")
    return "\n".join(lines)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for data in DATA:
        parser.add_argument(f"--{data.replace('_', '-')}", type=Path, metavar="FOLDER")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS, metavar="NAME")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--jax", action="store_true", help="train on JAX, a process for each core")
    options = parser.parse_args(arguments)

    seconds = calibrate(options.models, options.output / "steps.json")
    given, jobs = {data: path for data in DATA if (path := getattr(options, data))}, []
    for model in options.models:
        for data, folder in given.items():
            overrides = [f"data.path={folder}", *budget(options.minutes, seconds[model])]
            if not ((path := options.output / data / model) / "validation.json").exists():
                jobs.append((settings(data, model), overrides, path))
    if options.jax:
        side_by_side(on_jax, jobs)
    else:
        for job in jobs:
            on_tensorflow(*job)
    for data in given:
        paths = [options.output / data / model for model in options.models]
        print(f"\n{data}\n\n{table(paths)}")
        if not options.jax:
            vp_keras.report(paths, output=options.output / f"{data}.html")


if __name__ == "__main__":
    main()
