"""The speed benchmark's baselines compute what the models do."""

import numpy as np
import pytest
import tensorflow as tf

from benchmarks.speed.plain_forms import fast_paths_off
from tests.layers.reference import assert_close, normal, randomise
from vp_keras.layers import crop_boxes, paste_boxes
from vp_keras.models import Model
from vpk_savp.convolutions import Conditioned
from vpk_savp.svg_coders import Decoder
from vpk_wavelet.blocks import DenseBlock, UnpoolingConv

X = normal(2, 6, 8, 3)


def built(layer, shape=X.shape):
    layer.build(shape)
    return randomise(layer)


def conditioned(size, resampling):
    layer = built(Conditioned(4, size, resampling, condition_size=2))
    return lambda x: layer.prepare(x)(x, x[:, 0, 0, :2])


def svg_decoder():
    layer = built(Decoder("dcgan", (3,), 3), (None, 12, 16, 1))
    return lambda x: layer.prepare(layer.skip_terms([x]))(x[:, :1, :1])


def boxes(warp):
    return lambda x: warp(x[:, None], 0.5 + 0.3 * x[:, 0, :3, :2], 0.3, (5, 7))


@pytest.mark.parametrize(
    "make",
    [
        lambda: conditioned(5, "pool"),
        lambda: conditioned(4, "stride"),
        lambda: conditioned(3, "enlarge"),
        lambda: built(DenseBlock(2, 3)),
        lambda: built(UnpoolingConv(2)),
        svg_decoder,
        lambda: boxes(crop_boxes),
        lambda: boxes(paste_boxes),
    ],
)
def test_a_plain_form_has_our_values_and_gradients(make):
    function, x = make(), tf.constant(X)

    def results():
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x)
        return y, tf.convert_to_tensor(tape.gradient(y, x, tf.constant(normal(*np.shape(y)))))

    ours = results()
    with fast_paths_off(Model):
        plain = results()
    for pair in zip(ours, plain, strict=True):
        assert_close(*pair, 1e-4)
