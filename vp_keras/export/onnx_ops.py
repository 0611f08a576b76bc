"""The operations that tf2onnx would translate wrongly. Each function rewrites one node."""

from typing import Any

import tensorflow as tf
from tf2onnx.onnx_opset import controlflow, math
from tf2onnx.utils import map_onnx_to_numpy_type


def _floor_mod(graph: Any, node: Any, *_: Any) -> None:
    """tf2onnx rounds the quotient of integers towards zero, so that its -7 % 2 is -1."""
    if _is_float(graph, node):
        math.FloorMod.version_7(graph, node)
    else:
        node.type = "Mod"


def _floor_div(graph: Any, node: Any, *_: Any) -> None:
    if not _is_float(graph, node):
        x, y = node.input
        whole = graph.make_node("Sub", [x, *graph.make_node("Mod", [x, y]).output])
        graph.replace_inputs(node, [*whole.output, y])
    math.FloorDiv.version_6(graph, node)


def _select(graph: Any, node: Any, *_: Any) -> None:
    """tf2onnx multiplies by the condition, which lets through a NaN that was not chosen."""
    if _is_float(graph, node):
        node.type = "Where"
    else:
        controlflow.Select.version_9(graph, node)


def _is_float(graph: Any, node: Any) -> bool:
    return tf.as_dtype(map_onnx_to_numpy_type(graph.get_dtype(node.output[0]))).is_floating


HANDLERS: dict[str, Any] = {
    "FloorDiv": (_floor_div, []),
    "FloorMod": (_floor_mod, []),
    "SelectV2": (_select, []),
}
