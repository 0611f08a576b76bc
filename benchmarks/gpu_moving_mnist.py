"""Trains a Moving MNIST recipe on Keras's JAX backend, then scores its best weights.

    python -m benchmarks.gpu_moving_mnist mim/moving_mnist data.path=mnist -o results

The weights that are best on `train.monitor` are scored once, in float32 and as `vpk eval` would.
Writes `scores.json`, `preview.gif` and `best.weights.h5`, but no run folder. For DIVE it also
measures and draws whether the slots separate the digits.
"""

import argparse
import itertools
import json
import math
import mmap
import multiprocessing
import time
from pathlib import Path

import jax
import numpy as np

from benchmarks import jax_steps, slots
from vp_keras.evaluation.inference import Inference
from vp_keras.evaluation.scoring import evaluation, score, validation_settings

READERS = 6


def training_batches(clips, settings, shape):
    """Yields the frames that `vpk train` would draw, already on the device.

    Generating them holds Python's lock, so forked processes do it, each into memory of its own.
    """
    context = multiprocessing.get_context("fork")

    def fill(first, frames, pipe):
        for step in range(first, settings.steps, READERS):
            for row in range(len(frames)):
                frames[row] = clips.draw(step * len(frames) + row, settings.seed)["frames"]
            pipe.send("full")
            pipe.recv()

    readers = []
    for first in range(READERS):
        frames = np.ndarray(shape, "float32", mmap.mmap(-1, 4 * math.prod(shape)))
        pipe, other_end = context.Pipe()
        context.Process(target=fill, args=(first, frames, other_end), daemon=True).start()
        other_end.close()
        readers.append((frames, pipe))
    for frames, pipe in itertools.islice(itertools.cycle(readers), settings.steps):
        pipe.recv()
        batch = jax.numpy.array(frames).block_until_ready()
        pipe.send("taken")
        yield {"frames": batch}


def assign(model, weights):
    for variable, value in zip(model.variables, weights, strict=True):
        variable.assign(value)


def train(trainer, clips, model, validation):
    """Leaves the best weights in `model`, and returns a record of each `validation` of it."""
    settings, history, losses = trainer.settings, [], []
    every = settings.validate_every or settings.checkpoint_every
    best, least, start = None, np.inf, time.perf_counter()
    shape = model.data.batch_shape("frames", settings.batch_size)
    for batch in training_batches(clips, settings, shape):
        losses.append(trainer.step(batch))
        if trainer.done % every and trainer.done < settings.steps:
            continue
        weights = [weight.copy() for weight in trainer.weights]  # The next step reuses its own.
        assign(model, weights)
        scores = validation.run().scores["metrics"]
        if (error := settings.monitor.badness(scores[settings.monitor.name])) < least:
            best, least = weights, error
        history.append(
            {
                "step": trainer.done,
                "seconds": round(time.perf_counter() - start, 1),
                "loss": float(np.mean(jax.device_get(losses))),
                "validation": scores,
            }
        )
        print(history[-1], flush=True)
        losses.clear()
    if best is None:
        raise SystemExit("Training diverged. Lower the learning rate.")
    assign(model, best)
    return history


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recipe")
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("-o", "--output", type=Path, required=True, help="a new folder")
    options = parser.parse_args()

    parts, trained = jax_steps.build(options.recipe, options.overrides)
    _, model = jax_steps.build(options.recipe, [*options.overrides, "train.precision=float32"])
    splits, inference = parts.data.splits(), Inference(model, parts.eval.batch_size)
    trainer = jax_steps.Trainer(trained, parts.train)
    monitor = validation_settings(parts)
    if parts.train.augment or parts.train.from_run:
        raise SystemExit("Only `vpk train` offers augment and from_run.")
    options.output.mkdir(parents=True)
    history = train(trainer, splits.train, model, evaluation(inference, splits, monitor))
    model.save_weights(options.output / "best.weights.h5")

    scores, preview = score(inference, splits, parts.eval)
    print(json.dumps({key: scores[key] for key in ("metrics", "baselines")}, indent=2))
    if "objects" in parts.model.pictures:
        scores["slots"] = slots.separation(model, splits.test)
        slots.picture(model, splits.test, 6).save(options.output / "slots.png")
    scores |= {"device": jax.devices()[0].device_kind, "history": history}
    (options.output / "scores.json").write_text(json.dumps(scores, indent=2))
    (options.output / "preview.gif").write_bytes(preview)


if __name__ == "__main__":
    main()
