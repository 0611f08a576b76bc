"""ONNX: the signature `forecast`, as one file."""

import re
from pathlib import Path

import tensorflow as tf

from vp_keras.errors import UserError
from vp_keras.export.checking import Signatures
from vp_keras.export.forecasting import PER_CLIP, forecast, input_specs
from vp_keras.extras import import_extra
from vp_keras.layers import forced_algorithm
from vp_keras.models import InUnits
from vp_keras.typing import Batch, Tensor

FILE = "model.onnx"
OPSET = 18  # The first with the bitwise operations that the noise needs.
TOLERANCE = 1e-4  # Of the data's range.
ADVICE = "It can still be exported as a SavedModel."


def write(model: InUnits, folder: Path) -> None:
    tf2onnx, _ = (import_extra(name, "onnx") for name in ("tf2onnx", "onnxruntime"))
    specs = input_specs(model) | PER_CLIP

    @tf.function(autograph=False)
    def function(*tensors: Tensor) -> Batch:
        return forecast(model, model.infer, _checked, dict(zip(specs, tensors, strict=True)))

    # A runtime picks its own algorithm for a convolution, if it can see that it is one.
    with forced_algorithm("direct"):
        proto, _ = tf2onnx.convert.from_function(function, list(specs.values()), OPSET)
    folder.mkdir()
    (folder / FILE).write_bytes(proto.SerializeToString())


def load(folder: Path) -> Signatures:
    runtime = import_extra("onnxruntime", "onnx")
    session = runtime.InferenceSession(folder / FILE, providers=["CPUExecutionProvider"])
    names = [each.name for each in session.get_outputs()]
    return {"forecast": lambda **given: dict(zip(names, session.run(names, given), strict=True))}


def _checked(rules: dict[str, Tensor], value: Tensor) -> Tensor:
    """ONNX has no assertion. A broken rule reads out of bounds, in a node named for that rule."""
    for text, holds in rules.items():
        value = tf.gather(value[None], tf.cast(~holds, tf.int32), name=re.sub(r"\W+", "_", text))
    return value
