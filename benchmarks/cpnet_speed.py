"""Times the CP module's forward and backward pass on one clip, beside the plain form.

    python benchmarks/cpnet_speed.py

The plain form holds the whole distance matrix and concatenates every pair, and uses Keras's batch
norm. Each measurement has a process of its own. Memory is how far the passes raise that process's
peak, tracing included.
"""

import argparse
import json
import math
import subprocess
import sys
import time

import numpy as np

from vp_keras import backend
from vp_keras.training.timing import _peak_memory
from vpk_cpnet.module import CPModule

import tensorflow as tf  # isort: skip (vp_keras chooses its allocator first)

SIDE, CHANNELS, REPEATS = 28, 128, 20


def plainly(module: CPModule, x: tf.Tensor, training: bool) -> tf.Tensor:
    """The module as the paper states it, with `module`'s weights. It has no `shrink`."""
    batch, *grid, channels = x.shape
    cells = np.indices(grid).reshape(3, -1).T
    f = tf.reshape(x, (batch, -1, channels))
    if module.bottleneck:
        f = dense(module.narrow, f, training)
    fixed, frame = tf.stop_gradient(f), tf.constant(cells[:, 0], tf.int32)
    squares = tf.reduce_sum(fixed * fixed, axis=-1, keepdims=True)
    similarity = tf.matmul(2 * fixed, fixed, transpose_b=True) - squares
    similarity -= tf.transpose(squares, (0, 2, 1))
    similarity = tf.where(frame[:, None] == frame, -math.inf, similarity)
    indices = tf.math.top_k(similarity, module.k).indices

    places = tf.constant(cells / grid, tf.float32)
    own, others = tf.tile(f[:, :, None], (1, 1, module.k, 1)), tf.gather(f, indices, batch_dims=1)
    pairs = tf.concat([tf.gather(places, indices) - places[:, None], own, others], axis=-1)
    for layer in module.mlp:
        pairs = tf.nn.relu(dense(layer, pairs, training))
    return x + tf.reshape(dense(module.widen, tf.reduce_max(pairs, axis=2), training), x.shape)


def dense(layer, x: tf.Tensor, training: bool) -> tf.Tensor:
    rows = layer.norm(tf.reshape(x, (-1, x.shape[-1])) @ layer.kernel, training=training)
    return tf.reshape(rows, (*x.shape[:-1], -1))


def measure(form: str, frames: int) -> dict[str, float]:
    x = tf.random.stateless_normal((1, frames, SIDE, SIDE, CHANNELS), (0, 0))
    module = CPModule()
    module.build(x.shape)
    module.widen.norm.gamma.assign(tf.ones(CHANNELS))

    def both_ways(x: tf.Tensor) -> list[tf.Tensor]:
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = plainly(module, x, True) if form == "plain" else module(x, training=True)
            loss = tf.reduce_sum(y * y)
        gradients = tape.gradient(loss, [x, *(w.value for w in module.trainable_weights)])
        return [tf.convert_to_tensor(gradient) for gradient in gradients]

    function, before, seconds = backend.compile_function(both_ways, xla=False), _peak_memory(), []
    for _ in range(1 + (REPEATS if frames == 8 else 3)):
        start = time.perf_counter()
        function(x)
        seconds.append(time.perf_counter() - start)
    return {"first": seconds[0], "best": min(seconds[1:]), "bytes": _peak_memory() - before}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--one", nargs=2, metavar=("FORM", "FRAMES"), help=argparse.SUPPRESS)
    parser.add_argument("--long-plain", action="store_true", help="also run the plain form at 32")
    options = parser.parse_args()
    if options.one:
        print(json.dumps(measure(options.one[0], int(options.one[1]))))
        return

    cases = [("plain", 8), ("ours", 8), *[("plain", 32)] * options.long_plain, ("ours", 32)]
    print("| Clip | Form | Pass, ms | First call, s | Memory, MB |\n|---|---|---|---|---|")
    best = {}
    for form, frames in cases:
        command = [sys.executable, __file__, "--one", form, str(frames)]
        found = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        best[form, frames] = found["best"]
        print(
            f"| {frames}×{SIDE}×{SIDE}×{CHANNELS} | {form} | {1e3 * found['best']:.0f} "
            f"| {found['first']:.1f} | {found['bytes'] / 1e6:.0f} |"
        )
    print(f"\nAt 8 frames ours is {best['plain', 8] / best['ours', 8]:.1f} times as fast.")


if __name__ == "__main__":
    main()
