"""The papers' models as their equations read, on the same weights: what `papers` compares with."""

import contextlib
import math
from unittest import mock

import numpy as np

from vp_keras.backend import on_tensorflow
from vp_keras.layers import batch_norm, forced_algorithm, spatial_transformer, strided
from vpk_cpnet.module import CPModule
from vpk_dive import slots
from vpk_savp import discriminator, svg_coders
from vpk_savp.convolutions import Conditioned
from vpk_wavelet import blocks as wavelet

import tensorflow as tf  # isort: skip (vp_keras chooses its allocator first)


@contextlib.contextmanager
def fast_paths_off(model_class):
    """What is traced in the block is a graph of direct convolutions, with no algebraic shortcut.

    A graph, because XLA's gradient of a direct convolution is many times slower on a CPU.
    """
    changes = [
        (model_class, "prefers_xla", False),
        (on_tensorflow, "WORTH_FUSING", math.inf),
        (batch_norm, "LARGE", math.inf),
        (strided, "FEW_FILTERS", 0),
        (spatial_transformer, "_interpolation", _positions),
        (spatial_transformer, "_mix_rows", _sampled_rows),
        (slots, "_summed", _summed),
        (discriminator, "WIDE", math.inf),
        (Conditioned, "prepare", _conditioned),
        (svg_coders.Decoder, "skip_terms", lambda self, skips, share=None: skips),
        (svg_coders.Decoder, "prepare", _svg_decoder),
        (wavelet.DenseBlock, "prepare", _dense_block),
        (wavelet.UnpoolingConv, "prepare", _unpooling),
        (CPModule, "call", cp_module),
    ]
    with contextlib.ExitStack() as stack, forced_algorithm("direct"):
        for change in changes:
            stack.enter_context(mock.patch.object(*change))
        yield


def _positions(start, length, pixels, samples):
    return (start + length * (np.arange(samples, dtype="float32") + 0.5) / samples) * pixels - 0.5


def _sampled_rows(positions, images):
    """Bilinear sampling by gathers, an axis at a time, which is the cheapest way to gather."""
    *leading, height, width, channels = images.shape
    first = height * np.arange(math.prod(leading), dtype="int32").reshape(*leading, 1)
    table, before = (
        tf.reshape(images, (-1, width * channels)),
        tf.stop_gradient(tf.floor(positions)),
    )

    def term(row, share):
        inside = tf.clip_by_value(row, 0, height - 1)
        rows = tf.gather(table, first + tf.cast(inside, tf.int32))
        return rows * tf.where(inside == row, share, 0.0)[..., None]

    mixed = term(before, 1 + before - positions) + term(before + 1, positions - before)
    return tf.reshape(mixed, (*mixed.shape[:-1], width, channels))


def _summed(objects, weights=None):
    weighted = objects if weights is None else objects * weights[..., None, None]
    return tf.minimum(tf.reduce_sum(weighted, axis=2), 1.0)


def _conditioned(layer, like, training=False):
    """SAVP's convolution: the condition is tiled, and pooling and enlarging are steps apart."""

    def apply(x, condition=None):
        if layer.condition_size:
            x = tf.concat([x, tf.tile(condition[:, None, None], [1, *x.shape[1:3], 1])], -1)
        if layer.resampling == "enlarge":
            x = tf.image.resize(tf.pad(x, _around(1)), [2 * side + 4 for side in x.shape[1:3]])
            y = tf.nn.conv2d(x[:, 1:-1, 1:-1], layer.kernel, 1, "VALID")
        else:
            y = tf.nn.conv2d(x, layer.kernel, 2 if layer.resampling == "stride" else 1, "SAME")
        if layer.resampling == "pool":
            y = tf.nn.avg_pool2d(y, 2, 2, "VALID")
        return tf.nn.bias_add(y, layer.bias) if layer.use_bias else y

    return apply


def _around(margin):
    return [(0, 0), (margin, margin), (margin, margin), (0, 0)]


def _svg_decoder(decoder, skips, share=None):
    """Convolves the skips again for each frame."""

    def decode(code):
        terms = _SKIP_TERMS(decoder, skips, share)
        return _DECODER(decoder, terms, share)(code)

    return decode


_SKIP_TERMS, _DECODER = svg_coders.Decoder.skip_terms, svg_coders.Decoder.prepare


def _dense_block(block, like, training=False):
    """Each convolution reads the concatenation of the input and all outputs before its own."""
    growth, first = block.growth, block.readers[0]
    spans = [slice(n * growth, (n + 1) * growth) for n in range(block.depth - 1)]
    spans.append(slice(len(spans) * growth, first.filters))
    kernels = [
        tf.concat(
            [
                reader.kernel[..., span.start - i * growth : span.stop - i * growth]
                for i, reader in enumerate(block.readers[: n + 1])
            ],
            axis=2,
        )
        for n, span in enumerate(spans)
    ]
    *inner, last = zip(kernels, [first.bias[span] for span in spans], strict=True)

    def convolve(x, kernel, bias):
        return tf.nn.conv2d(x, kernel, 1, "SAME") + bias

    def apply(x):
        read = x
        for weights in inner:
            read = tf.concat([read, wavelet.leaky_relu(convolve(read, *weights))], -1)
        return x + wavelet.RESIDUAL_SCALE * convolve(read, *last)

    return apply


def _unpooling(layer, like, training=False):
    """Makes the zeros, and convolves them."""

    def apply(x):
        spread = tf.nn.depth_to_space(tf.pad(x, [(0, 0)] * 3 + [(0, 3 * x.shape[-1])]), 2)
        return tf.nn.bias_add(tf.nn.conv2d(spread, layer.kernel, 1, "SAME"), layer.bias)

    return apply


def cp_module(module, x, training=False):
    """Holds the whole matrix of distances, and concatenates every pair."""
    batch, length, height, width, channels = x.shape
    f, side = tf.reshape(x, (-1, height, width, channels)), module.shrink
    if side > 1:
        f = tf.nn.avg_pool2d(f, side, side, "SAME")
    grid = length, *f.shape[1:3]
    cells = np.indices(grid).reshape(3, -1).T
    f = tf.reshape(f, (batch, -1, channels))
    if module.bottleneck:
        f = _dense(module.narrow, f, training)
    fixed, frame = tf.stop_gradient(f), tf.constant(cells[:, 0], tf.int32)
    squares = tf.reduce_sum(fixed * fixed, axis=-1, keepdims=True)
    similarity = tf.matmul(2 * fixed, fixed, transpose_b=True) - squares
    similarity -= tf.transpose(squares, (0, 2, 1))
    similarity = tf.where(frame[:, None] == frame, -math.inf, similarity)
    indices = tf.math.top_k(similarity, module.k).indices

    places = tf.constant(cells / grid, tf.float32)
    own, others = tf.tile(f[:, :, None], (1, 1, module.k, 1)), tf.gather(f, indices, batch_dims=1)
    pairs = tf.concat([tf.gather(places, indices) - places[:, None], own, others], axis=-1)
    for layer in module.mlp:
        pairs = tf.nn.relu(_dense(layer, pairs, training))
    branch = _dense(module.widen, tf.reduce_max(pairs, axis=2), training)
    if side > 1:
        branch = tf.reshape(branch, (-1, *grid[1:], channels))
        branch = tf.image.resize(branch, [side * each for each in grid[1:]])[:, :height, :width]
    return x + tf.reshape(branch, x.shape)


def _dense(layer, x, training):
    rows = layer.norm(tf.reshape(x, (-1, x.shape[-1])) @ layer.kernel, training=training)
    return tf.reshape(rows, (*x.shape[:-1], -1))
