import dataclasses
import functools

import numpy as np
import pytest

from tests.layers.reference import assert_close, normal, randomise
from tests.models.tiny import training_step
from tests.plugins.savp import sv2p_svg_equations as equations
from vp_keras.backend import Noise
from vp_keras.description import Description, Field
from vp_keras.errors import UserError
from vp_keras.models import ScheduledSampling
from vp_keras.recipes import Recipe
from vpk_savp.sv2p import SV2P

CLIPS = {
    "frames": np.random.default_rng(0).random((2, 4, 16, 24, 2), "float32"),
    "actions": normal(2, 4, 2, seed=1),
    "states": normal(2, 4, 3, seed=2),
}
FIELDS = {
    "frames": Field((None, 16, 24, 2), "observed"),
    "actions": Field((None, 2), "known"),
    "states": Field((None, 3), "observed"),
}
DATA = Description(FIELDS, context=2, horizon=2)
INPUTS = DATA.inputs(CLIPS)
SEEDS = np.arange(2, dtype="int32")
SIZES = {"filters": (2, 3, 4), "kernel_size": 3, "warps": 2, "kl_weight": 0.5}


@functools.cache
def random_model(robot=True):
    """With the robot it is time-variant, and without it time-invariant."""
    model = SV2P(robot, **SIZES, action_size=2 * robot, state_size=3 * robot)
    model.build_for(DATA)
    return randomise(model, 0.5)


def epsilons(time_variant=True):
    steps = [0, 1, 2] if time_variant else [0, 0, 0]
    return np.array([Noise(SEEDS).fold("latent").fold(t).normal(2, 3, 1) for t in steps])


def forecast(inputs=INPUTS, horizon=2, seeds=SEEDS, robot=True):
    return random_model(robot).infer(inputs, horizon, Noise(seeds))["prediction"].numpy()


@pytest.fixture(scope="module")
def sample():
    return forecast()


def test_a_time_variant_forecast_with_actions_follows_the_equations(sample):
    assert_close(sample, equations.sv2p(random_model(), INPUTS, 2, epsilons())[0][:, 1:], 1e-4)


def test_a_time_invariant_forecast_follows_the_equations():
    expected, _ = equations.sv2p(random_model(False), INPUTS, 2, epsilons(False))
    assert_close(forecast(robot=False), expected[:, 1:], 1e-4)


@pytest.mark.parametrize(
    ("number", "informed", "ramp"),
    [(49_999, False, 0), (50_000, True, 0), (110_000, True, 0.5), (150_000, True, 1)],
)
def test_each_stage_of_training_follows_the_equations(number, informed, ramp):
    model, valid = random_model(), normal(*CLIPS["frames"].shape) > 0
    mean, log_variance = equations.sv2p_posterior(model, CLIPS["frames"])
    latents = mean + np.exp(log_variance / 2) * epsilons() if informed else epsilons()
    frames, states = equations.sv2p(model, CLIPS, 2, latents)
    errors = np.ma.array(np.square(frames - CLIPS["frames"][:, 1:]), mask=~valid[:, 1:])
    kl = (mean**2 + np.exp(log_variance) - 1 - log_variance).mean((1, 2, 3)) / 2
    terms = model.loss_terms(CLIPS | {"valid": valid}, training_step(number, 200_000))
    assert_close(terms["mse"], errors.reshape(2, -1).mean(1))
    assert_close(terms["states"], 1e-4 * np.square(states - CLIPS["states"][:, 1:]).mean((1, 2)))
    np.testing.assert_allclose(terms["kl"], 0.5 * ramp * kl, rtol=1e-5)


def test_scheduled_sampling_feeds_true_frames_and_states(monkeypatch):
    model = random_model()
    monkeypatch.setattr(model, "sampling", ScheduledSampling(steps=10**6))
    frames, _ = equations.sv2p(model, CLIPS, 2, epsilons(), forced=True)
    expected = np.square(frames - CLIPS["frames"][:, 1:]).mean((1, 2, 3, 4))
    assert_close(model.loss_terms(CLIPS, training_step())["mse"], expected)


@pytest.mark.parametrize("name", ["seed", "actions", "states"])
def test_the_latent_the_actions_and_the_states_each_change_the_forecast(sample, name):
    other = (
        forecast(seeds=SEEDS + 2) if name == "seed" else forecast(INPUTS | {name: -INPUTS[name]})
    )
    assert np.abs(other - sample).max((1, 2, 3, 4)).min() > 1e-3


def test_a_shorter_horizon_gives_the_start_of_the_same_sample(sample):
    assert_close(forecast(horizon=1), sample[:, :1])


def test_an_ensemble_equals_a_forecast_for_each_seed():
    seeds = np.arange(6, dtype="int32")
    together = random_model().ensemble(INPUTS, 2, Noise(seeds), 3)["prediction"]
    repeated = {name: value.repeat(3, axis=0) for name, value in INPUTS.items()}
    assert_close(together, forecast(repeated, seeds=seeds))


def test_the_pictures_are_shares_that_blend_into_the_forecast(sample):
    model = random_model()
    shown = {name: x.numpy() for name, x in model.explain(INPUTS, 2, Noise(SEEDS)).items()}
    assert set(shown) == {"prediction", *model.pictures}
    assert min(value.min() for value in shown.values()) >= 0
    assert sample.max() <= 1
    assert_close(shown["masks"].sum(-1), np.ones((2, 2, 16, 24)))
    assert_close(shown["kernels"].sum((2, 3)), np.ones((2, 2, 2)))
    candidates = shown["candidates"].reshape(2, 2, 16, 24, 4, 2)
    assert_close((candidates * shown["masks"][..., None]).sum(-2), sample)
    assert_close(candidates[:, 0, :, :, 0], INPUTS["frames"][:, -1])


def test_missing_short_or_misshapen_actions_are_refused():
    with pytest.raises(UserError, match="needs actions and states"):
        forecast({"frames": INPUTS["frames"]})
    with pytest.raises(UserError, match="need 5 actions, but there are 4"):
        forecast(horizon=4)
    with pytest.raises(UserError, match="action_size is 5"):
        SV2P(**SIZES, action_size=5).build_for(DATA)


def test_stages_out_of_order_are_refused():
    with pytest.raises(UserError, match="None may be less"):
        SV2P(stages=(0.5, 0.25, 0.6))


def test_the_full_size_model_has_the_weights_of_the_published_layers():
    model = Recipe("sv2p/bair_actions").build()[0].model
    shapes = {"frames": (None, 64, 64, 3), "actions": (None, 4), "states": (None, 3)}
    fields = {name: dataclasses.replace(FIELDS[name], shape=shapes[name]) for name in FIELDS}
    model.build_for(Description(fields, context=2, horizon=10))
    lstms = [(32, 32), (32, 32), (32, 64), (64, 64), (64, 128), (128, 64), (96, 32)]
    strided = 25 * 3 * 32 + 9 * (32**2 + 64**2 + 128**2 + 96**2 + 64**2)
    dense = (64 + 4 + 3 + 1) * 64 + 64 * (3 + 11) + 8 * 8 * 128 * 25 * 9 + 7 * 3
    posterior = 9 * (12 * 3 * 32 + 32 * 64 + 64 * 64 + 64 * 2)
    expected = sum(25 * (i + n) * 4 * n for i, n in lstms) + strided + dense + posterior
    assert sum(np.prod(w.shape) for w in model.weights if w.name == "kernel") == expected
