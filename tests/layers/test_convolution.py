import numpy as np
import pytest
import tensorflow as tf

from tests.layers.reference import assert_close, convolve, correlate, normal, randomise
from vp_keras import registry
from vp_keras.backend import Noise, compile_function
from vp_keras.description import Description
from vp_keras.errors import OptionError
from vp_keras.layers import Convolution, forced_algorithm, winograd
from vp_keras.models import InUnits, TrainingStep

FRAMES = {
    "whole tiles": (2, 8, 8),
    "odd": (1, 7, 7),
    "tall": (2, 13, 2),
    "one pixel": (3, 1, 1),
    "32 tiles": (2, 16, 16),
    "33 tiles": (1, 9, 42),
    "too tall for bands": (2, 35, 6),
}
every_frame = pytest.mark.parametrize("frames", FRAMES.values(), ids=FRAMES)
both_sizes = pytest.mark.parametrize("size", [3, 5])


def built(size, shape=(None, None, None, 3), **options):
    layer = Convolution(4, size, **options)
    layer.build(shape)
    return randomise(layer)


def gradients(layer, x, upstream):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = layer(x, training=True)
    return [y, *tape.gradient(y, [x, layer.kernel.value], upstream)]


@pytest.fixture
def winograd_calls(monkeypatch):
    """A list that grows whenever a kernel is prepared for Winograd's algorithm."""
    calls, prepare = [], winograd.prepare
    monkeypatch.setattr(winograd, "prepare", lambda *args: calls.append(1) or prepare(*args))
    return calls


@both_sizes
@every_frame
@pytest.mark.parametrize(("algorithm", "tolerance"), [("direct", 1e-5), ("winograd", 1e-4)])
def test_matches_scipy(size, frames, algorithm, tolerance, winograd_calls):
    layer, x = built(size), normal(*frames, 3)
    with forced_algorithm(algorithm):
        assert_close(layer(x), correlate(x, layer.kernel.numpy()), tolerance)
    assert bool(winograd_calls) == (algorithm == "winograd")


@pytest.mark.parametrize(("size", "dtype"), [(1, "float32"), (7, "float32"), (3, "mixed_bfloat16")])
def test_other_kernels_and_16_bit_floats_stay_direct(size, dtype, winograd_calls):
    layer, x = built(size, dtype=dtype), normal(2, 6, 5, 3)
    with forced_algorithm("winograd"):
        y = tf.cast(layer(x), "float32")
    assert_close(y, convolve(layer, x), 1e-5 if dtype == "float32" else 2e-2)
    assert not winograd_calls


@pytest.mark.skipif(bool(tf.config.get_visible_devices("GPU")), reason="A GPU runs direct.")
@pytest.mark.parametrize(
    ("channels", "side", "xla", "training", "fast"),
    [
        (3, 4, False, True, False),
        (3, 4, True, True, True),
        (3, 4, True, False, False),
        (32, 4, True, False, False),
        (32, 88, True, False, True),
        (64, 28, False, False, False),
        (128, 4, False, False, False),
        (128, 28, False, False, True),
    ],
)
def test_a_cpu_picks_winograd_where_it_pays(channels, side, xla, training, fast, winograd_calls):
    layer, x = Convolution(channels, 3), normal(1, side, side, channels)
    layer.build(x.shape)
    compiled = compile_function(lambda x: layer(x, training=training), xla)
    assert_close(compiled(x), tf.nn.conv2d(x, layer.kernel, 1, "SAME"), 1e-4)
    assert bool(winograd_calls) == fast


@both_sizes
@every_frame
def test_winograd_gradients_match_direct(size, frames):
    layer = built(size)
    x, upstream = tf.constant(normal(*frames, 3)), tf.constant(normal(*frames, 4, seed=1))
    with forced_algorithm("direct"):
        expected = gradients(layer, x, upstream)
    with forced_algorithm("winograd"):
        actual = gradients(layer, x, upstream)
    for ours, direct in zip(actual, expected, strict=True):
        assert_close(ours, direct, 1e-4)


@both_sizes
def test_one_graph_serves_every_batch_and_frame_size(size):
    layer = built(size)
    x_spec, y_spec = (tf.TensorSpec((None, None, None, channels)) for channels in (3, 4))
    with forced_algorithm("winograd"):
        forward = tf.function(lambda x: layer(x)).get_concrete_function(x_spec)
        backward = tf.function(gradients).get_concrete_function(layer, x_spec, y_spec)
    for frames in FRAMES.values():
        x, upstream = tf.constant(normal(*frames, 3)), tf.constant(normal(*frames, 4, seed=1))
        assert_close(forward(x), convolve(layer, x), 1e-4)
        with forced_algorithm("direct"):
            expected = gradients(layer, x, upstream)
        for ours, direct in zip(backward(layer, x, upstream), expected, strict=True):
            assert_close(ours, direct, 1e-4)


@pytest.mark.parametrize(
    ("norm", "scales"), [("none", []), ("channel", [(4,)] * 2), ("full", [(6, 5, 4)] * 2)]
)
def test_the_bias_comes_before_the_norm(norm, scales):
    x = normal(2, 6, 5, 3)
    layer = built(3, x.shape, norm=norm, use_bias=True)
    assert [weight.shape for weight in layer.weights] == [(3, 3, 3, 4), (4,), *scales]
    assert_close(layer(x), convolve(layer, x))


@pytest.mark.parametrize(("init_limit", "limit"), [(None, 1 / 20), (0.001, 0.001)])
def test_kernels_start_uniform_within_the_limit(init_limit, limit):
    layer = Convolution(32, 5, init_limit=init_limit)
    layer.build((None, 4, 4, 16))
    quartiles = np.quantile(layer.kernel.numpy() / limit, [0, 0.25, 0.5, 0.75, 1])
    np.testing.assert_allclose(quartiles, [-1, -0.5, 0, 0.5, 1], atol=0.06)


def test_an_even_kernel_is_refused():
    with pytest.raises(OptionError, match="must be odd, not 4"):
        Convolution(4, 4)


@pytest.mark.skipif(bool(tf.config.get_visible_devices("GPU")), reason="A GPU runs direct.")
def test_a_loss_that_omits_training_still_gets_the_fast_gradient(winograd_calls):
    class Forgetful(registry.load("models", "convlstm")):
        def loss_terms(self, batch, step):
            return {"mse": self.infer(batch, 1, step.noise)["prediction"] ** 2}

    data = Description.of_frames((4, 4, 1), context=2, horizon=1, range=(0.0, 1.0))
    model = InUnits(Forgetful(filters=2, layers=1, patch_size=1), data)
    batch, seeds = {"frames": normal(1, 2, 4, 4, 1)}, np.zeros(1, "int32")
    step = TrainingStep(0, 1, 2, Noise(seeds))
    compile_function(lambda x: model.infer(x, 1, seeds), xla=True).get_concrete_function(batch)
    assert not winograd_calls
    compile_function(lambda x: model.loss_terms(x, step), xla=True).get_concrete_function(batch)
    assert winograd_calls
