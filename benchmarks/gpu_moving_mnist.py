"""Trains a Moving MNIST recipe on Keras's JAX backend, then scores its best weights.

    python -m benchmarks.gpu_moving_mnist mim/moving_mnist data.path=mnist -o results

Writes a run folder. For DIVE it also measures and draws whether the slots separate the digits.
"""

import argparse
import itertools
import json
import mmap
import multiprocessing
from pathlib import Path

import jax
import numpy as np

from benchmarks import jax_runs, slots

READERS = 6


def drawn_ahead(clips, settings):
    """Yields the frames that `vpk train` would draw, already on the device.

    Generating them holds Python's lock, so forked processes do it, each into memory of its own.
    """
    context, clip = multiprocessing.get_context("fork"), clips[0]["frames"]

    def fill(first, frames, pipe):
        for step in range(first, settings.steps, READERS):
            for row in range(len(frames)):
                frames[row] = clips.draw(step * len(frames) + row, settings.seed)["frames"]
            pipe.send("full")
            pipe.recv()

    readers = []
    for first in range(READERS):
        memory = mmap.mmap(-1, settings.batch_size * clip.nbytes)
        frames = np.ndarray((settings.batch_size, *clip.shape), clip.dtype, memory)
        pipe, other_end = context.Pipe()
        context.Process(target=fill, args=(first, frames, other_end), daemon=True).start()
        other_end.close()
        readers.append((frames, pipe))
    for frames, pipe in itertools.islice(itertools.cycle(readers), settings.steps):
        pipe.recv()
        batch = jax.numpy.array(frames).block_until_ready()
        pipe.send("taken")
        yield {"frames": batch}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recipe")
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("-o", "--output", type=Path, required=True, help="a new folder")
    options = parser.parse_args()

    jax_runs.train(options.recipe, options.overrides, options.output, drawn_ahead)
    run = jax_runs.Run(options.output)
    scores = run.finish()
    shown = {key: scores[key] for key in ("metrics", "baselines")}
    if "objects" in run.parts.model.pictures:
        shown["slots"] = slots.separation(run.model, run.splits.test)
        slots.picture(run.model, run.splits.test, 6).save(options.output / "slots.png")
    print(json.dumps(shown, indent=2))


if __name__ == "__main__":
    main()
