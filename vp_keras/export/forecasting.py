"""Inference on whole clips as a graph, whatever the format."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from vp_keras.models import InUnits
from vp_keras.typing import MAX_FRAMES, Batch, Tensor

PER_CLIP = {name: tf.TensorSpec([None], tf.int32, name) for name in ("horizon", "seed")}


def input_specs(model: InUnits) -> dict[str, tf.TensorSpec]:
    """The data's fields that inference reads."""
    data, specs = model.data, {}
    for name in model.needs:
        if (field := data.fields[name]).is_input:
            shape = field.shape
            if name == "frames" and not model.model.fixes_frame_size:
                shape = (None, None, None, shape[-1])
            if (axis := model.model.open_axes.get(name)) is not None:
                shape = (*shape[:axis], None, *shape[axis + 1 :])
            specs[name] = tf.TensorSpec((None, *shape), field.dtype, name)
    return specs


def horizon_rule(horizon: Tensor) -> dict[str, Tensor]:
    allowed = tf.equal(horizon, horizon[0]) & (horizon >= 1) & (horizon <= MAX_FRAMES)
    message = f"horizon must be from 1 to {MAX_FRAMES}, and the same for every clip"
    return {message: tf.reduce_all(allowed)}


def length_rules(model: InUnits, inputs: Batch, horizon: Tensor) -> dict[str, Tensor]:
    """Returns what must be true of the time axes, each under the message that says so."""
    given = tf.shape(inputs["frames"])[1]
    rules = {"frames must hold at least one frame": given > 0}
    if model.model.fixes_context:
        context = model.data.context
        rules[f"frames must hold at least {context} frames"] = given >= context
    for name, value in inputs.items():
        field = model.data.fields[name]
        if name == "frames" or field.shape[:1] != (None,):
            continue
        if field.role == "observed":
            rules[f"{name} must have as many steps as frames"] = tf.equal(tf.shape(value)[1], given)
        else:
            message = f"{name} must have a step for each frame given and each frame of the horizon"
            rules[message] = tf.shape(value)[1] >= given + horizon
    return rules


def forecast(
    model: InUnits,
    infer: Callable[[Batch, Tensor, Tensor], Batch],
    checked: Callable[[dict[str, Tensor], Tensor], Tensor],
    given: Batch,
) -> Batch:
    """Runs `infer` on the inputs of the signature `forecast`.

    Args:
        checked: Passes a tensor on only if every rule holds.
    """
    inputs = {name: value for name, value in given.items() if name not in PER_CLIP}
    horizon = given["horizon"]
    rules = horizon_rule(horizon) | length_rules(model, inputs, horizon[0])
    seeds = given["seed"]
    if model.model.stochastic:  # One seed would broadcast, or mix up the clips' noise.
        clips = tf.shape(inputs["frames"])[0]
        rules["seed must have one value for each clip"] = tf.equal(tf.shape(seeds)[0], clips)
    return infer(inputs, checked(rules, horizon)[0], seeds)


def by_default(
    model: InUnits,
    infer: Callable[[Batch, Tensor, Tensor], Batch],
    checked: Callable[[dict[str, Tensor], Tensor], Tensor],
    inputs: Batch,
) -> Batch:
    """Runs `infer` on the inputs of the signature `serving_default`."""
    horizon, seeds = model.data.horizon, tf.zeros(tf.shape(inputs["frames"])[:1], tf.int32)
    frames = checked(length_rules(model, inputs, horizon), inputs["frames"])
    return infer(inputs | {"frames": frames}, tf.constant(horizon), seeds)


def asserted(rules: dict[str, Tensor], value: Any) -> Any:
    """Returns `value`, after TensorFlow has raised InvalidArgumentError for any broken rule."""
    with tf.control_dependencies([tf.Assert(holds, [text]) for text, holds in rules.items()]):
        return tf.nest.map_structure(tf.identity, value)
