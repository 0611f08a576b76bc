import numpy as np
import pytest
import tensorflow as tf
from keras import ops
from scipy.special import expit, softmax

from tests.layers.reference import assert_close, correlate, normal, patch, randomise
from vp_keras.backend import Noise
from vp_keras.errors import OptionError
from vp_keras.models import TrainingStep
from vpk_predrnn.e3d import E3DLSTM, recall

FRAMES = normal(2, 5, 4, 6, 1)


def small(**options):
    model = E3DLSTM(filters=3, layers=2, kernel_size=3, patch_size=2, **options)
    model.build(FRAMES.shape)
    return randomise(model)


def normalise(layer, x):
    mean, variance = x.mean((1, 2, 3, 4), keepdims=True), x.var((1, 2, 3, 4), keepdims=True)
    return (x - mean) / np.sqrt(variance + 1e-5) * layer.gamma.numpy() + layer.beta.numpy()


def gates(layer, x):
    """`x` is `(B, 2, H, W, C)`, as are all states here."""
    x, kernel = np.concatenate([x, 0 * x[:, :1]], 1), layer.kernel.numpy()
    y = np.stack([sum(correlate(x[:, t + d], kernel[d]) for d in (0, 1)) for t in (0, 1)], 1)
    y = y + layer.bias.numpy() if layer.use_bias else y
    return np.split(normalise(layer.norm, y) if layer.norm else y, layer.gates, -1)


def step(cell, x, h, history, m):
    conv = cell.convolutions
    ix, gx, rx, ox, jx, qx, kx = gates(conv["x"], x)
    ih, gh, rh, oh = gates(conv["h"], h)
    im, fm, gm, mm = gates(conv["m"], m)
    r, keys = (v.reshape(len(h), -1, 3) for v in (expit(rx + rh), np.concatenate(history, 1)))
    recalled = (softmax(r @ keys.swapaxes(1, 2), -1) @ keys).reshape(h.shape)
    c = normalise(cell.memory_norm, history[-1] + recalled) + expit(ix + ih) * np.tanh(gx + gh)
    m = expit(kx + fm + 1) * np.tanh(mm) + expit(jx + im) * np.tanh(qx + gm)
    o = expit(np.tanh(ox + oh + gates(conv["new_c"], c)[0] + gates(conv["new_m"], m)[0]))
    last = np.concatenate([c, m], -1) @ cell.projection.kernel.numpy()[0, 0]
    return o * np.tanh(last + (cell.projection.bias.numpy() if cell.use_bias else 0)), c, m


def estimates(model, context, steps):
    """Returns the patched estimates of frames 1 to `steps`."""
    patches, m = patch(FRAMES[:, :context], 2), np.zeros((2, 2, 2, 3, 3))
    hidden, histories, before, found = [m, m], [[m], [m]], 0 * patches[:, 0], []
    for t in range(steps):
        now = patches[:, t] if t < context else found[-1]
        x, before = np.stack([before, now], 1), now
        for i, (cell, history) in enumerate(zip(model.cells, histories, strict=True)):
            x, c, m = step(cell, x, hidden[i], history[-(model.window or steps) :], m)
            hidden[i] = x
            history.append(c)
        found.append(np.einsum("bthwf,tfc->bhwc", x, model.head.kernel.numpy().reshape(2, 3, -1)))
    return np.stack(found, 1)


@pytest.mark.parametrize("options", [{}, {"window": 2, "norm": "channel", "use_bias": True}])
def test_forecasts_and_losses_follow_the_equations(options):
    model = small(**options)
    expected = estimates(model, context=2, steps=5)
    assert_close(patch(model(FRAMES[:, :2], horizon=4).numpy(), 2), expected[:, 1:], 1e-4)
    terms = model.loss_terms({"frames": FRAMES}, TrainingStep(0, 1, 2, Noise(np.arange(2))))
    errors = (expected[:, :4] - patch(FRAMES[:, 1:], 2)).reshape(2, -1)
    assert_close(terms["mse"], np.square(errors).mean(1), 1e-4)
    assert_close(terms["mae"], np.abs(errors).mean(1), 1e-4)


def test_a_live_feed_needs_a_window_and_passes_the_new_zigzag_memory_on():
    model, estimate = small(window=2), FRAMES[:, 0]
    assert model.streams and not small().streams
    state, expected = model.empty_state(estimate), estimates(model, context=1, steps=4)
    for t in range(4):
        estimate, state = model.advance(estimate, state)
        assert np.all(state[1]["memory"])
        assert_close(patch(estimate.numpy(), 2), expected[:, t], 1e-4)


def test_the_recomputed_gradient_of_the_recall_is_the_plain_one():
    inputs = [ops.convert_to_tensor(normal(2, rows, 3, seed=rows)) for rows in (4, 6)]
    seen, found = ops.convert_to_tensor([[0.0, 0, 1, 1, 1, 1]] * 2), []
    for training in (True, False):
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            y = recall(*inputs, seen, training) * normal(2, 4, 3, seed=9)
        found.append(tape.gradient(y, inputs))
    for ours, plain in zip(*found, strict=True):
        assert_close(ours, plain)


def test_the_per_pixel_norm_is_refused():
    with pytest.raises(OptionError, match="none or channel"):
        E3DLSTM(norm="full")
