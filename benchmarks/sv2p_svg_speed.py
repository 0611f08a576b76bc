"""Times the loss's gradient and a forecast of SV2P and SVG, against their plain formulation.

    taskset -c 0 python benchmarks/sv2p_svg_speed.py sv2p/bair svg_lp/bair svg_lp/sm_mnist

"Plain" is the same model on TensorFlow's own convolutions, without XLA. Times are CPU seconds, the
least of the calls after the first.
"""

import argparse
import contextlib
import time

import tensorflow as tf

from vp_keras import backend
from vp_keras.layers import forced_algorithm
from vp_keras.models import InUnits, TrainingStep
from vp_keras.recipes import Recipe

WORK = ["gradient", "forecast"]


def seconds(function, batch, plain: bool, repeats: int) -> list[float]:
    compiled, times = backend.compile_function(function, xla=not plain), []
    with forced_algorithm("direct") if plain else contextlib.nullcontext():
        for _ in range(1 + repeats):
            start = time.process_time()
            compiled(batch)
            times.append(time.process_time() - start)
    return times


def compare(name: str, work: list[str], clips: int, repeats: int) -> None:
    parts, _ = Recipe(name).build()
    data = parts.data.describe()
    model = InUnits(parts.model, data)
    batch = data.random_batch(clips, seed=0) | {"id": tf.range(clips), "step": tf.constant(1)}

    def gradient(batch):
        step = TrainingStep(batch["step"], 1, data.context, backend.Noise(batch["id"]))
        with tf.GradientTape() as tape:
            loss = sum(model.loss_terms(batch, step).values())
        return tape.gradient(loss, [weight.value for weight in model.trainable_variables])

    def forecast(batch):
        return model.infer(data.inputs(batch), data.horizon, batch["id"])

    for function in (each for each in (gradient, forecast) if each.__name__ in work):
        plain, ours = (seconds(function, batch, each, repeats) for each in (True, False))
        before, after = min(plain[1:]), min(ours[1:])
        cells = f"{before:.2f} | {after:.2f} | {before / after:.1f} | {ours[0]:.0f}"
        print(f"| `{name}` | {function.__name__} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recipes", nargs="+")
    parser.add_argument("--work", nargs="+", choices=WORK, default=WORK)
    parser.add_argument("--clips", type=int, default=4)
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    print("| Recipe | Work | Plain | Ours | Ratio | Our first call |\n" + "|---" * 6 + "|")
    for name in options.recipes:
        compare(name, options.work, options.clips, options.repeats)


if __name__ == "__main__":
    main()
