"""Trains a Moving MNIST recipe on Keras's JAX backend, then scores its best weights.

    python -m benchmarks.gpu_moving_mnist mim/moving_mnist data.path=mnist -o results

The weights that are best on `train.monitor` are scored once, in float32 and as `vpk eval` would.
Writes `scores.json`, `preview.gif` and `best.weights.h5`, but no run folder.
"""

import argparse
import collections
import json
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import numpy as np

from benchmarks import jax_steps
from vp_keras.data.dataset import stack
from vp_keras.evaluation.inference import Inference
from vp_keras.evaluation.scoring import evaluation, score, validation_settings

READ_AHEAD = 4


def training_batches(clips, settings, needs):
    """Yields the batches that `vpk train` would draw, already on the device."""

    def load(step):
        numbers = range(step * settings.batch_size, (step + 1) * settings.batch_size)
        batch = stack(clips.draw(number, settings.seed) for number in numbers)
        return jax.device_put({name: batch[name] for name in needs})

    with ThreadPoolExecutor(1) as pool:
        queue = collections.deque(pool.submit(load, step) for step in range(READ_AHEAD))
        for step in range(settings.steps):
            queue.append(pool.submit(load, step + READ_AHEAD))
            yield queue.popleft().result()


def assign(model, weights):
    for variable, value in zip(model.variables, weights, strict=True):
        variable.assign(value)


def train(trainer, clips, model, validation):
    """Leaves the best weights in `model`, and returns a record of each `validation` of it."""
    settings, history, losses = trainer.settings, [], []
    every = settings.validate_every or settings.checkpoint_every
    best, least, start = None, np.inf, time.perf_counter()
    for batch in training_batches(clips, settings, model.needs):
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
    scores |= {"device": jax.devices()[0].device_kind, "history": history}
    (options.output / "scores.json").write_text(json.dumps(scores, indent=2))
    (options.output / "preview.gif").write_bytes(preview)


if __name__ == "__main__":
    main()
