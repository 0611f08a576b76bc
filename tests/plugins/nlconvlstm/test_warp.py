import math

import numpy as np
import pytest
import tensorflow as tf

from tests.layers.reference import assert_close, normal
from tests.plugins.nlconvlstm import nl_equations as equations
from vpk_nlconvlstm.warp import Similarity

# 23×17 has whole blocks of 10, and blocks cut short in either direction and in both.
PREVIOUS, CURRENT, STATE = (normal(2, 23, 17, c, seed=s) for s, c in enumerate((3, 3, 2)))
BOTH = pytest.mark.parametrize("p", [None, 10])


def warp(previous, current, state, p=None, k=4, beta=1.0, chunk=None, training=False):
    previous, current, state = map(tf.convert_to_tensor, (previous, current, state))
    return Similarity(previous, current, beta, p, k, chunk).warp(state, training)


def gradients(*arrays, **options):
    """Of a fixed random sum of the warped state, by both features and the state."""
    inputs = [tf.constant(array) for array in arrays]
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        warped = warp(*inputs, **options)
    return tape.gradient(warped, inputs, tf.constant(normal(*warped.shape, seed=9)))


def shapes_in(graph_def):
    """Every tensor's shape, those in loops too."""
    nodes = [*graph_def.node, *(n for each in graph_def.library.function for n in each.node_def)]
    shapes = (shape for node in nodes for shape in node.attr["_output_shapes"].list.shape)
    return {tuple(dim.size for dim in shape.dim) for shape in shapes}


def test_the_exact_warp_of_two_pixels():
    previous, current, state = np.float32([[0, 2], [0, 3], [10, 20]]).reshape(3, 1, 1, 2, 1)
    for result in (warp(previous, current, state), equations.warp(previous, current, state)):
        np.testing.assert_allclose(np.ravel(result), [11.19203, 18.80797], atol=2e-5)


@pytest.mark.parametrize(("p", "k"), [(None, 4), (10, 2), (4, 3), (1, 5)])
def test_it_follows_the_equations_whole_and_in_chunks(p, k):
    expected = equations.warp(PREVIOUS, CURRENT, STATE, beta=0.5, p=p, k=k)
    whole = warp(PREVIOUS, CURRENT, STATE, p, k, 0.5, chunk=2**30)
    assert_close(whole, expected)
    chunk = 391 * 100 if p is None else (7 if p > 1 else 300) * k * p**4
    assert_close(warp(PREVIOUS, CURRENT, STATE, p, k, 0.5, chunk), whole)


@BOTH
def test_weights_are_shares_of_real_pixels(p):
    each_pixel = np.eye(391, dtype="float32").reshape(1, 23, 17, 391)
    weights = warp(PREVIOUS[:1], CURRENT[:1], each_pixel, p).numpy().reshape(391, 391)
    assert weights.min() >= 0
    assert_close(weights.sum(1), np.ones(391))
    assert_close(weights.T, equations.weights(PREVIOUS[0], CURRENT[0], p=p), 1e-4)
    constant = np.full_like(STATE, 7)
    assert_close(warp(PREVIOUS, CURRENT, constant, p), constant)


@pytest.mark.parametrize(("size", "k"), [((20, 10), 2), ((23, 17), 6), ((23, 17), 50)])
def test_two_stages_over_every_block_are_exact(size, k):
    arrays = [x[:, : size[0], : size[1]] for x in (PREVIOUS, CURRENT, STATE)]
    assert_close(warp(*arrays, p=10, k=k), warp(*arrays))


def test_the_state_follows_content_that_moves_by_a_block():
    previous, state = normal(1, 8, 12, 16), normal(1, 8, 12, 2, seed=1)
    warped = warp(previous, np.roll(previous, 4, axis=2), state, p=4, k=1, beta=1e-3)
    assert_close(warped, np.roll(state, 4, axis=2))


@BOTH
def test_a_huge_beta_gives_the_mean(p):
    mean = np.broadcast_to(1 + STATE.mean((1, 2), keepdims=True), STATE.shape)
    assert_close(warp(PREVIOUS, CURRENT, 1 + STATE, p, k=6, beta=1e9), mean)


@BOTH
@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("features", [PREVIOUS, 0 * PREVIOUS], ids=["still", "zero"])
def test_gradients_are_finite_where_distances_are_zero(p, training, features):
    found = gradients(features, features, STATE, p=p, beta=1e-3, training=training)
    assert all(np.isfinite(each).all() for each in found)
    assert np.any(found[2])


@pytest.mark.parametrize(("p", "chunk"), [(None, 391 * 100), (4, 7 * 3 * 4**4), (4, None)])
def test_recomputed_gradients_match_finite_differences(p, chunk):
    arrays = [PREVIOUS, CURRENT, STATE]
    found = gradients(*arrays, p=p, k=3, beta=0.5, chunk=chunk, training=True)
    for index, gradient in enumerate(found):
        way = 1e-6 * normal(*gradient.shape, seed=20 + index).astype("float64")
        ahead, behind = (
            equations.warp(
                *(x + s * way if x is arrays[index] else x for x in arrays), beta=0.5, p=p, k=3
            )
            for s in (1, -1)
        )
        slope = np.sum((ahead - behind) * normal(*STATE.shape, seed=9)) / 2
        assert np.sum(gradient * way) == pytest.approx(slope, rel=1e-3)


@BOTH
def test_trace_is_the_transpose(p):
    traced = Similarity(*map(tf.constant, (PREVIOUS, CURRENT)), 1.0, p).trace(tf.constant(STATE))
    expected = equations.weights(PREVIOUS[1], CURRENT[1], p=p) @ STATE[1].reshape(-1, 2)
    assert_close(traced[1], expected.reshape(STATE[1].shape))


@BOTH
def test_sizes_may_be_unknown_even_with_fewer_blocks_than_asked_for(p):
    specs = [tf.TensorSpec((None, None, None, channels)) for channels in (3, 3, 2)]
    traced = tf.function(lambda *arrays: warp(*arrays, p=p), specs, autograph=False)
    for height, width in (23, 17), (12, 7), (1, 1):
        arrays = [x[:, :height, :width] for x in (PREVIOUS, CURRENT, STATE)]
        assert_close(traced(*arrays), equations.warp(*arrays, p=p))


def test_stage_two_has_400_weights_a_pixel_at_the_papers_size():
    spec = tf.TensorSpec((1, 80, 80, 64))
    unchunked = tf.function(lambda x: warp(x, x, x, p=10, chunk=2**30), autograph=False)
    shapes = shapes_in(unchunked.get_concrete_function(spec).graph.as_graph_def(add_shapes=True))
    assert max(shapes, key=math.prod) == (64, 100, 400)  # 2,560,000.


@BOTH
def test_training_never_builds_the_matrix_of_all_pairs(p):
    def backward(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            warped = warp(x, x + 1, x, p=p, training=True)
        return tape.gradient(warped, x)

    traced = tf.function(backward, autograph=False)
    graph = traced.get_concrete_function(tf.TensorSpec((2, 80, 80, 64))).graph
    largest = max(map(math.prod, shapes_in(graph.as_graph_def(add_shapes=True))))
    assert 6400 * 64 < largest < 6400**2 / 5
    # The one list collects the warped state. Any other would keep chunks for the backward pass.
    lists = [op for op in graph.get_operations() if op.type.endswith("TensorListReserve")]
    assert len(lists) == 1
    assert not [op for op in graph.get_operations() if op.type == "EmptyTensorList"]
