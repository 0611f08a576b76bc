import numpy as np
import pytest
import tensorflow as tf

from tests.layers.reference import assert_close, normal
from vp_keras import registry

TRUTH, ESTIMATE = normal(3, 2, 4, 5, 2), normal(3, 2, 4, 5, 2, seed=1)
DIFFERENCE = ESTIMATE.astype("float64") - TRUTH
ERRORS = {"mse": DIFFERENCE**2, "mae": np.abs(DIFFERENCE)}

pytestmark = pytest.mark.parametrize("name", ERRORS)


def test_each_clip_gets_its_weighted_mean(name):
    loss = registry.load("losses", name)
    means = np.array([clip.mean() for clip in ERRORS[name]])
    assert_close(loss()(TRUTH, ESTIMATE), means)
    assert_close(loss(weight=2.5)(TRUTH, ESTIMATE), 2.5 * means)


@pytest.mark.parametrize("dtype", ["bool", "float32"])
def test_the_mean_is_over_valid_pixels_only(name, dtype):
    valid = normal(3, 2, 4, 5, 1, seed=2) > 0
    means = [clip[mask[..., 0]].mean() for clip, mask in zip(ERRORS[name], valid, strict=True)]
    loss = registry.load("losses", name)(weight=2.0)
    assert_close(loss(TRUTH, ESTIMATE, valid.astype(dtype)), 2 * np.array(means))


def test_a_wholly_masked_clip_has_no_loss_and_no_gradient(name):
    valid = np.array([1, 0, 1], "float32").reshape(3, 1, 1, 1, 1)
    estimate = tf.Variable(ESTIMATE)
    with tf.GradientTape() as tape:
        losses = registry.load("losses", name)()(TRUTH, estimate, valid)
    assert_close(losses, [ERRORS[name][0].mean(), 0, ERRORS[name][2].mean()])
    slope = 2 * DIFFERENCE if name == "mse" else np.sign(DIFFERENCE)
    assert_close(tape.gradient(losses, estimate), valid * slope / slope[0].size)
