import numpy as np
import pytest
import tensorflow as tf

from tests.layers.reference import assert_close, normal, randomise
from tests.models.tiny import CLIPS, loss_and_gradients, random_model, training_step, untrained
from vp_keras import registry
from vp_keras.backend import compile_function
from vp_keras.errors import OptionError
from vp_keras.layers import forced_algorithm
from vp_keras.losses import AbsoluteError, SquaredError
from vp_keras.models import Recurrent, ScheduledSampling

ZIGZAG = ["predrnn", "predrnnpp", "mim"]


def cell(name, filters=3):
    return registry.load("cells", name)(filters, kernel_size=3)


def next_frames(model, fed):
    """The estimate after each frame of `fed`, from one-step forecasts alone."""
    return np.concatenate([model(fed[:, : t + 1]) for t in range(fed.shape[1])], axis=1)


def squared_error(estimates):
    return np.square(np.asarray(estimates, "float64") - CLIPS[:, 1:]).mean((1, 2, 3, 4))


@pytest.mark.parametrize("name", ["convlstm", *ZIGZAG])
def test_a_shorter_forecast_is_a_prefix_of_a_longer_one(name):
    model = random_model(name)
    assert_close(model(CLIPS[:, :2], horizon=3)[:, :2], model(CLIPS[:, :2], horizon=2))


def test_estimates_are_fed_back_unclipped():
    model = randomise(untrained("convlstm"), scale=2)
    forecast = model(CLIPS[:, :2], horizon=2).numpy()
    assert forecast[:, 0].min() < 0 and forecast[:, 0].max() > 1
    assert_close(model(np.concatenate([CLIPS[:, :2], forecast[:, :1]], axis=1)), forecast[:, 1:])


def test_targets_do_not_reach_the_forecast_when_the_mask_is_zero():
    model = random_model("mim")
    mask = np.tile([True, True, False, False], (2, 1))
    forecast = model(CLIPS[:, :2], horizon=3)
    for targets in (CLIPS[:, 2:4], CLIPS[:, 2:4] + 5):
        frames = np.concatenate([CLIPS[:, :2], targets], axis=1)
        assert_close(model.roll_out(frames, 4, mask)[:, 1:], forecast)


def test_the_mask_picks_truth_or_estimate_for_each_clip_and_step():
    model = random_model("convlstm")
    mask = np.array([[1, 0, 1, 0], [1, 1, 0, 1]], bool)
    fed = CLIPS[:, :4].copy()
    for t in range(1, 4):
        fed[~mask[:, t], t] = model(fed[:, :t]).numpy()[~mask[:, t], 0]
    assert_close(model.roll_out(CLIPS[:, :4], 4, mask), next_frames(model, fed))


def test_loss_terms_cover_the_context_and_the_forecast():
    model = random_model("convlstm", loss=[SquaredError(), AbsoluteError(weight=0.5)])
    estimates = np.concatenate([model(CLIPS[:, :1]), model(CLIPS[:, :2], horizon=3)], axis=1)
    terms = model.loss_terms({"frames": CLIPS}, training_step(context=2))
    assert terms.keys() == {"mse", "mae"}
    assert_close(terms["mse"], squared_error(estimates))
    assert_close(terms["mae"], 0.5 * np.abs(estimates - CLIPS[:, 1:]).mean((1, 2, 3, 4)))


def test_scheduled_sampling_goes_from_true_frames_to_the_models_own():
    model = random_model("convlstm", sampling=ScheduledSampling(steps=10**9))
    first, last = (model.loss_terms({"frames": CLIPS}, training_step(n)) for n in (0, 10**9))
    assert_close(first["mse"], squared_error(next_frames(model, CLIPS[:, :4])))
    assert_close(last["mse"], squared_error(model.roll_out(CLIPS[:, :2], 4)))


def test_gradients_pass_through_fed_back_frames():
    model = random_model("convlstm", dtype="float64")
    frames = CLIPS.astype("float64")

    def loss():
        return tf.reduce_sum(model.loss_terms({"frames": frames}, training_step())["mse"])

    kernel = model.head.kernel
    with tf.GradientTape() as tape:
        before = loss()
    direction = normal(*kernel.shape).astype("float64")
    slope = np.sum(tape.gradient(before, kernel.value) * direction)
    kernel.assign_add(1e-7 * direction)
    assert slope == pytest.approx(float(loss() - before) / 1e-7, rel=1e-4)


def test_training_gradients_by_winograd_under_xla_match_direct():
    model = random_model("mim", kernel_size=5, sampling=ScheduledSampling(steps=2))
    with forced_algorithm("direct"):
        expected = loss_and_gradients(model)
    with forced_algorithm("winograd"):
        actual = compile_function(lambda: loss_and_gradients(model), xla=True)()
    for ours, direct in zip(actual, expected, strict=True):
        assert_close(ours, direct, 1e-4)


@pytest.mark.parametrize("name", ZIGZAG)
def test_the_top_layers_memory_enters_the_next_step(name, monkeypatch):
    model = random_model(name)
    before = model.roll_out(CLIPS[:, :2], 2).numpy()
    prepare = model.cells[-1].prepare

    def prepare_shifted(like, training):
        def step(*inputs):
            h, state, carry = prepare(like, training)(*inputs)
            return h, state, carry | {"memory": carry["memory"] + 1}

        return step

    monkeypatch.setattr(model.cells[-1], "prepare", prepare_shifted)
    change = np.abs(model.roll_out(CLIPS[:, :2], 2) - before)
    assert change[:, 0].max() == 0
    assert change[:, 1].max() > 1e-3


def test_an_untrained_residual_model_is_persistence():
    forecast = untrained("mim", residual=True)(CLIPS, horizon=3)
    np.testing.assert_array_equal(forecast, CLIPS[:, [-1, -1, -1]])


def test_a_residual_model_adds_its_output_to_the_last_frame():
    change = random_model("convlstm")(CLIPS)
    assert_close(random_model("convlstm", residual=True)(CLIPS), CLIPS[:, -1:] + change)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("convlstm", "convlstm"),
        ("predrnn", "st_lstm"),
        ("predrnnpp", ["causal_lstm", "ghu", "causal_lstm"]),
        ("mim", ["st_lstm", "mim_block"]),
    ],
)
def test_stacking_cells_by_hand_equals_the_named_model(name, cells):
    if isinstance(cells, str):
        model = Recurrent(cell(cells), layers=2, patch_size=2)
    else:
        model = Recurrent([cell(one) for one in cells], patch_size=2)
    model.build(CLIPS.shape)
    named = random_model(name)
    model.set_weights(named.get_weights())
    assert_close(model(CLIPS[:, :2], horizon=2), named(CLIPS[:, :2], horizon=2))


def test_a_stacked_cell_starts_from_other_weights_in_each_layer():
    model = Recurrent(cell("convlstm"), layers=3, patch_size=2)
    model.build(CLIPS.shape)
    _, middle, top = model.cells
    for below, above in zip(middle.get_weights(), top.get_weights(), strict=True):
        assert not np.allclose(below, above)


def test_cells_without_a_zigzag_memory_may_differ_in_width():
    cells = [cell("convlstm", 2), cell("convlstm", 5)]
    model = Recurrent(cells, patch_size=1)
    model.build(CLIPS.shape)
    x = CLIPS[:, 0]
    for layer in randomise(model).cells:
        x, _, _ = layer(x)
    assert_close(model(CLIPS[:, :1])[:, 0], model.head(x))


def test_unequal_zigzag_widths_are_refused():
    with pytest.raises(OptionError, match="share one memory, so they need equal filters"):
        Recurrent([cell("st_lstm", 2), cell("ghu", 2), cell("mim_block", 4)])


def test_a_layer_count_that_contradicts_the_list_is_refused():
    with pytest.raises(OptionError, match="It is 3, but `cell` lists 2"):
        Recurrent([cell("convlstm"), cell("convlstm")], layers=3)


def test_a_loss_listed_twice_is_refused():
    with pytest.raises(OptionError, match="one loss twice"):
        untrained("convlstm", loss=[SquaredError(), SquaredError(weight=2)])


@pytest.mark.parametrize("name", ["predrnnpp", "mim"])
def test_models_with_a_special_second_layer_refuse_one_layer(name):
    with pytest.raises(OptionError, match="at least 2"):
        untrained(name, layers=1)
