import os

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import ops

from tests.layers.reference import assert_close, normal
from vp_keras import UserError
from vp_keras.layers import BatchNorm, ResNet, forced_algorithm


def built(*arguments, **options):
    resnet = ResNet(*arguments, **options)
    resnet.build((None, None, None, 3))
    return resnet


@pytest.fixture(scope="module")
def resnet18():
    return built(18)


def test_imagenet_features_are_pytorchs(resnet18):
    """The figures are of PyTorch 2.13's conv2d, batch_norm and max_pool2d on the same weights."""
    try:
        resnet18.load_imagenet(None, "weights")
    except UserError as error:
        stop = pytest.fail if os.environ.get("VPK_REQUIRE_TEST_DATA") else pytest.skip
        stop(f"needs ResNet-18's weights: {error}")
    y, x, c = np.mgrid[:64, :72, :3]
    image = 0.5 + 0.5 * np.sin(0.11 * x * (c + 1) + 0.007 * y * y)
    with forced_algorithm("direct"):
        stages = resnet18(ResNet.normalise(ops.convert_to_tensor(image[None], "float32")))
    means, corners = zip(*((np.mean(s), np.sum(s[0, 0, -1])) for s in stages), strict=True)
    assert means == pytest.approx([3.544901, 1.978868, 1.288159, 0.156282], rel=1e-4)
    assert corners == pytest.approx([236.4987, 282.7204, 294.3058, 20.7857], rel=1e-4)
    assert sum(np.prod(weight.shape) for weight in resnet18.trainable_weights) == 11_176_512


def test_missing_weights_are_an_error(resnet18, tmp_path):
    with pytest.raises(UserError, match=r"does not load(.|\n)*Set model.weights to a folder"):
        resnet18.load_imagenet(tmp_path, "model.weights")


def test_a_caller_acts_before_each_last_relu():
    seen, lowest = [], []

    def negative(stage, block, x):
        seen.append((stage, block, x.shape[1], x.shape[-1]))
        lowest.append(np.min(x))
        return -ops.abs(x) if stage == 3 else x

    stages = built(50, stem_stride=1, filters=2)(normal(1, 16, 16, 3), before_relu=negative)
    counts = enumerate((3, 4, 6, 3))
    assert seen == [(s, b, 8 >> s, 8 << s) for s, n in counts for b in range(n)]
    assert min(lowest) < 0
    assert np.any(stages[2])
    assert not np.any(stages[3])


@pytest.mark.parametrize("large", [0, 10**6])
@pytest.mark.parametrize("counted", [None, [1, 1, 1, 1], [1, 0, 1, 1]])
def test_batch_norm_is_kerass_on_the_images_that_count(counted, large, monkeypatch):
    monkeypatch.setattr("vp_keras.layers.batch_norm.LARGE", large)
    x, kept = tf.constant(3 * normal(4, 3, 5, 2) + 1), np.flatnonzero(counted or [1] * 4)
    ours, theirs = BatchNorm(), keras.layers.BatchNormalization(momentum=0.9, epsilon=1e-5)
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        y = tf.gather(ours(x, training=True, counted=counted and np.float32(counted)), kept)
        expected = theirs(tf.gather(x, kept), training=True)
    assert_close(y, expected)
    upstream = tf.constant(normal(*y.shape, seed=1))
    gradients = (tape.gradient(each, x, upstream) for each in (y, expected))
    assert_close(*map(tf.convert_to_tensor, gradients))
    assert_close(ours(x), theirs(x))
