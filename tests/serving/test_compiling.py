import itertools
import logging
import threading

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

from tests.serving import toy
from vp_keras import backend
from vp_keras.errors import UserError
from vp_keras.serving import compiling
from vp_keras.serving.servable import Servable, Signature


@pytest.fixture(autouse=True)
def at_once(monkeypatch, caplog):
    monkeypatch.setattr(compiling, "WORTH_COMPILING", 0)
    monkeypatch.setattr(compiling, "_allowance", threading.Semaphore(3))
    monkeypatch.setattr(logging.getLogger("vp_keras.serving"), "propagate", True)
    caplog.set_level(logging.INFO, "vp_keras.serving")


def settled(signature, **inputs):
    """Calls it, and waits for any compiling that the call started."""
    outputs = signature(inputs)
    with compiling._compiler:
        return outputs["prediction"]


def test_each_shape_and_horizon_is_compiled_once_up_to_a_limit(tmp_path, caplog):
    toy.save(tmp_path, 3, toy.PICTURES | {"xla": True})
    model = Servable(tmp_path)
    for turn, (count, horizon) in itertools.product((0, 1), [(1, 2), (1, 3), (2, 3), (2, 4)]):
        frames, ones = toy.clips(count, seed=turn), np.ones(count, "int32")
        inputs = {"frames": frames, "horizon": horizon * ones, "seed": turn * ones}
        found = settled(model.signature("forecast"), **inputs)
        assert_allclose(found, toy.expected(frames, 3, horizon, turn), rtol=1e-6)
    assert caplog.text.count("Compiled forecast") == 3


def test_an_export_that_does_not_ask_for_xla_is_not_compiled(toys, caplog):
    settled((model := Servable(toys / "10")).signature(""), frames=toy.clips())
    assert model.data.pictures and "XLA" not in caplog.text


@pytest.mark.parametrize(("drift", "used"), [(1e-4, True), (1e-2, False)])
def test_the_compiled_form_is_used_only_if_it_agrees_and_the_rules_still_hold(drift, used):
    def model(frames):
        with tf.control_dependencies([tf.Assert(tf.shape(frames)[1] > 1, ["too short"])]):
            return {"prediction": frames + drift * backend.in_xla()}

    spec = tf.TensorSpec([None] * 5)
    plain = tf.function(model, autograph=False).get_concrete_function(frames=spec)
    signature, frames = Signature("serving_default", plain, xla=True), toy.clips()
    signature.function.function = lambda frames: (
        model(frames) if backend.in_xla() else plain(frames)
    )
    assert_allclose(settled(signature, frames=frames), frames)
    assert_allclose(settled(signature, frames=frames), frames + drift * used, atol=1e-6)
    for _ in range(2):
        with pytest.raises(UserError, match="too short"):
            settled(signature, frames=frames[:, :1])
