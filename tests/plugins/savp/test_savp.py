import dataclasses

import numpy as np
import pytest
import tensorflow as tf

from tests.layers.reference import assert_close, randomise
from tests.plugins.savp import savp_equations as equations
from tests.plugins.savp.savp_equations import Plain
from vp_keras import UserError
from vp_keras.backend import Noise
from vp_keras.description import Description, Field
from vp_keras.models import InUnits, TrainingStep
from vp_keras.recipes import Recipe
from vpk_savp.model import SAVP
from vpk_savp.ramps import ramp
from vpk_savp.sampling import InverseSigmoid

SMALL = {
    "latent_size": 2,
    "down_filters": (3, 4),
    "up_filters": (3, 2),
    "head_filters": 2,
    "kernel_size": 3,
    "encoder_filters": (3, 4),
    "discriminator_filters": 1,
    "judged_frames": 4,
}
SHALLOW = {"down_filters": (3,), "up_filters": (2,)}
ROBOT = {"action_size": 3, "state_size": 2}
FIELDS = {
    "frames": Field((None, 8, 16, 2), "observed"),
    "actions": Field((None, 3), "known"),
    "states": Field((None, 2), "observed"),
}
DATA = Description(FIELDS, context=2, horizon=4)
BATCH = DATA.random_batch(2, seed=0)
NOISE = Noise(np.array([1, 2]))


def small(**options):
    model = SAVP(**SMALL | options)
    model.build_for(DATA)
    return randomise(model)


def tensors(batch):
    return {name: tf.constant(value) for name, value in batch.items()}


def forecast(model, batch=BATCH, horizon=1, noise=NOISE):
    return model.infer(tensors(DATA.inputs(batch)), horizon, noise)["prediction"].numpy()


def at(number, group="generator"):
    return TrainingStep(tf.constant(number), 300_000, 2, NOISE, group)


def prior_latents(plain, steps):
    draws = np.stack([NOISE.fold("prior").fold(t).normal(2) for t in range(steps)], 1)
    if plain.model.encoder:
        actions = BATCH["actions"] if "actions" in plain.model.needs else None
        mean, log_variance = plain.encode(BATCH["frames"][:, :2], actions)
        draws[:, :1] = mean + np.exp(log_variance / 2) * draws[:, :1]
    return draws


@pytest.fixture(scope="module")
def robot():
    return small(**ROBOT, **SHALLOW, sampling=InverseSigmoid(steps=150_000))


@pytest.mark.parametrize(
    "options",
    [
        {"variant": "vae", "initial_log_variance": -2.0, **ROBOT},
        {"variant": "gan", "warp": "dna", "norm": "layer", "plain_levels": 1},
        {"variant": "deterministic", "warp": "flow", "kernel_size": 5, **SHALLOW},
    ],
    ids=["cdna", "dna", "flow"],
)
def test_the_forecast_and_its_pictures_follow_the_equations(options):
    model = small(**options)
    plain, inputs = Plain(model), DATA.inputs(BATCH)
    latents = prior_latents(plain, 3) if model.stochastic else None
    expected = plain.roll_out(inputs, latents, np.array([[True, True, False]] * 2))
    found = {k: v.numpy() for k, v in model.explain(tensors(inputs), 2, NOISE).items()}
    assert set(found) == {"prediction", *model.pictures}
    assert_close(found["prediction"], expected["frames"][:, 1:], 1e-4)
    for name in ("masks", "candidates"):
        assert_close(found[name], expected[name][:, 1:], 1e-4)
    assert found["masks"].min() >= 0 and found["prediction"].min() >= 0
    assert found["prediction"].max() <= 1
    np.testing.assert_allclose(found["masks"].sum(-1), 1, atol=1e-6)

    motion = expected["motion"][:, 1:]
    if options.get("warp") == "flow":
        assert_close(found["flows"], motion.reshape(2, 2, 8, 16, 8), 1e-4)
    elif options.get("warp") == "dna":  # Away from the border, a ramp moves by the mean offset.
        ramp = np.broadcast_to(np.indices((8, 16))[::-1].transpose(1, 2, 0), (2, 8, 16, 2))
        moved = np.stack(equations.kernel_warps(ramp, motion[:, 0]), -1) - ramp[..., None]
        inside = np.s_[:, 2:-2, 2:-2]
        assert_close(found["flows"][:, 0][inside], moved.reshape(2, 8, 16, 8)[inside], 1e-3)
    else:
        assert found["kernels"].shape == (2, 2, 5, 5, 4) and found["kernels"].min() >= 0
        np.testing.assert_allclose(found["kernels"].sum((2, 3)), 1, atol=1e-6)


def test_the_latent_and_the_action_get_past_instance_norm_but_the_future_does_not(robot):
    first = forecast(robot)
    assert np.abs(forecast(robot, noise=Noise(np.array([7, 8]))) - first).max() > 1e-3
    pushed = BATCH["actions"] + (np.arange(6) == 1)[:, None].astype("float32")
    assert np.abs(forecast(robot, BATCH | {"actions": pushed}) - first).max() > 1e-3

    other = DATA.random_batch(2, seed=1)
    changed = {name: np.concatenate([BATCH[name][:, :2], other[name][:, 2:]], 1) for name in BATCH}
    np.testing.assert_array_equal(forecast(robot, changed), first)
    assert_close(forecast(robot, horizon=2)[:, :1], first)


def test_an_ensemble_encodes_each_clip_once_and_equals_its_seeds(robot, monkeypatch):
    seeds, encode, clips = np.array([[1, 9], [2, 3]]), robot.encoder.encode, []
    expected = np.stack([forecast(robot, noise=Noise(column)) for column in seeds.T], 1)
    monkeypatch.setattr(robot.encoder, "encode", lambda *x: clips.append(len(x[0])) or encode(*x))
    found = robot.ensemble(tensors(DATA.inputs(BATCH)), 1, Noise(seeds.ravel()), 2)["prediction"]
    assert_close(found, expected.reshape(found.shape))
    assert clips == [2]


def test_one_context_frame_is_enough(robot):
    inputs = dataclasses.replace(DATA, context=1).inputs(BATCH)
    latents = NOISE.fold("prior").fold(0).normal(2).numpy()[:, None]
    expected = Plain(robot).roll_out(inputs, latents, np.ones((2, 1), bool))["frames"]
    assert_close(robot.infer(tensors(inputs), 1, NOISE)["prediction"], expected, 1e-4)


def test_every_loss_term_follows_the_equations_and_leaves_out_what_has_no_data(robot):
    plain, step, frames = Plain(robot), at(75_000), BATCH["frames"]
    use_truth = robot.sampling.use_truth(step, 5).numpy()
    assert 0 < use_truth[:, 2:].mean() < 1
    mean, log_variance = plain.encode(frames, BATCH["actions"])
    draws = NOISE.fold("posterior").normal(5, 2).numpy()
    latents = {
        "posterior": mean + np.exp(log_variance / 2) * draws,
        "prior": prior_latents(plain, 5),
    }
    rolled = {name: plain.roll_out(BATCH, z, use_truth) for name, z in latents.items()}
    valid = (DATA.random_batch(2, seed=2)["frames"] > 0.2).astype("float32")
    truth, seen, axes = frames[:, 1:], valid[:, 1:], (1, 2, 3, 4)

    errors = np.abs(rolled["posterior"]["frames"] - truth) * seen
    divergence = (mean**2 + np.exp(log_variance) - 1 - log_variance).sum(-1) / 2
    state_errors = rolled["posterior"]["states"] - BATCH["states"][:, 1:]
    expected = {
        "mae": 100 * errors.sum(axes) / seen.sum(axes),
        "kl": 0.5 * divergence.mean(1),
        "states": 1e-3 * np.square(state_errors).mean((1, 2)),
    }
    starts = []
    for name, discriminator in robot.discriminators.items():
        starts.append((2 * NOISE.fold(f"{name} offset").uniform(1).numpy()).astype(int))
        chosen = np.arange(2)[:, None], starts[-1] + np.arange(4)
        real, wanted = equations.judge(discriminator, (truth * seen)[chosen])
        fake, features = equations.judge(discriminator, (rolled[name]["frames"] * seen)[chosen])
        expected[f"judging_{name}"] = 0.1 * ((real - 1) ** 2 + fake**2)
        expected[f"fooling_{name}"] = 0.1 * (fake - 1) ** 2
        if name == "posterior":
            gaps = (
                equations.unit(a) - equations.unit(b) for a, b in zip(features, wanted, strict=True)
            )
            expected["features"] = 10 * sum((gap**2).sum(-1).mean((1, 2, 3)) / 2 for gap in gaps)
    assert set(np.ravel(starts)) == {0, 1}

    batch, before = tensors(BATCH | {"valid": valid}), robot.get_weights()
    found = robot.loss_terms(batch, step)
    np.testing.assert_equal(robot.get_weights(), before)
    judging = robot.loss_terms(batch, at(75_000, "discriminator"))
    assert set(judging) == {"judging_posterior", "judging_prior"}
    assert set(found | judging) == set(expected)
    for name, term in (found | judging).items():
        np.testing.assert_allclose(term, expected[name], rtol=5e-4, err_msg=name)
    moved = (w for w, old in zip(robot.weights, before, strict=True) if (w.numpy() != old).any())
    assert {weight.name for weight in moved} == {"u"}


def test_a_gan_alone_reconstructs_from_the_prior_and_can_use_the_log_loss_and_smooth_its_flow():
    model = small(variant="gan", warp="flow", flow_weight=2.0, adversarial_form="log", **SHALLOW)
    plain, batch = Plain(model), {"frames": BATCH["frames"][:, :5]}
    rolled = plain.roll_out(batch, prior_latents(plain, 4), np.array([np.arange(4) < 2] * 2))
    score, _ = equations.judge(model.discriminators["prior"], rolled["frames"])
    changes = (np.abs(np.diff(rolled["motion"], axis=axis)).sum((4, 5)) for axis in (2, 3))
    found = model.loss_terms(tensors(batch), at(0))
    assert set(found) == {"mae", "fooling_prior", "features", "flow"} and model.encoder is None
    errors = np.abs(rolled["frames"] - batch["frames"][:, 1:])
    assert_close(found["mae"], 100 * errors.mean((1, 2, 3, 4)), 1e-4)
    assert_close(found["fooling_prior"], 0.1 * np.log1p(np.exp(-score)), 1e-4)
    assert_close(found["flow"], 2 * sum(each.mean((1, 2, 3)) for each in changes), 1e-4)


def test_a_latent_for_the_whole_clip_averages_the_encoder_and_is_drawn_once():
    model = small(variant="vae", latent_per="clip", **SHALLOW)
    plain, batch = Plain(model), {"frames": BATCH["frames"][:, :4]}
    use_truth = np.array([[True, True, False]] * 2)
    mean, log_variance = (each.mean(1, keepdims=True) for each in plain.encode(batch["frames"]))
    latent = mean + np.exp(log_variance / 2) * NOISE.fold("posterior").normal(1, 2).numpy()
    rolled = plain.roll_out(batch, latent.repeat(3, 1), use_truth)["frames"]
    errors = np.abs(rolled - batch["frames"][:, 1:]).mean((1, 2, 3, 4))
    assert_close(model.loss_terms(tensors(batch), at(0, "model"))["mae"], errors, 1e-4)
    latents = NOISE.fold("prior").normal(1, 2).numpy().repeat(3, 1)
    expected = plain.roll_out(batch, latents, use_truth)["frames"][:, 1:]
    assert_close(forecast(model, horizon=2), expected, 1e-4)


def test_an_undecided_discriminator_and_a_shifted_posterior_cost_what_they_should():
    model = small(latent_size=8, **SHALLOW)
    for discriminator in model.discriminators.values():
        discriminator.score.kernel.assign(0 * discriminator.score.kernel)
        discriminator.score.bias.assign([0.5])
    model.encoder.moments.set_weights([np.zeros((4, 16)), np.repeat([1.0, 0.0], 8)])
    batch = tensors({"frames": BATCH["frames"][:, :5]})
    np.testing.assert_allclose(model.loss_terms(batch, at(100_000))["kl"], 4, rtol=1e-6)
    judging = model.loss_terms(batch, at(0, "discriminator"))
    np.testing.assert_allclose(list(judging.values()), np.full((2, 2), 0.5 * 0.1), rtol=1e-6)


def test_the_groups_share_no_weight_and_the_discriminators_come_first(robot):
    (first, judging), (_, generating) = robot.groups().items()
    assert first == "discriminator" and len(judging) == 2 * 8 * 2
    assert all("spectral" in weight.path for weight in judging)
    assert sorted(map(id, judging + generating)) == sorted(map(id, robot.trainable_weights))


def test_the_published_schedules():
    parts, _ = Recipe("savp/bair").build()
    model, total = parts.model, parts.train.steps
    shares = [float(ramp(at(s), *model.kl_ramp)) for s in (0, 50_000, 75_000, 100_000, total)]
    assert shares == pytest.approx([0, 0, 0.5, 1, 1], abs=1e-6)
    rate = parts.train.optimizer.rate(total)
    assert [float(rate(s)) for s in (200_000, 250_000)] == pytest.approx([2e-4, 1e-4], rel=1e-5)


def test_the_published_parameter_counts():
    def count(*layers):
        return sum(np.prod(w.shape) for layer in layers for w in layer.trainable_weights)

    def built(name):
        parts, _ = Recipe(name, ["model.latent_size=8"]).build()
        return InUnits(parts.model, parts.data.describe()).model

    bair, kth = built("savp/bair"), built("savp/kth")
    assert count(bair.generator, bair.memory) == 6_683_161
    assert count(bair.encoder) == 666_832
    assert [count(each) for each in bair.discriminators.values()] == [5_144_001] * 2
    assert count(kth) == pytest.approx(17.6e6, abs=5e4)
    assert count(kth.generator, kth.memory, kth.encoder) == pytest.approx(7.3e6, abs=5e4)

    clips = tf.TensorSpec((1, 10, 64, 64, 3))
    judge = tf.function(bair.discriminators["prior"].judge, autograph=False)
    _, features = judge.get_concrete_function(clips).structured_outputs
    halved = [(9, 32, 32, 64), (8, 16, 16, 128), (4, 8, 8, 256)]
    assert [each.shape[1:] for each in features] == [(10, 64, 64, 32), *sorted(halved * 2)[::-1]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"up_filters": (3,)}, "up_filters: List 2 widths"),
        ({"down_filters": ()}, "down_filters: List 1 to 8"),
        ({"encoder_filters": ()}, "encoder_filters: List 1 to 8"),
        ({"plain_levels": 2}, "no ConvLSTM is left"),
        ({"kernel_size": 4}, "must be odd"),
        ({"kl_ramp": (0.5, 0.2)}, "must not end before"),
        ({"flow_weight": 1.0}, "needs the flow warp"),
        ({"action_size": 4}, r"action_size is 4, but the data's actions are \(3,\)"),
        ({"judged_frames": 6}, "only 5 frames after its first"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(UserError, match=message):
        small(**options)


def test_missing_actions_are_explained(robot):
    with pytest.raises(UserError, match="need 7 actions, but there are 6"):
        forecast(robot, horizon=6)
    with pytest.raises(UserError, match="needs actions and states"):
        robot(BATCH["frames"])
