"""The paper's equations in float64 NumPy, with the whole matrix of weights."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit, softmax

from tests.layers.reference import convolve


def weights(previous, current, beta=1.0, p=None, k=4):
    """S `(previous pixel, current pixel)` for the features `(H, W, C)` of one clip."""
    height, width, channels = current.shape
    previous, current = (np.reshape(x, (-1, channels)).astype(float) for x in (previous, current))
    logits = -cdist(previous, current) / beta
    if p is not None:
        rows, columns = np.divmod(np.arange(height * width), width)
        _, block = np.unique(rows // p * width + columns // p, return_inverse=True)
        before, now = (
            [x[block == number].mean(0) for number in range(block.max() + 1)]
            for x in (previous, current)
        )
        for number, distances in enumerate(cdist(now, before)):
            left_out = ~np.isin(block, np.argsort(distances, kind="stable")[:k])
            logits[np.ix_(left_out, block == number)] = -np.inf
    return softmax(logits, axis=0)


def warp(previous, current, state, **options):
    clips = zip(previous, current, state, strict=True)
    moved = [weights(a, b, **options).T @ x.reshape(-1, x.shape[-1]) for a, b, x in clips]
    return np.reshape(moved, state.shape)


def last_hidden(cell, inputs, **options):
    """Runs over a list of inputs from the zero state. With no options, nothing is warped."""
    h = c = np.zeros((*inputs[0].shape[:-1], cell.filters))
    for t, x in enumerate(inputs):
        if t and options:
            h, c = (warp(inputs[t - 1], x, each, **options) for each in (h, c))
        layers = cell.gates.convolutions
        i, f, g, o = np.split(convolve(layers["x"], x) + convolve(layers["h"], h), 4, axis=-1)
        c = expit(f) * c + expit(i) * np.tanh(g)
        h = expit(o) * np.tanh(c)
    return h


def restore(model, clip, **options):
    """The middle frame of `(B, 2·reach + 1, H, W, C)`, restored with the weights of `model`."""

    def rectified(layers, x):
        for layer in layers:
            x = np.maximum(convolve(layer, x), 0)
        return x

    features = [rectified(model.encoder, 8 * (frame - 0.5)) for frame in clip.swapaxes(0, 1)]
    centre = len(features) // 2
    x = features[centre]
    if centre:
        forwards = last_hidden(model.cells[0], features[: centre + 1], **options)
        backwards = last_hidden(model.cells[1], features[centre:][::-1], **options)
        x = np.concatenate([forwards, backwards], axis=-1)
    return clip[:, centre] + convolve(model.head, rectified(model.decoder, x)) / 32
