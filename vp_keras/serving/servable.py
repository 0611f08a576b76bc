"""One loaded SavedModel."""

import json
import logging
import re
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf.json_format import MessageToDict
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from vp_keras.description import Description
from vp_keras.encoding import Encoding
from vp_keras.errors import UserError
from vp_keras.models.feed import STATE
from vp_keras.serving import compiling
from vp_keras.serving.limits import Refusal, quoted
from vp_keras.typing import Batch

DEFAULT_SIGNATURE = "serving_default"


class Signature:
    """A function of named arrays, each with a leading batch axis.

    Attributes:
        inputs: The shape of each, with None where it is free, and its type.
        gives_state: Whether a live feed needs its outputs for its next request.
    """

    def __init__(self, name: str, function: Any, xla: bool) -> None:
        self.name = name
        compiles = xla and name in compiling.SIGNATURES
        self.function = compiling.Compiling(name, function) if compiles else function
        self.inputs = {
            key: (tuple(spec.shape), np.dtype(spec.dtype.as_numpy_dtype))
            for key, spec in function.structured_input_signature[1].items()
        }
        self.outputs = sorted(function.structured_outputs)
        self.gives_state = any(name.startswith(STATE) for name in self.outputs)

    def __call__(self, inputs: Batch) -> Batch:
        try:
            outputs = self.function(**{name: tf.constant(each) for name, each in inputs.items()})
            return {name: outputs[name].numpy() for name in self.outputs}
        except tf.errors.InvalidArgumentError as error:
            raise UserError(f"The model refused the inputs: {_cause(error)}") from None
        except tf.errors.ResourceExhaustedError:
            raise Refusal(429, "The model ran out of memory. Send smaller frames.") from None


class Servable:
    """A version's signatures, and what its export says of the data.

    Attributes:
        data: None for a SavedModel without `assets.extra/data.json`.
        signature_defs: As TensorFlow Serving's metadata gives them.
    """

    def __init__(self, folder: Path) -> None:
        self.loaded = tf.saved_model.load(str(folder))  # Signatures do not keep the weights alive.
        about = _about(folder / "assets.extra" / "data.json")
        self.data = _description(about) if about is not None else None
        xla = about is not None and about.get("xla", False)
        self.signatures = {
            name: Signature(name, function, xla)
            for name, function in self.loaded.signatures.items()
        }
        graph = SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs[0]
        self.signature_defs = {
            name: MessageToDict(
                each, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
            )
            for name, each in graph.signature_def.items()
        }

    def signature(self, name: str) -> Signature:
        if (name := name or DEFAULT_SIGNATURE) not in self.signatures:
            raise UserError(
                f"Serving signature name: {quoted(name)} not found in signature def. "
                f"This version has {', '.join(sorted(self.signatures))}."
            )
        return self.signatures[name]


def _about(path: Path) -> dict[str, Any] | None:
    if not path.exists():
        logging.getLogger(__name__).warning(
            "%s does not state its data's range, so frames are not checked against it, and "
            "integer frames are refused. Export the run again to have both.",
            path.parents[1],
        )
        return None
    return json.loads(path.read_bytes())


def _description(saved: dict[str, Any]) -> Description:
    return Description.of_frames(
        tuple(saved["frame_shape"]),
        context=saved["context"],
        horizon=saved["horizon"],
        range=tuple(saved["range"]),
        pictures=saved["encoding"] is None,
        encoding=Encoding.from_json(saved["encoding"] or {}),
        task=saved.get("task", "prediction"),
        classes=tuple(saved.get("classes", ())),
    )


def _cause(error: Any) -> str:
    """TensorFlow's message without its stack trace and the names of nodes."""
    before_nodes = error.message.split("[[{{node")[0].split("[[node")[0]
    return re.sub(r"\{\{.*?\}\}", "", before_nodes).strip().splitlines()[-1].strip()[:300]
