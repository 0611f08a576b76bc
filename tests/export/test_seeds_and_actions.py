"""A stochastic model with actions and states, in both formats."""

import numpy as np
import onnxruntime
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal

from tests.export.models import ROBOT, Robot, per_clip, wrapped
from vp_keras.backend import Noise
from vp_keras.errors import Mismatch
from vp_keras.export.checking import check
from vp_keras.export.writing import export


@pytest.fixture(scope="module")
def robot():
    return wrapped(Robot(), ROBOT)


@pytest.fixture(scope="module", params=["savedmodel", "onnx"])
def exported(request, robot, tmp_path_factory):
    saved = export(*robot, tmp_path_factory.mktemp("robot"), request.param)
    if request.param == "onnx":
        session = onnxruntime.InferenceSession(saved / "model.onnx")
        yield saved, lambda **given: session.run(None, given)[0]
    else:
        loaded = tf.saved_model.load(str(saved))
        yield saved, lambda **given: loaded.signatures["forecast"](**given)["prediction"].numpy()


def inputs(frames=4, actions=9, states=4):
    random = np.random.default_rng(0)
    shapes = {"frames": (frames, 4, 6, 1), "actions": (actions, 2), "states": (states, 3)}
    return {name: random.random((3, *shape), "float32") for name, shape in shapes.items()}


def test_each_clip_follows_its_own_seed_and_the_actions_after_its_last_frame(exported):
    given, seeds, forecast = inputs(), (5, 2**31 - 1, 0), exported[1]
    noise = Noise(np.array(seeds, "int32"))
    pushes = np.stack([noise.fold(t).normal()[:, None] for t in range(5)], axis=1)
    pushes -= np.diff(given["actions"][:, 3:8])
    expected = given["frames"][:, -1:] + 0.05 * pushes.cumsum(1)[..., None, None]
    found = forecast(**given, **per_clip(5, *seeds))
    assert_allclose(found, expected.clip(0, 1), atol=1e-5)
    assert_array_equal(forecast(**given, **per_clip(5, *seeds)), found)
    changed = forecast(**given, **per_clip(5, 6, *seeds[1:])) != found
    assert changed.any(axis=(1, 2, 3, 4)).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (inputs() | per_clip(6, 0, 0, 0), "actions.must.have.a.step.for.each.frame"),
        (inputs(states=3) | per_clip(5, 0, 0, 0), "states.must.have.as.many.steps"),
        (inputs() | per_clip(5, 0), "seed.must.have.one.value.for.each.clip"),
        (inputs() | per_clip(0, 0, 0, 0), "horizon.must.be.from.1"),
    ],
)
def test_inputs_that_do_not_agree_are_refused(exported, given, words):
    with pytest.raises(Exception, match=words):
        exported[1](**given)


def test_weights_that_only_training_reads_are_left_out(exported):
    assert sum(path.stat().st_size for path in exported[0].rglob("*")) < 500_000  # Of 2 MB.


@pytest.mark.parametrize(("tolerance", "words"), [(1e-3, "with seeds"), (1, "ignores its seed")])
def test_the_check_finds_a_lost_seed(robot, tolerance, words):
    model, inference = robot
    unseeded = {"forecast": lambda horizon, seed, **given: inference(given, int(horizon[0]))}
    with pytest.raises(Mismatch, match=words):
        check(unseeded, model, inference, tolerance)
