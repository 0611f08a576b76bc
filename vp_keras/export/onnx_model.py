"""ONNX: one signature as one file: a predictor's `forecast`, or else `serving_default`."""

import dataclasses
import re
from pathlib import Path
from typing import Any

import tensorflow as tf

from vp_keras.description import Description
from vp_keras.errors import UserError
from vp_keras.evaluation.inference import Inference
from vp_keras.export.checking import check
from vp_keras.export.forecasting import PER_CLIP, by_default, forecast, input_specs
from vp_keras.extras import import_extra
from vp_keras.layers import forced_algorithm
from vp_keras.models import InUnits
from vp_keras.typing import Batch, Tensor

FILE = "model.onnx"
OPSET = 18  # The first with the bitwise operations that the noise needs.
TOLERANCE = 1e-4
RENAMED = "predicted_"  # An output cannot have the name of an input.


def write(model: InUnits, inference: Inference, folder: Path) -> None:
    _, runtime = (import_extra(name, "onnx") for name in ("tf2onnx", "onnxruntime"))
    options = runtime.SessionOptions()
    options.log_severity_level = 4  # Its errors are raised as well.
    try:
        content = _converted(model).SerializeToString()
        session = runtime.InferenceSession(content, options, ["CPUExecutionProvider"])
        names = [each.name for each in session.get_outputs()]

        def run(**given: Tensor) -> Batch:
            return {
                n.removeprefix(RENAMED): v
                for n, v in zip(names, session.run(names, given), strict=True)
            }

        check({_signature(model): run}, model, inference, TOLERANCE)
        # A conversion can be right for the trained sizes alone.
        check({_signature(model): run}, model, inference, TOLERANCE, _other_sizes(model))
    except Exception as error:  # Neither library has a base class for its errors.
        raise UserError(
            f"This model does not convert to ONNX. {type(error).__name__}: {error!s:.600}\n"
            "Export it as a SavedModel, which is the default format."
        ) from error
    folder.mkdir()
    (folder / FILE).write_bytes(content)


def _signature(model: InUnits) -> str:
    return "forecast" if model.data.task == "prediction" else "serving_default"


def _converted(model: InUnits) -> Any:
    """As `tf2onnx.convert.from_function`, without its optimisers.

    They copy the whole graph for each pass, for up to a minute, and runtimes have their own.
    """
    from tf2onnx import tf_loader, tfonnx

    from vp_keras.export.onnx_loops import hoist_invariants
    from vp_keras.export.onnx_ops import HANDLERS

    specs = input_specs(model)
    graph_of: Any = by_default
    if _signature(model) == "forecast":
        specs, graph_of = specs | PER_CLIP, forecast

    @tf.function(autograph=False)
    def function(*tensors: Tensor) -> Batch:
        return graph_of(model, model.infer, _checked, dict(zip(specs, tensors, strict=True)))

    # A runtime picks its own algorithm for a convolution, if it can see that it is one.
    with forced_algorithm("direct"):
        traced = function.get_concrete_function(*specs.values())
    inputs = {each.name: name for each, name in zip(traced.inputs, specs, strict=False)}
    outputs = {
        each.name: RENAMED + name if name in specs else name
        for name, each in traced.structured_outputs.items()
    }
    outputs = dict(sorted(outputs.items(), key=lambda pair: pair[1] != "prediction"))
    frozen = tf_loader.from_function(traced, list(inputs), list(outputs))
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(frozen, name="")
        converted = tfonnx.process_tf_graph(
            graph,
            opset=OPSET,
            custom_op_handlers=HANDLERS,
            input_names=list(inputs),
            output_names=list(outputs),
            tensors_to_rename=inputs | outputs,
        )
    proto = converted.make_model(_signature(model))
    hoist_invariants(proto.graph)
    return proto


def _checked(rules: dict[str, Tensor], value: Tensor) -> Tensor:
    """ONNX has no assertion. A broken rule reads out of bounds, in a node named for that rule."""
    for text, holds in rules.items():
        value = tf.gather(value[None], tf.cast(~holds, tf.int32), name=re.sub(r"\W+", "_", text))
    return value


def _other_sizes(model: InUnits) -> Description:
    data, frames = model.data, model.data.fields["frames"]
    # Another field of pixels, such as a mask, keeps the trained size.
    if not model.model.fixes_frame_size and all(
        len(spec.shape) < 5 for name, spec in input_specs(model).items() if name != "frames"
    ):
        height, width, channels = data.frame_shape
        frames = dataclasses.replace(frames, shape=(None, height + 1, width + 2, channels))
    horizon = data.horizon - 1 if data.horizon > 1 else data.horizon
    return dataclasses.replace(data, fields=data.fields | {"frames": frames}, horizon=horizon)
