"""TensorFlow's SavedModel."""

from pathlib import Path
from typing import Any

import tensorflow as tf

from vp_keras.evaluation.inference import Inference
from vp_keras.export import live
from vp_keras.export.checking import Signatures, check
from vp_keras.export.forecasting import PER_CLIP, asserted, by_default, forecast, input_specs
from vp_keras.export.precomputing import Precomputer
from vp_keras.models import InUnits
from vp_keras.typing import Batch, Tensor

TOLERANCE = 1e-3  # The run and the export may convolve by other algorithms.


def write(model: InUnits, inference: Inference, folder: Path) -> None:
    _save(model, folder)
    check(_load(folder), model, inference, TOLERANCE)


def _save(model: InUnits, folder: Path) -> None:
    """Plain graphs: TensorFlow Serving does not run XLA on a CPU unless told to."""
    traced, specs = Precomputer(model), input_specs(model)
    infer = traced(model.infer, specs, tf.TensorSpec([], tf.int32), PER_CLIP["seed"])

    @tf.function(autograph=False)
    def with_horizon(**given: Tensor) -> Batch:
        return forecast(model, infer, asserted, given)

    @tf.function(autograph=False)
    def serving_default(**inputs: Tensor) -> Batch:
        return by_default(model, infer, asserted, inputs)

    signatures = {"serving_default": serving_default.get_concrete_function(**specs)}
    if model.data.task == "prediction":
        signatures["forecast"] = with_horizon.get_concrete_function(**PER_CLIP, **specs)
        signatures |= live.signatures(model, traced)
    if model.imputes:
        fill = traced(model.impute, specs["frames"])
        impute = tf.function(lambda frames: {"prediction": fill(frames)}, autograph=False)
        signatures["impute"] = impute.get_concrete_function(specs["frames"])
    root = tf.Module()
    if model.data.classes:
        root.classes = tf.Variable(model.data.classes, trainable=False)
    root.weights = list(traced.stored.values())
    tf.saved_model.save(root, str(folder), signatures)


def _load(folder: Path) -> Signatures:
    loaded = tf.saved_model.load(str(folder))

    def on_arrays(name: str) -> Any:
        return lambda **given: {k: v.numpy() for k, v in loaded.signatures[name](**given).items()}

    return {name: on_arrays(name) for name in loaded.signatures}
