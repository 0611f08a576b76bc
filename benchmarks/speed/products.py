"""Counts the floating-point operations of the products in the graphs that we trace."""

import contextlib
import math
from unittest import mock

from vp_keras import backend

# isort: split
import tensorflow as tf


class Uncountable(Exception):
    """A shape or a loop's length is known only when the graph runs."""


@contextlib.contextmanager
def traced_graphs():
    """Yields a list, which gets the graph of each compiled function's first call in the block."""
    graphs, compile_function = [], backend.compile_function

    def recording(*settings, **named):
        compiled, called = compile_function(*settings, **named), False

        def call(*arguments):
            nonlocal called
            if not called:
                graphs.append(compiled.get_concrete_function(*arguments).graph)
            called = True
            return compiled(*arguments)

        return call

    with mock.patch.object(backend, "compile_function", recording):
        yield graphs


def operations(graph):
    return sum(_of(op) for op in graph.get_operations())


def _of(op):
    def inside(attribute):
        return operations(op.graph._get_function(op.get_attr(attribute).name).graph)

    if op.type.endswith("PartitionedCall"):
        return inside("f")
    if op.type.endswith("If"):
        return max(inside("then_branch"), inside("else_branch"))
    if op.type.endswith("While"):
        body, steps = inside("body"), tf.get_static_value(op.inputs[1])  # maximum_iterations
        if body and (steps is None or steps < 0):
            raise Uncountable(op.name)
        return body and body * int(steps)
    return 2 * _multiplications(op)


def _multiplications(op):
    if op.type == "MatMul" or op.type.startswith("BatchMatMul"):
        transposed = op.get_attr("transpose_a" if op.type == "MatMul" else "adj_x")
        return math.prod(_shape(op.outputs[0])) * _shape(op.inputs[0])[-1 - transposed]
    if op.type == "Einsum":
        labels = op.get_attr("equation").decode().partition("->")[0].replace(",", "")
        sides = [side for each in op.inputs for side in _shape(each)]
        if "." in labels:
            raise Uncountable(op.name)
        return math.prod(dict(zip(labels, sides, strict=True)).values())
    if op.type.startswith(("Conv2D", "DepthwiseConv2d")):
        kernel = _shape(op.outputs[0] if op.type.endswith("Filter") else op.inputs[1])
        output = _shape(op.inputs[2] if "Backprop" in op.type else op.outputs[0])
        return math.prod(output[:-1]) * math.prod(kernel)
    return 0


def _shape(tensor):
    if not tensor.shape.is_fully_defined():
        raise Uncountable(tensor.name)
    return tensor.shape.as_list()
