"""Times SAVP as `vpk bench` does, beside the same model written with TensorFlow's own operations.

    python benchmarks/savp_speed.py savp/bair --mode train train.batch_size=2

The plain form tiles and concatenates the condition, convolves directly, pools and enlarges apart,
and runs as a graph: under XLA its gradients would be many times slower.
"""

import argparse
import contextlib
import json
from collections.abc import Callable
from unittest import mock

import tensorflow as tf

from vp_keras.recipes import Recipe
from vp_keras.training.timing import bench
from vpk_savp.convolutions import Conditioned
from vpk_savp.model import SAVP


def prepare_plainly(layer: Conditioned, like: tf.Tensor, training: bool = False) -> Callable:
    def apply(x: tf.Tensor, condition: tf.Tensor | None = None) -> tf.Tensor:
        if layer.condition_size:
            x = tf.concat([x, tf.tile(condition[:, None, None], [1, *x.shape[1:3], 1])], -1)
        if layer.resampling == "enlarge":
            x = tf.image.resize(x, [2 * side for side in x.shape[1:3]])
        y = tf.nn.conv2d(x, layer.kernel, 2 if layer.resampling == "stride" else 1, "SAME")
        if layer.resampling == "pool":
            y = tf.nn.avg_pool2d(y, 2, 2, "VALID")
        return tf.nn.bias_add(y, layer.bias) if layer.use_bias else y

    return apply


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recipe")
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--mode", choices=["infer", "train"], default="infer")
    parser.add_argument("--plain", action="store_true", help="time the plain form")
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_intermixed_args()
    with contextlib.ExitStack() as patches:
        if options.plain:
            patches.enter_context(mock.patch.object(Conditioned, "prepare", prepare_plainly))
            patches.enter_context(mock.patch.object(SAVP, "prefers_xla", False))
        recipe = Recipe(options.recipe, options.overrides)
        print(json.dumps(bench(recipe, options.mode, options.repeats)))


if __name__ == "__main__":
    main()
