"""tests/models/test_openstl_vectors.py holds the forecasts to OpenSTL's."""

import numpy as np
import pytest
from keras import ops

from tests import openstl_vectors
from tests.layers.reference import assert_close, normal, randomise
from vp_keras import UserError, registry
from vp_keras.backend import Noise
from vp_keras.errors import OptionError
from vp_keras.models import TrainingStep
from vp_keras.recipes import Recipe
from vpk_simvp.convolutions import convolve
from vpk_simvp.divergence import differential_divergence
from vpk_simvp.models import TAU, SimVP
from vpk_simvp.translator import SpatiotemporalGate, Stage, TemporalGate
from vpk_simvp.units import Unit

SMALL = {"filters": 4, "translator_filters": 8, "layers": 2, "blocks": 2, "mlp_ratio": 1}


def small(kind=SimVP, context=2, **options):
    model = kind(**SMALL | options)
    model.build((None, context, 8, 8, 1))
    return model


def losses(model, frames, context=2, **fields):
    step = TrainingStep(0, 1, context, Noise(np.arange(len(frames))))
    return model.loss_terms({"frames": ops.convert_to_tensor(frames), **fields}, step)


@pytest.mark.parametrize(("name", "count"), [("simvp", 46_769_665), ("tau", 44_656_001)])
def test_the_moving_mnist_recipes_have_openstls_parameter_counts(name, count, shapes_only):
    model = Recipe(f"{name}/moving_mnist").build()[0].model
    with shapes_only:
        model.build((None, 10, 64, 64, 1))
    assert type(model) is registry.load("models", name)
    assert sum(np.prod(weight.shape) for weight in model.trainable_weights) == count


def test_the_shuffle_has_pytorchs_order():
    unit = Unit(2, 1, "up")
    unit.build((None, 1, 1, 1))
    unit.conv.kernel.assign(np.arange(8.0).reshape(1, 1, 1, 8))
    # With these, the norm of 0 to 3 and of 4 to 7 adds 20, past which SiLU changes nothing.
    unit.norm.gamma.assign([1.25**0.5] * 2)
    unit.norm.beta.assign([21.5, 25.5])
    shuffled = np.moveaxis(unit(np.ones((1, 1, 1, 1), "float32"))[0], -1, 0) - 20
    np.testing.assert_allclose(shuffled, [[[0, 1], [2, 3]], [[4, 5], [6, 7]]], atol=1e-4)


def test_a_strided_convolution_pads_both_sides_alike():
    y = convolve(ops.ones((1, 4, 4, 1)), ops.ones((3, 3, 1, 1)), stride=2)
    assert y.numpy()[0, ..., 0].tolist() == [[4, 6], [6, 9]]


def test_the_regulariser_runs_from_prediction_to_truth():
    moving = np.array([0, 0, 0.1, 0, 0.1, 0.2], "float32").reshape(1, 3, 1, 2, 1)
    assert_close(differential_divergence(0 * moving, moving), [0.109689])
    assert_close(differential_divergence(moving, 0 * moving), [0.138474])


def test_the_regulariser_ignores_brightness_and_needs_three_frames():
    truth, other = normal(2, 4, 3, 3, 2) / 10, normal(2, 4, 3, 3, 2, seed=1) / 10
    for same in (truth, truth + normal(2, 4, 1, 1, 1) / 10):
        assert np.abs(differential_divergence(truth, same)).max() < 1e-6
    assert np.min(differential_divergence(truth, other)) > 0.01
    assert differential_divergence(truth[:, :2], other[:, :2]).numpy().tolist() == [0, 0]


def test_the_regulariser_leaves_out_padding_and_lost_frames():
    truth, other = normal(2, 4, 3, 4, 1) / 10, normal(2, 4, 3, 4, 1, seed=1) / 10
    valid = np.ones_like(truth)
    valid[:, :, :, 3:] = valid[:, 3] = 0
    inside = differential_divergence(truth[:, :3, :, :3], other[:, :3, :, :3])
    assert_close(differential_divergence(truth, other, valid=valid), inside)


def test_a_longer_horizon_feeds_whole_passes_back():
    model, frames, _ = openstl_vectors.load("tau")
    first, both = model(frames, horizon=4), model(frames, horizon=6)
    assert_close(both[:, :4], first)
    assert_close(both[:, 4:], model(first, horizon=2))


@pytest.mark.parametrize(("width", "narrow"), [(16, 4), (32, 8), (100, 16), (640, 16)])
def test_the_width_of_taus_bottleneck(width, narrow):
    gate = TemporalGate()
    gate.build((None, None, None, width))
    assert gate.squeeze.shape == (width, narrow)


def test_stages_reduce_only_where_the_width_changes():
    assert [stage.reduction for stage in small().stages] == [None, None]
    assert [stage.reduction.filters for stage in small(context=3).stages] == [8, 12]


def test_drop_path_skips_whole_branches_of_some_clips_in_training_only():
    stage = Stage(4, SpatiotemporalGate, 1, dropout=0, drop_path=0.25)
    stage.build((None, None, None, 4))
    randomise(stage).layer_scale_1.assign(np.zeros(4))
    x, seeds = ops.repeat(normal(1, 3, 3, 4), 400, axis=0), ops.arange(400)
    branch = np.asarray(stage(x, seeds) - x)
    kept = branch.any(axis=(1, 2, 3))
    assert kept.mean() == pytest.approx(0.75, abs=0.06)
    assert np.asarray(stage(x) - x).all()
    stage.drop_path = 0
    assert_close(branch[kept], np.asarray(stage(x, seeds) - x)[kept] / 0.75)


def test_drop_path_rises_through_the_blocks_and_dropout_follows_the_noise():
    model = randomise(small(blocks=3, drop_path=(0.01, 0.21), dropout=0.5))
    assert [stage.drop_path for stage in model.stages] == pytest.approx([0.01, 0.11, 0.21])
    frames = np.repeat(normal(1, 4, 8, 8, 1), 2, axis=0)
    first, again = (losses(model, frames)["mse"].numpy() for _ in range(2))
    assert first.tolist() == again.tolist() and abs(first[0] - first[1]) > 1e-5


def test_a_residual_model_starts_as_persistence():
    frames = normal(2, 2, 8, 8, 1)
    assert_close(small(residual=True)(frames, horizon=3), np.repeat(frames[:, -1:], 3, axis=1))


@pytest.mark.parametrize("kind", [SimVP, TAU])
def test_bfloat16_stays_near_float32(kind):
    full, half = randomise(small(kind), 0.2), small(kind, dtype="mixed_bfloat16")
    half.set_weights(full.get_weights())
    frames = normal(2, 5, 8, 8, 1) / 4
    forecast = half(frames[:, :2], horizon=3)
    assert forecast.dtype == "bfloat16"
    assert_close(ops.cast(forecast, "float32"), full(frames[:, :2], horizon=3), 0.05)
    ours = losses(half, frames)
    for name, term in losses(full, frames).items():
        assert_close(ours[name], term, 0.05)


def test_another_context_is_refused():
    with pytest.raises(UserError, match="context of 2 frames, not 4"):
        small()(normal(1, 4, 8, 8, 1))


@pytest.mark.parametrize(
    "option",
    [{"filters": 5}, {"layers": 3}, {"encoder_kernel_size": 2}, {"decoder_kernel_size": 4}],
)
def test_sizes_of_the_wrong_parity_are_refused(option):
    with pytest.raises(OptionError, match="It must be"):
        SimVP(**option)
