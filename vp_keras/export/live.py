"""The signatures of a live feed: `start`, `step` and `ahead`."""

import logging

import tensorflow as tf

from vp_keras import backend
from vp_keras.export.forecasting import PER_CLIP, asserted, horizon_rule, input_specs
from vp_keras.export.precomputing import Precomputer
from vp_keras.models import InUnits, Streaming
from vp_keras.models.feed import LAST_SEEN, Feed
from vp_keras.typing import Batch, Tensor


def signatures(model: InUnits, traced: Precomputer) -> dict[str, object]:
    """Returns none for a model that does not stream."""
    if not (isinstance(model.model, Streaming) and model.model.streams):
        return {}
    feed, frames_spec = Feed(model), input_specs(model)["frames"]
    frame_spec = tf.TensorSpec((None, *frames_spec.shape[2:]), tf.float32, "frame")
    empty = traced(feed.empty, frame_spec)
    first = tf.function(empty, autograph=False).get_concrete_function(frame_spec)
    specs = {
        name: tf.TensorSpec(each.shape, each.dtype, name)
        for name, each in first.structured_outputs.items()
    }
    if any(spec.shape.as_list()[:1] != [None] for spec in specs.values()):
        logging.getLogger(__name__).warning(
            "Some of the model's state has no batch axis, so its export has no start or step."
        )
        return {}
    one_step = traced(feed.advance, frame_spec, specs, tf.TensorSpec([None], tf.bool))

    def advance(frame: Tensor, state: Batch, observed: Tensor) -> Batch:
        state = one_step(frame, state, tf.broadcast_to(observed, tf.shape(frame)[:1]))
        return {name: tf.ensure_shape(each, specs[name].shape) for name, each in state.items()}

    def fitting(state: Batch, frame: Tensor) -> Batch:
        """Other shapes might broadcast, and give a wrong forecast in silence."""
        fits = [tf.equal(tf.shape(state[name]), tf.shape(e)) for name, e in empty(frame).items()]
        message = "the state must come from start or step, for as many clips and this frame size"
        return asserted({message: tf.reduce_all(tf.concat(fits, 0))}, state)

    @tf.function(autograph=False)
    def start(frames: Tensor) -> Batch:
        frames = frames[:, -model.data.context :]
        _, state = tf.while_loop(
            lambda t, _: t < tf.shape(frames)[1],
            lambda t, state: (t + 1, advance(frames[:, t], state, True)),
            (0, empty(frames[:, 0])),
        )
        return state | {"prediction": feed.prediction(state)}

    @tf.function(autograph=False)
    def step(frame: Tensor, **state: Tensor) -> Batch:
        state = fitting(state, frame)
        state = advance(frame, state, ~feed.is_fed_back(frame, state))
        return state | {"prediction": feed.prediction(state)}

    @tf.function(autograph=False)
    def ahead(horizon: Tensor, **state: Tensor) -> Batch:
        state = fitting(state, state[LAST_SEEN])
        steps = asserted(horizon_rule(horizon), horizon)[0]

        def onwards(_: Tensor, state: Batch) -> tuple[Batch, Tensor]:
            state = advance(state[LAST_SEEN], state, False)
            return state, feed.prediction(state)

        known = feed.prediction(state)
        # With its shape open, TensorFlow cannot stack the outputs of a loop that never ran.
        frames = tf.cond(
            steps > 1,
            lambda: tf.concat([[known], backend.scan(onwards, state, steps - 1, like=known)], 0),
            lambda: known[None],
        )
        return {"prediction": tf.transpose(frames, (1, 0, 2, 3, 4))}

    return {
        "start": start.get_concrete_function(frames_spec),
        "step": step.get_concrete_function(frame_spec, **specs),
        "ahead": ahead.get_concrete_function(PER_CLIP["horizon"], **specs),
    }
