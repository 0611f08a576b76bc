"""Float64 references in NumPy and SciPy, and the random inputs they are compared on."""

import numpy as np
from scipy import signal


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype("float32")


def randomise(layer, scale=0.3):
    """Gives every weight a random value, so that no zero bias or unit scale hides a fault."""
    for seed, weight in enumerate(layer.weights):
        centre = 1.0 if weight.name in ("gamma", "moving_variance") else 0.0
        weight.assign(centre + scale * normal(*weight.shape, seed=1000 + seed))
    return layer


def assert_close(actual, expected, tolerance=1e-5):
    """Compares within `tolerance` of the largest expected magnitude, which must not be zero."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.shape == expected.shape
    largest = np.abs(expected).max()
    assert largest > 0
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * largest)


def correlate(x, kernel):
    """Zero-padded correlation of `(B, H, W, C_in)` with `(k, k, C_in, C_out)`."""
    kernel = np.asarray(kernel, "float64")
    halo = (len(kernel) // 2,) * 2
    padded = np.pad(np.asarray(x, "float64"), [(0, 0), halo, halo, (0, 0)])
    filters = np.moveaxis(kernel, -1, 0)
    return np.concatenate(
        [signal.correlate(padded, one[None], "valid", "direct") for one in filters], axis=-1
    )


def normalise(x, gamma, beta):
    x = np.asarray(x, "float64")
    mean, variance = x.mean((1, 2, 3), keepdims=True), x.var((1, 2, 3), keepdims=True)
    return (x - mean) / np.sqrt(variance + 1e-5) * gamma + beta


def convolve(layer, x):
    """What a `Convolution` with the weights of `layer` should give."""
    weights = {weight.name: weight.numpy() for weight in layer.weights}
    y = correlate(x, weights["kernel"]) + weights.get("bias", 0)
    return normalise(y, weights["gamma"], weights["beta"]) if "gamma" in weights else y


def patch(x, p):
    squares = [x[..., dy::p, dx::p, :] for dy in range(p) for dx in range(p)]
    return np.concatenate(squares, axis=-1)
