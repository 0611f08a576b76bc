import dataclasses

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import ops

from tests.layers.reference import assert_close, randomise
from tests.models.tiny import SIZES, training_step
from tests.plugins.nowcast.weather import drifting
from vp_keras import UserError, registry
from vp_keras.description import Description, Field
from vp_keras.losses import AbsoluteError, WeightedSquaredError
from vp_keras.models import InUnits, Predictor
from vpk_nowcast.baseline import Flow
from vpk_nowcast.model import Advected

RAIN = np.stack([drifting(v, 5, (31, 37), channels=2) for v in ((1, -2), (-2, 0))])
RAIN[:, :, :4] = np.nan
DATA = Description.of_frames(RAIN.shape[2:], context=3, horizon=2, range=(0, 80), pictures=False)
SEEDS = np.zeros(2, "int32")


class Growth(Predictor):
    """Adds a learned amount to its last frame for each lead, and keeps what it was given."""

    def build(self, frames_shape):
        self.rate = self.add_weight(shape=(), initializer="zeros")

    def infer(self, inputs, horizon, noise):
        self.given = inputs
        leads = ops.reshape(ops.arange(1.0, horizon + 1), (-1, 1, 1, 1))
        return {"prediction": inputs["frames"][:, -1:] + self.rate * leads}


def forecast(model, frames, horizon=2):
    return model.infer({"frames": frames}, horizon, SEEDS)["prediction"].numpy()


@pytest.fixture(scope="module")
def extrapolation():
    return Flow()({"frames": RAIN[:, :3]}, 2)


def test_untrained_it_equals_the_extrapolation_whatever_it_wraps(extrapolation):
    model = InUnits(Advected(registry.load("models", "mim")(**SIZES | {"patch_size": 1})), DATA)
    np.testing.assert_allclose(forecast(model, RAIN[:, :3]), extrapolation, atol=1e-3)


def test_the_predictor_sees_still_frames_and_its_change_is_moved_on(extrapolation):
    model = InUnits(Advected(Growth()), DATA)
    model.model.predictor.rate.assign(2 / 80)
    model.model.gain.assign(0.1)
    expected = extrapolation + np.reshape([2, 4], (2, 1, 1, 1))
    np.testing.assert_allclose(forecast(model, RAIN[:, :3]), expected, atol=1e-3)
    given = 80 * model.model.predictor.given["frames"].numpy()
    assert np.abs(np.diff(given, axis=1)).mean() < 0.05 * np.nanmean(np.abs(np.diff(RAIN, axis=1)))


def test_the_loss_is_the_predictors_own_on_the_observed_future(extrapolation):
    loss = WeightedSquaredError([20], [3])
    predictor = registry.load("models", "convlstm")(**SIZES | {"patch_size": 1}, loss=loss)
    terms = InUnits(Advected(predictor), DATA).loss_terms(
        {"frames": RAIN}, training_step(context=3)
    )
    errors = np.where(RAIN[:, 3:] >= 20, 3, 1) * ((extrapolation - RAIN[:, 3:]) / 80) ** 2
    assert_close(terms["weighted_mse"], np.nanmean(errors, (1, 2, 3, 4)), 1e-3)
    assert [term.name for term in Advected(predictor, loss=AbsoluteError()).terms] == ["mae"]


def test_training_hands_the_predictor_no_future_observation_or_target():
    class Steered(Growth):
        needs = "frames", "actions", "states", "label"

    roles = {"actions": "known", "states": "observed", "label": "target"}
    fields = {name: Field((None, 1), role) for name, role in roles.items()}
    model = InUnits(Advected(Steered()), dataclasses.replace(DATA, fields=DATA.fields | fields))
    batch = {"frames": RAIN} | dict.fromkeys(roles, np.zeros((2, 5, 1), "float32"))
    model.loss_terms(batch, training_step(context=3))
    lengths = {name: value.shape[1] for name, value in model.model.predictor.given.items()}
    assert lengths == {"frames": 3, "valid": 3, "actions": 5, "states": 3}


def test_it_learns_from_a_predictor_that_starts_at_persistence(extrapolation):
    model, optimizer = InUnits(Advected(Growth()), DATA), keras.optimizers.Adam(3e-3)
    clips = tf.constant(np.concatenate([RAIN[:, :3], extrapolation + 3], axis=1))

    @tf.function(autograph=False)
    def step():
        with tf.GradientTape() as tape:
            loss = model.loss_terms({"frames": clips}, training_step(context=3))["mse"]
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return loss

    losses = [np.sum(step()) for _ in range(40)]
    assert losses[-1] < 0.3 * losses[0]


def test_one_graph_serves_any_batch_context_size_and_horizon():
    model = InUnits(randomise(Advected(), 0.05), DATA)
    graph = tf.function(
        lambda frames, horizon: model.infer({"frames": frames}, horizon, SEEDS)["prediction"],
        input_signature=[tf.TensorSpec((None, None, None, None, 2)), tf.TensorSpec((), "int32")],
        autograph=False,
    )
    for frames, horizon in ((RAIN[:, :3], 4), (RAIN[:1, :1, :18, :5], 1)):
        expected = forecast(model, frames, horizon)
        np.testing.assert_allclose(graph(frames, horizon), expected, atol=1e-2)


def test_it_has_the_limits_and_the_pretrained_weights_of_its_predictor():
    facts = {
        "fixes_context": True,
        "fixes_frame_size": True,
        "open_axes": {"centres": 1},
        "trains_in_xla": True,
    }
    loading = {"load_pretrained": lambda self: self.rate.assign(3)}
    model = InUnits(Advected(type("Other", (Growth,), facts | loading)()), DATA).model
    assert {name: getattr(model, name) for name in facts} == facts
    assert not any(getattr(Advected(Growth()), name) for name in facts)
    model.load_pretrained()
    assert model.predictor.rate.numpy() == 3


@pytest.mark.parametrize(
    "extra", [{"stochastic": True}, {"groups": lambda self: {"discriminator": [], "model": []}}]
)
def test_a_predictor_whose_own_objective_would_be_lost_is_not_trained(extra):
    model = Advected(type("Other", (Growth,), extra)())
    with pytest.raises(UserError, match="would stay untrained"):
        model.loss_terms({"frames": RAIN}, None)
