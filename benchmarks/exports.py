"""Times one clip through each signature of an export, and compares each with `forecast`.

    python -m benchmarks.exports predrnn/moving_mnist exports

The recipe's model is exported untrained, in both formats. If the folder is there already, its
run and exports are used again.
"""

import argparse
import statistics
import timeit
from pathlib import Path

import numpy as np
import onnxruntime

import vp_keras
from benchmarks.speed.interfaces import untrained
from vp_keras.export.writing import FORMATS


def write(recipe: str, folder: Path) -> None:
    run = untrained(folder / "run", recipe)
    print(f"{4 * run.model.count_params() / 1e6:.0f} MB of weights")
    for name in FORMATS:
        files = run.export(folder, name).rglob("*")
        print(f"{name}: {sum(each.stat().st_size for each in files) / 1e6:.0f} MB")


def measure(folder: Path) -> None:
    import tensorflow as tf

    loaded = tf.saved_model.load(str(folder / "1"))
    session = onnxruntime.InferenceSession(folder / "2" / "model.onnx")
    names = "start", "step", "ahead", "forecast"
    start, step, ahead, forecast = (loaded.signatures[name] for name in names)
    data = vp_keras.load(folder / "run").data
    frames = data.inputs(data.random_batch(1, seed=0))["frames"]
    horizon = np.full(1, data.horizon, "int32")
    given = {"frames": frames, "horizon": horizon, "seed": 0 * horizon}

    def state(outputs: dict) -> dict:
        return {name: value for name, value in outputs.items() if name != "prediction"}

    before, after = state(start(frames=frames[:, :-1])), state(start(frames=frames))
    expected = forecast(**given)["prediction"].numpy()
    calls = {
        "`forecast`": (lambda: forecast(**given)["prediction"], expected),
        "`start`": (lambda: start(frames=frames)["prediction"], expected[:, 0]),
        "`step`": (lambda: step(frame=frames[:, -1], **before)["prediction"], expected[:, 0]),
        "`ahead`": (lambda: ahead(horizon=horizon, **after)["prediction"], expected),
        "ONNX Runtime": (lambda: session.run(None, given)[0], expected),
    }
    print(f"The state is {sum(each.numpy().nbytes for each in after.values()) / 1e6:.1f} MB")
    print("| Call | ms | Largest difference from `forecast` |\n|---|---|---|")
    for name, (call, wanted) in calls.items():
        error = np.abs(np.asarray(call()) - wanted).max()
        took = statistics.median(timeit.repeat(call, number=1, repeat=7))
        print(f"| {name} | {1e3 * took:.0f} | {error:.0e} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recipe")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    if not options.folder.exists():
        write(options.recipe, options.folder)
    measure(options.folder)


if __name__ == "__main__":
    main()
