import functools

import numpy as np
import pytest
import tensorflow as tf

from tests.layers.reference import assert_close, normal, randomise
from tests.models.tiny import training_step
from tests.plugins.savp import sv2p_svg_equations as equations
from vp_keras.backend import Noise
from vp_keras.description import Description
from vp_keras.errors import UserError
from vp_keras.layers import BatchNorm
from vp_keras.models import InUnits
from vp_keras.recipes import Recipe
from vpk_savp.svg import SVG

FRAMES = np.random.default_rng(0).random((2, 5, 8, 16, 2), "float32")
SEEDS = np.arange(2, dtype="int32")
SIZES = {"filters": (3, 2, 4), "features": 5, "latent_size": 2, "units": 4, "kl_weight": 0.5}
VARIANTS = pytest.mark.parametrize("variant", [("dcgan", "learned"), ("vgg", "fixed")], ids=str)


@functools.cache
def built(coder, prior):
    model = SVG(prior, coder, **SIZES)
    model.build(FRAMES.shape)
    randomise(model, 0.5)
    for weight in model.weights:
        if weight.name == "moving_variance":
            weight.assign(1 + np.square(weight.numpy()))
    return model, model.get_weights()


def random_model(coder="dcgan", prior="learned"):
    model, weights = built(coder, prior)
    model.set_weights(weights)
    return model


def epsilons(steps):
    return [Noise(SEEDS).fold("latent").fold(t).normal(1, 1, 2).numpy() for t in range(steps)]


def forecast(model, frames, horizon=2, seeds=SEEDS):
    return model.infer({"frames": frames}, horizon, Noise(seeds))["prediction"].numpy()


@VARIANTS
def test_a_forecast_follows_the_equations(variant):
    model = random_model(*variant)
    expected = equations.svg_forecast(model, FRAMES[:, :3], epsilons(4))
    assert_close(forecast(model, FRAMES[:, :3]), expected, 1e-4)


@VARIANTS
def test_the_loss_follows_the_equations_and_leaves_out_invalid_pixels(variant):
    model, valid = random_model(*variant), normal(*FRAMES.shape) > 0
    estimates, kl = equations.svg_training(model, FRAMES, 2, epsilons(4))
    errors = np.ma.array(np.square(estimates - FRAMES[:, 1:]), mask=~valid[:, 1:])
    terms = model.loss_terms({"frames": FRAMES, "valid": valid}, training_step())
    assert_close(terms["mse"], 4 * errors.reshape(2, -1).mean(1))
    assert_close(terms["kl"], 0.5 * kl, 1e-4)


def test_a_ramp_holds_the_divergence_back(monkeypatch):
    model, batch = random_model(), {"frames": FRAMES[:, :3]}
    full = model.loss_terms(batch, training_step())["kl"]
    monkeypatch.setattr(model, "kl_ramp", (0.2, 0.6))
    assert_close(model.loss_terms(batch, training_step(30))["kl"], full / 4)
    with pytest.raises(UserError, match="must not end before"):
        SVG(kl_ramp=(0.6, 0.2))


def test_one_frame_of_context_is_enough():
    model = random_model()
    expected = equations.svg_forecast(model, FRAMES[:, :1], epsilons(2))
    assert_close(forecast(model, FRAMES[:, :1]), expected, 1e-4)


def test_a_seed_fixes_a_sample_whatever_the_horizon_and_another_changes_it():
    model, context = random_model(), FRAMES[:, :2]
    sample = forecast(model, context)
    assert_close(forecast(model, context, horizon=1), sample[:, :1])
    assert np.abs(forecast(model, context, seeds=SEEDS + 2) - sample).max((1, 2, 3, 4)).min() > 1e-3


def test_an_ensemble_equals_a_forecast_for_each_seed():
    model, context, seeds = random_model(), FRAMES[:, :2], np.arange(6, dtype="int32")
    together = model.ensemble({"frames": context}, 2, Noise(seeds), 3)["prediction"]
    assert_close(together, forecast(model, context.repeat(3, axis=0), seeds=seeds))


def test_the_divergence_trains_the_prior_and_the_posterior_and_vanishes_when_they_agree():
    model, still = random_model(), FRAMES[:, :1].repeat(3, axis=1)
    prior, posterior = model.recurrences["prior"], model.recurrences["posterior"]
    with tf.GradientTape() as tape:
        kl = model.loss_terms({"frames": still}, training_step())["kl"]
    for gradient in tape.gradient(kl, [each.embed.kernel.value for each in (prior, posterior)]):
        assert np.abs(gradient).max() > 1e-4
    prior.set_weights(posterior.get_weights())
    assert np.abs(model.loss_terms({"frames": still}, training_step())["kl"]).max() < 1e-6


def test_after_one_update_the_moving_statistics_reproduce_the_training_pass():
    model = random_model()
    trained = model.reconstruct(FRAMES[:, :2], training_step(context=1))[0]
    # With the posterior of training, but the statistics of inference.
    (code, skips), (next_code, _) = (
        equations.svg_encode(model.encoder, FRAMES[:, t]) for t in (0, 1)
    )
    predicted, _ = equations.svg_step(model, code, next_code, epsilons(1)[0], {})
    assert_close(trained[:, 0], equations.svg_decode(model.decoder, predicted, skips), 1e-4)


def test_later_batches_move_the_statistics_by_their_share():
    layer, x = BatchNorm(), 3 + 2 * normal(4, 2, 2, 3)
    layer.build(x.shape)
    layer.apply(x, share=0.1)
    assert_close(layer.moving_mean, 0.1 * x.mean((0, 1, 2)))
    assert_close(layer.moving_variance, 0.9 + 0.1 * x.var((0, 1, 2)))


def test_frames_of_any_size_are_padded():
    model = random_model()
    units = InUnits(model, Description.of_frames((7, 11, 2), context=2, horizon=2))
    context = FRAMES[:, :2, :7, :11]
    expected = forecast(model, np.pad(context, [(0, 0), (0, 0), (0, 1), (0, 5), (0, 0)]))
    assert_close(units.infer({"frames": context}, 2, SEEDS)["prediction"], expected[:, :, :7, :11])


def test_vgg_with_a_learned_prior_has_the_published_22_8_million_parameters():
    model = Recipe("svg_lp/kth", ["model.prior=learned"]).build()[0].model
    model.build((None, 10, 64, 64, 1))
    assert round(sum(np.prod(w.shape) for w in model.trainable_weights) / 1e6, 1) == 22.8
