from typing import get_args

import keras
import numpy as np
import pytest
import pywt
import tensorflow as tf

from tests.layers.reference import assert_close, normal
from tests.plugins.wavelet.equations import dwt2, wavedec
from vp_keras import registry
from vp_keras.errors import UserError
from vpk_wavelet.filters import Wavelet, filters

DWT1D, DWT2D, Inverse1D, Inverse2D = (
    registry.load("layers", name)
    for name in ("dwt_1d", "dwt_2d", "inverse_dwt_1d", "inverse_dwt_2d")
)
WAVELETS = ["haar", "db2", "db4"]


def test_the_derived_filters_are_those_of_pywavelets():
    for name in get_args(Wavelet):
        known = pywt.Wavelet(name)
        np.testing.assert_allclose(filters(name), (known.dec_lo, known.dec_hi), atol=1e-11)


def test_worked_examples():
    signal = np.arange(1, 11, dtype="float32")[None]
    assert_close(DWT1D()(signal[:, :5])[0], [2.1213, 4.9497, 7.0711, -0.7071, -0.7071, 0])
    assert_close(DWT2D()(signal[:, :4].reshape(1, 2, 2, 1))[0, 0, 0], [5, -2, -1, 0])
    assert_close(DWT1D(3)(signal)[0], [12.7279, 26.8701, -5.6569, 0, -2, -2, 0] + [-0.7071] * 5)
    lengths = [DWT1D(3).band_lengths(n) for n in (10, 8, 2)]
    assert lengths == [[2, 2, 3, 5], [1, 1, 2, 4], [1, 1, 1, 1]]


@pytest.mark.parametrize("wavelet", WAVELETS)
def test_signals_match_pywavelets_and_invert(wavelet):
    for length in range(1, 14):
        options = {"wavelet": wavelet, "levels": 1 + length % 3, "axis": (1, -1)[length % 2]}
        x = normal(2, length, length, seed=length)
        bands = DWT1D(**options)(x)
        assert_close(bands, wavedec(x, **options))
        assert_close(Inverse1D(length, **options)(bands), x)


@pytest.mark.parametrize("wavelet", WAVELETS)
@pytest.mark.parametrize("shape", [(2, 8, 6, 1), (2, 7, 10, 3), (1, 2, 4, 5, 3), (1, 1, 3, 1)])
def test_images_and_video_match_pywavelets_and_invert(wavelet, shape):
    x = normal(*shape)
    bands = DWT2D(wavelet)(x)
    assert_close(bands, dwt2(x, wavelet))
    assert_close(Inverse2D(shape[-3:-1], wavelet=wavelet)(bands), x)


def test_haar_keeps_energy_at_even_sizes_and_a_still_clip_has_no_temporal_detail():
    x = normal(2, 8, 6, 4, 3)
    for layer in (DWT1D(3), DWT2D()):
        assert_close(np.square(layer(x)).sum(), np.square(x).sum())
    still = DWT1D(3)(x[:, :1].repeat(10, axis=1))
    assert_close(still[:, 0], 8**0.5 * x[:, 0])
    np.testing.assert_array_equal(still[:, 2:], 0)


def test_they_run_in_a_saved_keras_model_of_open_size_and_pass_gradients(tmp_path):
    clip = keras.Input((5, None, None, 2))
    bands = DWT2D("db2")(DWT1D(2, wavelet="db3")(clip))
    back = Inverse1D(5, levels=2, wavelet="db3")(Inverse2D(wavelet="db2")(bands))
    assert (bands.shape, back.shape) == ((None, 15, None, None, 8), clip.shape)
    keras.Model(clip, [bands, back]).save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")

    @tf.function(input_signature=[tf.TensorSpec(clip.shape)], autograph=False)
    def run(x):
        return loaded(x)

    x = tf.constant(normal(2, 5, 4, 6, 2))
    assert_close(run(x)[0], dwt2(wavedec(x.numpy(), "db3", 2), "db2"))
    with tf.GradientTape() as tape:
        tape.watch(x)
        energy = tf.nn.l2_loss(loaded(x)[1])
    assert_close(run(x)[1], x)
    assert_close(tape.gradient(energy, x), x)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: DWT2D("sym4"), "db1 to db10"),
        (lambda: DWT1D(0), "levels"),
        (lambda: DWT1D(axis=2)(normal(2, 4)), "no axis 2"),
        (lambda: DWT2D()(normal(2, 4)), "H, W, C"),
        (lambda: Inverse1D(8, levels=3)(normal(1, 12)), "has 8 coefficients"),
        (lambda: Inverse2D()(normal(1, 2, 2, 3)), "multiple of 4"),
        (lambda: Inverse2D((6, 4))(normal(1, 2, 2, 4)), "bands of 2×2"),
        (lambda: Inverse2D(wavelet="db4")(normal(1, 2, 2, 4)), "at least 4"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(UserError, match=message):
        call()
