"""Doing, once for an export, all the work that depends on the weights alone.

Transforming the kernels for Winograd's algorithm would otherwise cost a live feed several times
its step. Weights that inference never reads, such as a discriminator's, fall away too.
"""

import hashlib
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from vp_keras.typing import Tensor


class Precomputer:
    """Traces functions of one model.

    Attributes:
        stored: What the traced functions read in place of the model's variables.
    """

    def __init__(self, model: keras.Model) -> None:
        self.variables = model.variables
        self.stored: dict[object, tf.Variable] = {}

    def __call__(self, function: Callable[..., Any], *specs: Any) -> Callable[..., Any]:
        """Traces `function` once, for nests of tensors that fit `specs`, and shares its graph."""
        count, flat = len(self.variables), tf.nest.flatten(specs)

        def stateless(*tensors: Tensor) -> Any:
            with keras.StatelessScope(zip(self.variables, tensors[:count], strict=True)):
                return function(*tf.nest.pack_sequence_as(specs, tensors[count:]))

        weight_specs = [tf.TensorSpec(each.shape, each.dtype) for each in self.variables]
        whole = tf.compat.v1.wrap_function(stateless, weight_specs + flat)
        weights, given = whole.inputs[:count], whole.inputs[count : count + len(flat)]
        outputs = whole.graph.structured_outputs
        ready = _from_weights_alone(whole.graph, weights, given)
        values = whole.prune(weights, ready)(*map(tf.convert_to_tensor, self.variables))
        stored = [self._store(value.numpy()) for value in values]
        rest = whole.prune(given + ready, outputs)

        def call(*arguments: Any) -> Any:
            results = rest(*tf.nest.flatten(arguments), *map(tf.convert_to_tensor, stored))
            return tf.nest.map_structure(
                lambda new, old: tf.ensure_shape(new, old.shape), results, outputs
            )

        return call

    def _store(self, value: np.ndarray) -> tf.Variable:
        key = value.shape, value.dtype, hashlib.sha256(value.tobytes()).digest()
        if key not in self.stored:
            self.stored[key] = tf.Variable(value, trainable=False)
        return self.stored[key]


def _from_weights_alone(
    graph: tf.Graph, weights: list[Tensor], given: list[Tensor]
) -> list[Tensor]:
    """Returns the last tensors on the way from `weights` that do not yet depend on `given`."""
    fixed, varying = {each.op for each in weights}, {each.op for each in given}
    read = list(graph.outputs)
    for operation in graph.get_operations():  # Each comes after its inputs.
        sources = {each.op for each in operation.inputs}
        if operation.op_def.is_stateful or sources & varying:
            varying.add(operation)
            read += operation.inputs
        elif sources & fixed:
            fixed.add(operation)
    return list({each.name: each for each in read if each.op in fixed}.values())
