import numpy as np
import pytest
import tensorflow as tf

from tests import openstl_vectors
from tests.layers.reference import assert_close, normal, patch
from tests.models.tiny import CLIPS, random_model, untrained
from tests.plugins.mim import equations
from vp_keras.errors import OptionError

both_equations = pytest.mark.parametrize("version", ["paper", "openstl"])


def assert_as_published(model, frames, **ablation):
    expected = equations.forecast(model, frames, horizon=2, p=2, **ablation)
    assert_close(patch(model(frames, horizon=2).numpy(), 2), expected, 2e-5)


@pytest.mark.parametrize("options", [{}, {"use_bias": True}, {"norm": "channel"}], ids=str)
def test_the_default_follows_the_published_equations(options):
    assert_as_published(random_model("mim", layers=3, **options), CLIPS[:, :3])


@pytest.mark.parametrize("without", ["non_stationary", "stationary"])
def test_ablations_follow_the_published_equations(without):
    model = random_model("mim", layers=3, **{without: False})
    assert_as_published(model, CLIPS[:, :3], **{without: False})


def test_dropping_both_memories_is_refused():
    with pytest.raises(OptionError, match="Keep one of"):
        untrained("mim", non_stationary=False, stationary=False)


def test_the_published_model_runs_at_another_frame_size():
    model = random_model("mim", norm="channel")
    assert not model.fixes_frame_size
    assert_as_published(model, normal(1, 2, 4, 10, 1))


@pytest.mark.parametrize("options", [{"equations": "openstl"}, {"norm": "full"}], ids=str)
def test_per_pixel_weights_fix_the_frame_size(options):
    assert untrained("mim", **options).fixes_frame_size


def test_the_only_biases_are_the_inner_memories_and_their_forget_gates_start_at_one():
    biases = [w.numpy() for w in untrained("mim", layers=3).weights if w.name == "bias"]
    g_i_f_o = np.repeat([0, 0, 1, 0], 3)
    np.testing.assert_array_equal(biases, [g_i_f_o] * 4)


@both_equations
def test_no_state_leaks_between_calls_or_clips(version):
    model, frames = random_model("mim", equations=version, norm="channel"), CLIPS[:, :2]
    first = model(frames, horizon=2)
    assert_close(model(frames, horizon=2), first)
    assert_close(model(frames[1:], horizon=2), first[1:])
    assert_close(model(frames, horizon=2), first)


def test_mim_n_is_skipped_at_the_first_step_although_its_norms_shift():
    model, frames, _ = openstl_vectors.load("mim_ln")
    x, _, carry = model.cells[0](model.patch(frames[:, 0]))
    for block in model.cells[1:]:
        assert block.mim_n.gates.convolutions["u"].norm.beta.numpy().all()
        h, state, carry = block(x, carry=carry)
        assert not np.any(state.d) and not np.any(state.n)
        _, second, _ = block(x, state)
        assert np.any(second.d) and np.any(second.n)
        x = h


@both_equations
def test_gradients_flow_from_the_new_stationary_memory_to_the_old(version):
    block = random_model("mim", equations=version).cells[1]
    x, old = tf.constant(normal(2, 3, 2, 3)), tf.constant(normal(2, 3, 2, 3, seed=1))
    with tf.GradientTape() as tape:
        tape.watch(old)
        _, state, _ = block(x, block.initial_state(x)._replace(s=old))
    assert np.abs(tape.gradient(state.s, old)).min() > 0
