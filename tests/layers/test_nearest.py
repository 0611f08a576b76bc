import numpy as np
import pytest
import tensorflow as tf

from vp_keras.layers import nearest_rows


def brute_force(queries, keys, k, frames=None):
    distances = np.square(queries[:, :, None].astype(float) - keys[:, None]).sum(-1)
    if frames:
        query_frame, key_frame = (np.arange(n) // (n // frames) for n in distances.shape[1:])
        distances[:, query_frame[:, None] == key_frame] = np.inf
    return np.argsort(distances, axis=-1, kind="stable")[..., :k]


def points(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype("float32")


@pytest.mark.parametrize(
    ("chunk", "keys", "frames"),
    [(None, 12, None), (None, 333, 3), (7, 12, 3), (16, 333, None), (70, 333, None)],
)
def test_equals_brute_force(chunk, keys, frames):
    queries, keys = points(3, 30, 5), points(3, keys, 5, seed=1)
    found = nearest_rows(queries, keys, 3, frames, chunk)
    np.testing.assert_array_equal(found, brute_force(queries, keys, 3, frames))


def test_ties_go_to_the_first_key():
    x = np.random.default_rng(0).integers(0, 6, (2, 600, 3)).astype("float32")
    np.testing.assert_array_equal(nearest_rows(x, x, 4, 2), brute_force(x, x, 4, 2))


def test_a_common_offset_costs_no_accuracy():
    x = points(1, 200, 4) + 1000
    np.testing.assert_array_equal(nearest_rows(x, x, 2, 2), brute_force(x, x, 2, 2))


def test_sizes_may_be_unknown_at_tracing():
    @tf.function(input_signature=[tf.TensorSpec((None, None, 4)), tf.TensorSpec((), "int32")])
    def search(x, frames):
        return nearest_rows(x, x, 3, frames, chunk=50)

    for shape, frames in [((3, 8, 4), 2), ((2, 330, 4), 3)]:
        x = points(*shape)
        np.testing.assert_array_equal(search(x, frames), brute_force(x, x, 3, frames))


def test_nan_features_give_indices_in_range():
    x = np.full((1, 130, 2), np.nan, "float32")
    assert set(np.unique(nearest_rows(x, x, 2))) <= set(range(130))


def test_refuses_more_neighbours_than_keys():
    with pytest.raises(ValueError, match="5 nearest of 4"):
        nearest_rows(points(1, 8, 2), points(1, 8, 2), 5, frames=2)
