import numpy as np
import pytest
import tensorflow as tf
from scipy import ndimage

from tests.layers.reference import assert_close, normal, randomise
from tests.plugins.savp import savp_equations as equations
from vp_keras.backend import Noise
from vp_keras.layers import forced_algorithm
from vp_keras.models import TrainingStep
from vpk_savp.convolutions import Conditioned
from vpk_savp.discriminator import SpectralKernel, convolve_3d, feature_distance
from vpk_savp.four_ways import FourWays, true_futures
from vpk_savp.generator import CENTRE
from vpk_savp.sampling import InverseSigmoid
from vpk_savp.warps import cdna, flow_warp, normalised_kernels

FRAMES = normal(2, 6, 10, 3)


def assert_gradients(function, reference, *inputs):
    """Compares the value, and the slope in a random direction with a central difference."""
    tensors = [tf.constant(x) for x in inputs]
    with tf.GradientTape() as tape:
        tape.watch(tensors)
        y = function(*tensors)
    exact = [x.astype("float64") for x in inputs]
    assert_close(y, reference(*exact), 1e-4)
    upstream = normal(*y.shape, seed=8)
    for i, gradient in enumerate(tape.gradient(y, tensors, tf.constant(upstream))):
        way = normal(*inputs[i].shape, seed=9).astype("float64")
        ends = [reference(*exact[:i], exact[i] + h * way, *exact[i + 1 :]) for h in (1e-6, -1e-6)]
        slope = np.sum((ends[0] - ends[1]) * upstream) / 2e-6
        assert np.sum(tf.convert_to_tensor(gradient) * way) == pytest.approx(slope, rel=1e-3)


@pytest.mark.parametrize(
    ("size", "resampling"), [(5, "same"), (5, "pool"), (3, "pool"), (4, "stride"), (3, "enlarge")]
)
def test_a_folded_convolution_equals_the_plain_one_with_the_condition_tiled(size, resampling):
    layer = Conditioned(4, size, resampling, condition_size=2)
    layer.build(FRAMES.shape)
    randomise(layer)
    with forced_algorithm("winograd"):
        assert_gradients(
            lambda x, condition: layer.prepare(x, training=True)(x, condition),
            lambda x, condition: equations.convolve(layer, x, condition, resampling),
            FRAMES,
            normal(2, 2, seed=1),
        )


@pytest.mark.parametrize(("size", "pace", "wide"), [(3, 1, 64), (3, 1, 2), (4, 1, 2), (4, 2, 2)])
@pytest.mark.parametrize("length", [4, 5])
def test_the_3d_convolution_pads_by_one(size, pace, wide, length, monkeypatch):
    monkeypatch.setattr("vpk_savp.discriminator.WIDE", wide)
    assert_gradients(
        lambda x, kernel: convolve_3d(x, kernel, pace),
        lambda x, kernel: equations.correlate(x, kernel, 1, (pace, size // 2, size // 2)),
        normal(2, length, 6, 8, 2),
        normal(size, size, size, 2, 3, seed=1),
    )


def test_spectral_norm_converges_has_a_gradient_through_sigma_and_keeps_the_kernel():
    layer = randomise(SpectralKernel((3, 3, 3, 4, 6)))
    stored = layer.kernel.numpy()
    for _ in range(100):
        layer.normalised(advance=True)
    with tf.GradientTape() as tape:
        kernel, _ = layer.normalised(advance=False)
    assert np.linalg.norm(kernel.numpy().reshape(-1, 6), 2) == pytest.approx(1, abs=0.01)
    np.testing.assert_array_equal(layer.kernel, stored)
    # Scaling the kernel changes nothing, so the gradient has no part along it.
    gradient = tape.gradient(kernel, layer.kernel.value, tf.constant(normal(*stored.shape))).numpy()
    assert abs(np.sum(gradient * stored)) < 1e-5 * np.abs(gradient * stored).sum()


def test_features_match_themselves_and_blank_ones_have_a_gradient():
    features = [tf.constant(FRAMES[:, None])] * 2
    np.testing.assert_array_equal(feature_distance(features, features), 0)
    np.testing.assert_allclose(feature_distance(features, [-3 * f for f in features]), 4, rtol=1e-6)
    blank = tf.Variable(0 * features[0])
    with tf.GradientTape() as tape:
        distance = feature_distance([blank], features[:1])
    assert np.isfinite(tape.gradient(distance, blank)).all()


@pytest.mark.parametrize(("padding", "mode"), [("symmetric", "reflect"), ("constant", "constant")])
def test_cdna_correlates_each_clip_with_its_own_kernels(padding, mode):
    kernels = normalised_kernels(tf.constant(normal(2, 5, 5, 4))).numpy()
    assert kernels.min() > 0
    np.testing.assert_allclose(kernels.sum((1, 2)), 1, atol=1e-6)
    warped = cdna(FRAMES, kernels, padding).numpy()
    for clip, n in np.ndindex(2, 4):
        expected = ndimage.correlate(FRAMES[clip], kernels[clip, :, :, n, None], mode=mode)
        assert_close(warped[clip, ..., n], expected)


def test_zero_logits_keep_a_frame_and_a_tap_to_the_right_moves_it_left():
    logits = np.zeros((2, 5, 5, 1), "float32") + CENTRE
    logits[1] = np.roll(logits[1], 1, axis=1)
    assert logits[1, 2, 3] == 1
    warped = cdna(FRAMES, normalised_kernels(tf.constant(logits))).numpy()[..., 0]
    assert_close(warped[0], FRAMES[0])
    assert_close(warped[1, :, :-1], FRAMES[1, :, 1:])


def test_a_flow_reads_bilinearly_and_continues_the_edges():
    assert_gradients(
        flow_warp,
        lambda frames, flows: np.stack(equations.flow_warps(frames, flows), -1),
        FRAMES,
        3 * normal(2, 6, 10, 2, 2, seed=1),
    )


def chance(sampling, number, total):
    step = TrainingStep(tf.constant(number), total, 2, Noise(np.arange(2000)))
    use_truth = sampling.use_truth(step, 7).numpy()
    assert use_truth[:, :2].all()
    return use_truth[:, 2:].mean()


def test_the_inverse_sigmoid_is_as_published_and_fits_shorter_runs():
    sampling = InverseSigmoid()
    found = [float(sampling.chances(np.float32(s), 50_000)[1]) for s in (0, 6122, 12_338, 12_339)]
    assert found[:3] == pytest.approx([0.99889, 0.5, 0.001], abs=5e-5) and found[3] == 0
    assert chance(sampling, 6122, 300_000) == pytest.approx(0.5, abs=0.02)
    assert chance(sampling, 248, 800) == pytest.approx(0.5, abs=0.02)
    assert chance(sampling, 500, 800) == 0
    assert chance(InverseSigmoid(steps=100_000), 49_618, 800) == pytest.approx(0.5, abs=0.02)


def test_four_ways_has_four_equally_likely_futures_that_the_context_does_not_tell():
    clips = FourWays().open().test
    frames = np.stack([clips[index]["frames"] for index in range(len(clips))])
    assert frames.shape == (1000, 5, 24, 24, 1) and (frames.sum((2, 3, 4)) == 16).all()
    corners = np.stack([frames.any((axis, 4)).argmax(2) for axis in (3, 2)], -1)
    assert set(corners[:, 0].ravel()) == set(range(6, 15))
    futures = true_futures(frames[:, :2])
    taken = (futures == frames[:, None, 2:]).all((2, 3, 4, 5))
    assert (taken.sum(1) == 1).all() and taken.mean(0) == pytest.approx([0.25] * 4, abs=0.04)
    ways = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)])[taken.argmax(1)]
    moved = ways[:, None] * np.array([0, 0, 2, 4, 6])[:, None]
    np.testing.assert_array_equal(corners - corners[:, :1], moved)
    last = futures[:, :, -1]
    assert np.square(last - last.mean(1, keepdims=True)).mean() == pytest.approx(12 / 576)
