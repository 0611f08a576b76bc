import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import ops

from tests.layers.reference import assert_close, normal
from vp_keras import UserError
from vp_keras.backend import Noise
from vp_keras.layers import crop_boxes, forced_algorithm, paste_boxes
from vp_keras.models import TrainingStep
from vp_keras.recipes import Recipe
from vpk_cvp.blocks import doubled
from vpk_cvp.dynamics import Dynamics, neighbours
from vpk_cvp.encoders import pooled, unit_cells
from vpk_cvp.model import CVP
from vpk_cvp.scenes import fusion_weights

SMALL = {"encoder": "small", "half_size": 0.125, "appearance": 3, "filters": (4, 4, 4)}
SMALL |= {"blocks": 1, "latent_size": 2}
RANDOM = np.random.default_rng(0)
FRAMES = RANDOM.random((2, 3, 14, 18, 3), "float32")
CENTRES = RANDOM.uniform(0.2, 0.8, (2, 3, 6, 2)).astype("float32")
THREE = CENTRES[:, :, :3]
NOISE = Noise(np.array([1, 2]))
LATENTS = "trajectory", "no_z", "fixed_prior", "learned_prior"


def small(**options):
    keras.utils.set_random_seed(0)
    model = CVP(**SMALL | options)
    model.build(FRAMES.shape, THREE.shape)
    return model


def batch(centres=THREE, frames=FRAMES):
    return {"frames": ops.convert_to_tensor(frames), "centres": ops.convert_to_tensor(centres)}


def forecast(model, centres=THREE, noise=NOISE):
    outputs = model.infer(batch(centres[:, :1], FRAMES[:, :1]), 2, noise)
    return {name: np.asarray(value) for name, value in outputs.items()}


def losses(model, centres=THREE, frames=FRAMES):
    return model.loss_terms(batch(centres, frames), TrainingStep(0, 10, 1, NOISE))


def zeroed(layer):
    for weight in layer.weights:
        weight.assign(ops.zeros_like(weight))


@pytest.fixture(scope="module")
def model():
    return small()


@pytest.mark.parametrize("fusion", ["early", "mid", "late", "pixel"])
def test_the_order_of_entities_and_padding_change_nothing(fusion):
    model, order = small(fusion=fusion), [2, 0, 1]
    expected = forecast(model)
    mixed = np.insert(THREE[:, :, order], 1, np.nan, axis=2)
    found = forecast(model, mixed)
    assert found["prediction"].shape == FRAMES[:, 1:].shape
    np.testing.assert_allclose(found["prediction"], expected["prediction"], atol=1e-5)
    moved = np.insert(expected["centres"][:, :, order], 1, np.nan, axis=2)
    np.testing.assert_allclose(found["centres"], moved, atol=1e-5)
    # In training too, where batch norm could count the padding.
    padded = losses(model, mixed)
    for name, term in losses(model).items():
        np.testing.assert_allclose(padded[name], term, rtol=1e-4)


def test_weights_built_for_three_entities_run_on_six(model):
    six = forecast(model, CENTRES)
    assert six["centres"].shape == (2, 2, 6, 2)
    assert np.abs(six["prediction"] - forecast(model)["prediction"]).max() > 1e-5


@pytest.mark.parametrize(
    ("options", "heard"),
    [({}, [1, 1]), ({"predictor": "no_edge"}, [0, 0]), ({"edges": [(1, 2)]}, [0, 1])],
)
def test_who_hears_that_the_last_entity_moved(options, heard):
    model, moved = small(**options), THREE.copy()
    moved[:, :, 2] += 0.1
    change = forecast(model, moved)["centres"] != forecast(model)["centres"]
    assert change.any((0, 1, 3))[:2].tolist() == heard


@pytest.mark.parametrize("options", [{"predictor": "no_factor"}, {"edges": [(0, 1)]}])
def test_a_fixed_number_of_entities_is_insisted_on(options):
    with pytest.raises(UserError, match="needs its 3 entities, not 6"):
        forecast(small(**options), CENTRES)


def test_the_predictor_is_the_papers_sum_over_edges():
    layer, state, z = Dynamics(2, 2, 2, True, 2 * 2, False), normal(1, 4, 6), normal(1, 3)
    layer.build(state.shape, z.shape)
    for bias in layer.biases:
        bias.assign(normal(*bias.shape))
    dense = iter(
        [(np.asarray(k), np.asarray(b)) for k, b in zip(layer.kernels, layer.biases, strict=True)]
    )
    linked = [[0, 1], [0, 1, 2], [1, 2]]  # Entity 3 is padding.

    def graph_layer(v):
        (w, b), (w2, b2) = next(dense), next(dense)
        edges = [[np.r_[v[i], v[j]].clip(0) @ w + b for j in js] for i, js in enumerate(linked)]
        return np.array([np.mean(each, 0).clip(0) @ w2 + b2 for each in edges])

    v = np.c_[state[0, :3], np.repeat(z, 3, 0)]
    v = v + graph_layer(graph_layer(v))
    v = v[:, :6] + graph_layer(graph_layer(v))
    cells = v[:, :4].reshape(3, 2, 2)
    cells = cells / np.linalg.norm(cells, axis=-1, keepdims=True)
    links = neighbours(ops.convert_to_tensor([[1.0, 1, 1, 0]]), [(0, 1), (2, 1), (2, 3)])
    assert_close(layer(state, z, links)[0, :3], np.c_[cells.reshape(3, 4), v[:, 4:]])


@pytest.mark.parametrize("predictor", ["graph", "no_edge", "no_factor"])
def test_with_zero_weights_states_stay_as_they_are(predictor):
    """So the skip path keeps negative values, and each cell of an appearance has norm 1."""
    model = small(predictor=predictor)
    zeroed(model.dynamics)
    start = model.start(batch())
    appearance, centres = model.roll_out(start, 2, *model.latent.prior(NOISE))
    assert np.min(start.appearance) < 0
    assert_close(appearance[:, 1:], start.appearance)
    assert_close(centres[:, 1], THREE[:, -1])
    np.testing.assert_allclose(np.linalg.norm(np.reshape(appearance, (-1, 3)), axis=1), 1, 1e-5)


@pytest.fixture(scope="module")
def full_size():
    model = Recipe("cvp/shapestacks_learned_prior").build()[0].model
    model.build((None, 1, 40, 36, 1), (None, 1, 3, 2))
    return model


def test_the_full_size_predictor_has_the_codes_parameters(full_size):
    assert full_size.dynamics.count_params() == 458_152


def test_the_learned_prior_reads_its_own_last_frame(full_size, monkeypatch):
    summary, seen = full_size.latent.summary, []

    def read(frames, *others):
        seen.append(np.asarray(frames)[:, 0])
        return ops.ones((1, 1, summary.width))

    monkeypatch.setattr(summary, "read", read)
    frames = RANDOM.random((1, 1, 40, 36, 1), "float32")
    with forced_algorithm("direct"):
        outputs = full_size.infer(batch(THREE[:1, :1], frames), 2, Noise(np.array([1])))
    assert_close(
        np.stack(seen, 1), np.stack([frames[:, 0], outputs["prediction"][:, 0]], 1).clip(0, 1)
    )


def test_missing_resnet_weights_are_an_error(full_size, tmp_path, monkeypatch):
    monkeypatch.setattr(full_size, "weights_folder", tmp_path)
    with pytest.raises(UserError, match=r"Set model\.weights"):
        full_size.load_pretrained()


def test_pooling_doubling_and_unit_cells():
    x = normal(1, 7, 7, 2)
    assert_close(pooled(x)[0, 1, 0], x[0, 3:, :4].mean((0, 1)))
    assert_close(doubled(x, (13, 14)), x.repeat(2, 1).repeat(2, 2)[:, :13])
    assert_close(unit_cells(np.array([[3.0, 4, 0, -2]]), 2), [[0.6, 0.8, 0, -1]])


@pytest.mark.parametrize(
    ("mask", "power", "share"),
    [(0.5, 1, 0.83333), (0.2, 10, 0.99902), (0.1, 1, 0.5), (0.1, 10, 0.5), (0.0, 10, 0.0)],
)
def test_fusion_weights(mask, power, share):
    entity, background = fusion_weights(ops.full((1, 1, 1), mask, "float32"), power)
    assert np.ravel(entity) == pytest.approx(share, abs=1e-5)
    assert np.ravel(background) == pytest.approx(1 - share, abs=1e-5)


@pytest.mark.parametrize("options", [{"fusion": "pixel"}, {"predictor": "no_factor"}])
def test_outside_the_square_boxes_is_the_background(options):
    model = small(half_size=2 / 14, **options)
    zeroed(model.dynamics)
    centres = np.full((2, 1, 3, 2), np.nan, "float32")
    centres[:, :, 1] = 12 / 18, 4 / 14
    pictures = model.explain(batch(centres, FRAMES[:, :1]), 1, NOISE)
    inside = np.zeros((14, 18), bool)
    inside[2:6, 10:14] = True
    differs = np.abs(pictures["prediction"] - pictures["background"]).max((0, 1, 4)) > 1e-6
    np.testing.assert_array_equal(differs, inside)
    np.testing.assert_array_equal(
        np.max(pictures["masks"], (0, 1)) > 1e-4, inside[..., None] * [0, 1, 0]
    )
    assert_close(pictures["boxes"][0, 1, 1], [10 / 18, 2 / 14, 14 / 18, 6 / 14, 1])
    assert not np.any(pictures["boxes"][..., 0, 4])


def test_a_patch_lands_on_its_box():
    patch, centre = normal(8, 8, 1), tf.constant([0.5, 0.25])
    with tf.GradientTape() as tape:
        tape.watch(centre)
        canvas = paste_boxes(patch, centre, 0.125, (32, 32))
        total = ops.sum(canvas * normal(32, 32, 1))
    assert_close(canvas, np.pad(patch, [(4, 20), (12, 12), (0, 0)]))
    assert_close(crop_boxes(canvas, centre, 0.125, (8, 8)), patch)
    assert np.all(tape.gradient(total, centre))


def test_u_is_the_first_cell_state_of_an_lstm_that_is_fed_zeros(model):
    u = np.array([[1, -2], [1, -2], [0.5, 0]], "float32")
    _, recurrent, bias = model.latent.cell.get_weights()
    memory, draw = model.latent.from_u(ops.convert_to_tensor(u))
    hidden, cell = 0 * u, u
    for t in range(3):
        z, memory = draw(t, memory, None)
        gates = hidden @ recurrent + bias
        write, keep, _, read = np.split(1 / (1 + np.exp(-gates)), 4, axis=1)
        cell = keep * cell + write * np.tanh(gates[:, 4:6])
        hidden = read * np.tanh(cell)
        assert_close(z, hidden)
    assert (hidden[0] == hidden[1]).all()
    assert (hidden[0] != hidden[2]).all()


@pytest.mark.parametrize("latent", LATENTS)
def test_only_hindsight_sees_the_future(latent):
    model, other = small(latent=latent, norm="none"), THREE.copy()
    other[:, -1] += 0.1
    first = forecast(model)
    losses(model, other, 1 - FRAMES)
    np.testing.assert_equal(forecast(model), first)
    assert (forecast(model, noise=Noise(np.array([5, 6])))["centres"] != first["centres"]).any()
    one, two = (model.infer_in_hindsight(batch(each), 1)["centres"] for each in (THREE, other))
    # One latent for the whole future lets the last frame move the first step too.
    assert np.any(one != two, (0, 2, 3)).tolist() == [latent in LATENTS[:2], True]
    assert "saw" in model.hindsight


def test_the_losses_of_a_known_error():
    model = small(norm="none")
    for layer in (model.dynamics, model.latent.head, model.scene.head):
        zeroed(layer)
    model.latent.head.bias.assign([1, 1, 0, 0])
    centres = THREE[:, :1] + np.array([[0, 0], [0.1, 0], [0.1, 0]], "float32")[:, None]
    centres[0, 1, 0] = np.nan  # A missing entity is left out.
    terms = losses(model, centres)
    assert_close(terms["location"], [0.5, 0.5])
    assert_close(terms["kl"], [0.01 * 0.5] * 2)
    assert_close(terms["reconstruction"], np.abs(FRAMES - 0.5).mean((1, 2, 3, 4)))
    assert_close(terms["prediction"], np.abs(FRAMES[:, 1:] - 0.5).mean((1, 2, 3, 4)))


def test_a_decoded_step_is_one_of_the_future_ones():
    model = small(decoded_steps=1, norm="none")
    zeroed(model.scene.head)
    errors = np.abs(FRAMES[:, 1:] - 0.5).mean((2, 3, 4))
    found = np.asarray(losses(model)["prediction"])[:, None]
    assert np.isclose(errors, found, rtol=1e-5).sum(1).tolist() == [1, 1]


def test_the_location_loss_does_not_reach_the_encoder(model):
    with tf.GradientTape(persistent=True) as tape:
        terms = losses(model)

    def reaches(term, layers):
        weights = [weight.value for layer in layers for weight in layer.trainable_weights]
        return [
            np.any(g)
            for g in tape.gradient(terms[term], weights, None, tf.UnconnectedGradients.ZERO)
        ]

    encoder = model.scene.encoder.of_pictures
    assert not any(reaches("location", encoder))
    assert all(reaches("reconstruction", encoder))
    assert all(reaches("location", [model.dynamics, model.latent.head]))


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model.encoder=resnet", "needs 6 widths"),
        ("model.fusion=early", "needs over 2 widths"),
        ("model.weights=folder", "encoder: resnet"),
    ],
)
def test_options_that_do_not_go_together(override, message):
    with pytest.raises(UserError, match=message):
        Recipe("cvp/tiny", [override]).build()
