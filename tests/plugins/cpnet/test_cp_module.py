import keras
import numpy as np
import pytest
import tensorflow as tf

from benchmarks.speed.plain_forms import cp_module
from vp_keras import UserError
from vpk_cpnet.explained import arrows
from vpk_cpnet.module import CPModule, Proposals, positions

SHAPE = 2, 3, 4, 5, 16
X = np.random.default_rng(0).normal(size=SHAPE).astype("float32")


def awake(**options):
    """A module whose batch norms all do something."""
    keras.utils.set_random_seed(0)
    module, random = CPModule(**{"k": 3} | options), np.random.default_rng(1)
    module.build(SHAPE)
    for weight in module.weights:
        if weight.ndim == 1:
            low = 0.5 if "variance" in weight.name else -1
            weight.assign(random.uniform(low, 1, weight.shape))
    return module


def test_proposals_are_the_nearest_points_of_other_frames():
    cloud, frame = X.reshape(2, 60, 16).astype(float), np.arange(60) // 20
    distances = np.square(cloud[:, :, None] - cloud[:, None]).sum(-1)
    distances[:, frame[:, None] == frame] = np.inf
    np.testing.assert_array_equal(awake().propose(X).indices, distances.argsort()[..., :3])


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize(("bottleneck", "shrink"), [(False, 2), (True, 1)])
def test_the_factored_form_equals_the_plain_one(training, bottleneck, shrink):
    x, results = tf.constant(X), []
    for form in (CPModule.__call__, cp_module):
        module = awake(bottleneck=bottleneck, shrink=shrink)
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = form(module, x, training=training)
            loss = tf.reduce_mean(tf.sin(y))
        gradients = tape.gradient(loss, [x, *module.trainable_weights])
        results.append([y, *gradients, *module.non_trainable_weights])
    for ours, plain in zip(*results, strict=True):
        np.testing.assert_allclose(ours, plain, atol=1e-5 * max(np.abs(plain).max(), 0.1))


def test_a_new_module_is_the_identity_but_can_learn():
    module = CPModule(k=3)
    with tf.GradientTape() as tape:
        y = module(X, training=True)
        loss = tf.reduce_sum(y * y)
    np.testing.assert_array_equal(y, X)
    assert np.all(tape.gradient(loss, module.widen.norm.gamma) != 0)


@pytest.mark.parametrize(
    ("channels", "options", "count"),
    [
        (128, {}, 18_976),
        (256, {}, 74_816),
        (512, {"bottleneck": True}, 75_200),
        (1024, {"bottleneck": True}, 297_856),
        (16, {"widths": [16, 16]}, 1_168),
    ],
)
def test_parameter_counts(channels, options, count):
    module = CPModule(**options)
    module.build((None, None, None, None, channels))
    assert sum(np.prod(weight.shape) for weight in module.trainable_weights) == count


def test_displacements_are_shares_of_the_grid():
    places = np.reshape(positions(4, 32, 32), (4, 32, 32, 3))
    np.testing.assert_array_equal(places[1, 10, 12] - places[0, 10, 4], [0.25, 0, 0.25])


def test_the_order_and_repeats_of_proposals_change_nothing():
    module, cloud = awake(), X.reshape(2, 60, 16)
    indices = np.asarray(module.propose(X).indices)

    def embedding(chosen, training):
        votes, shift = module.votes(cloud, positions(3, 4, 5), indices[..., chosen], training)
        return np.max(votes, axis=0) + shift

    for chosen, training in [([2, 0, 1], True), ([0, 1, 1, 2], False)]:
        expected = embedding([0, 1, 2], training)
        np.testing.assert_allclose(embedding(chosen, training), expected, atol=1e-5)
    assert not np.allclose(embedding([0, 1], False), expected, atol=1e-2)


def test_shrink_averages_then_enlarges_at_known_and_unknown_sizes():
    whole = np.pad(X, [(0, 0), (0, 0), (0, 0), (0, 1), (0, 0)], "edge")
    small = awake().propose(whole.reshape(2, 3, 2, 2, 3, 2, 16).mean((3, 5))).branch
    enlarged = tf.image.resize(np.reshape(small, (6, 2, 3, 16)), (4, 6))[:, :, :5]
    module = awake(shrink=2)
    traced = tf.function(module, input_signature=[tf.TensorSpec((None, None, None, None, 16))])
    for form in (module, traced):
        np.testing.assert_allclose(form(X), X + np.reshape(enlarged, SHAPE), atol=1e-4)


def test_too_few_other_points_are_refused():
    with pytest.raises(UserError, match="at least 2"):
        CPModule().build((None, 1, 8, 8, 16))
    with pytest.raises(UserError, match=r"k = 8 .* 2×2×3 grid hold only 6"):
        CPModule(shrink=2).build((None, 2, 4, 5, 16))
    with pytest.raises(UserError, match="at least 2"):
        awake()(X[:, :1])


def test_it_works_in_a_keras_model_and_survives_saving(tmp_path):
    model = keras.Sequential([keras.Input(SHAPE[1:]), awake(shrink=2, widths=[5, 3])])
    model.save(tmp_path / "model.keras")
    np.testing.assert_array_equal(keras.saving.load_model(tmp_path / "model.keras")(X), model(X))


@pytest.mark.parametrize("point", [None, (0, 0.9, 0.6)])
def test_arrows_join_cell_centres_and_mark_the_winners(point):
    indices, heat = np.zeros((1, 12, 3), "int32"), np.zeros((1, 2, 4, 6, 1), "float32")
    votes = np.zeros((3, 1, 12, 2), "float32")
    heat[0, 0, 2, 5], indices[0, 5] = 1, [6, 8, 9]
    votes[:, 0, 5] = [[1, -1], [2, -3], [0.5, -2]]  # The first leads only where the ReLU gives 0.
    found = arrows(Proposals(None, (2, 2, 3), indices, votes), heat, 2, point)
    ends = [1, 1 / 6, 1 / 4, 0], [1, 5 / 6, 1 / 4, 1], [1, 1 / 6, 3 / 4, 0]
    np.testing.assert_allclose(found[0], [[0, 5 / 6, 3 / 4, *end] for end in ends], rtol=1e-6)
