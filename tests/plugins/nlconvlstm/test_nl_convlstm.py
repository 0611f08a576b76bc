import numpy as np
import pytest
import tensorflow as tf

import vp_keras
from tests.layers.reference import assert_close, normal, randomise
from tests.models.tiny import training_step
from tests.plugins.nlconvlstm import nl_equations as equations
from vp_keras.errors import UserError
from vp_keras.recipes import Recipe
from vpk_nlconvlstm.cell import NLConvLSTMCell
from vpk_nlconvlstm.model import NLConvLSTM

CLIPS = 0.5 + 0.1 * normal(2, 7, 9, 11, 1)
WARPS = {"two_stage": {"beta": 2.0, "p": 4, "k": 2}, "exact": {"beta": 2.0}, "none": {}}


def untrained(channels=1, **options):
    sizes = {"filters": 4, "block_size": 4, "blocks": 2, "beta": 2.0}
    model = NLConvLSTM(**sizes | {"encoder_layers": 2, "decoder_layers": 2} | options)
    model.build((None, None, None, None, channels))
    return model


def middle(model, clips):
    clips = tf.constant(clips)
    return model.restore(clips[:, model.reach], model.encode_clips(clips)).numpy()


@pytest.fixture(scope="module")
def model():
    return randomise(untrained())


def test_the_cell_follows_the_equations():
    cell, inputs = NLConvLSTMCell(3, block_size=4, blocks=2, beta=2.0), list(normal(3, 2, 9, 11, 2))
    cell.build(inputs[0].shape)
    randomise(cell)
    state = None
    for x in inputs:
        output, state, _ = cell(x, state)
    assert_close(output, equations.last_hidden(cell, inputs, **WARPS["two_stage"]), 1e-4)


@pytest.mark.parametrize(
    ("warp", "reach"), [("two_stage", 3), ("exact", 1), ("none", 2), ("two_stage", 0)]
)
def test_it_follows_the_equations(warp, reach):
    model = randomise(untrained(3, warp=warp, reach=reach))
    clips = 0.5 + 0.1 * normal(2, 2 * reach + 1, 9, 11, 3)
    expected = equations.restore(model, clips, **WARPS[warp])
    assert_close(middle(model, clips) - clips[:, reach], expected - clips[:, reach], 1e-4)


def test_untrained_it_returns_the_frames_exactly():
    np.testing.assert_array_equal(untrained(reach=1)(CLIPS[:, :2]), CLIPS[:, :2])


def test_every_frame_in_reach_changes_the_output(model):
    clips = CLIPS[:1].repeat(8, axis=0)
    clips[np.arange(1, 8), np.arange(7)] = CLIPS[1]
    same, *changed = middle(model, clips)
    assert np.abs(np.subtract(changed, same)).max((1, 2, 3)).min() > 1e-5


@pytest.mark.parametrize("reach", [0, 2])
def test_the_margin_is_how_far_convolutions_carry(reach):
    model = randomise(untrained(filters=8, warp="none", reach=reach))
    clips = tf.constant(0.5 + 0.1 * normal(1, 2 * reach + 1, 3, 12, 1))
    with tf.GradientTape() as tape:
        tape.watch(clips)
        edge = model.restore(clips[:, reach], model.encode_clips(clips))[:, :, 0]
    assert np.flatnonzero(np.any(tape.gradient(edge, clips), (0, 1, 2, 4)))[-1] == model.margin


def test_the_loss_is_the_middle_frames_error_and_reaches_every_weight():
    model, clean = randomise(untrained(reach=1)), CLIPS[::-1]
    with tf.GradientTape() as tape:
        batch = {"frames": tf.constant(CLIPS), "clean": tf.constant(clean)}
        loss = model.loss_terms(batch, training_step())["mse"]
    restored = equations.restore(model, CLIPS[:, 2:5], **WARPS["two_stage"])
    assert_close(loss, np.square(restored - clean[:, 3]).mean((1, 2, 3)))
    assert all(map(np.any, tape.gradient(loss, [weight.value for weight in model.weights])))


def test_pictures_point_to_where_moving_content_was():
    centre_only = np.pad(normal(1, 1, 3, 16), [(1, 1), (1, 1), (0, 0), (0, 0)])
    model = untrained(3, filters=16, reach=2, encoder_layers=1, blocks=1, beta=1e-4)
    model.encoder[0].kernel.assign(centre_only)  # So that the frame's edge changes no feature.
    model.encoder[0].bias.assign(np.full(16, 3.0))
    still = 0.5 + 0.1 * normal(12, 36, 3)
    clip = np.stack([np.roll(still, 4 * t, axis=1) for t in range(-3, 4)])[None]
    outputs = model.explain({"frames": tf.constant(clip)}, 0, None)
    outputs = {name: value.numpy()[0] for name, value in outputs.items()}
    assert outputs.keys() == {"prediction", *model.pictures}
    for t in range(1, 6):
        moved = 4 * (t - 3)
        assert_close(outputs["aligned"][t], still, 1e-3)
        np.testing.assert_allclose(outputs["shift"][t, :, 8:28] - (moved, 0), 0, atol=1e-2)
        probes = [(y, (x + moved) % 36) for y in (2, 6, 10) for x in (6, 18, 30)]
        assert set(map(tuple, np.argwhere(outputs["sources"][t, ..., 0] > 0.5))) == set(probes)
    assert not outputs["sources"][[0, 6]].any()
    frames, right, down = (outputs["arrows"][:, 3:6] - outputs["arrows"][:, :3]).T
    assert sorted(outputs["arrows"][:, 3]) == sorted([1, 2, 4, 5] * 9)
    np.testing.assert_allclose([np.round(36 * right) % 36, down], [4 * frames % 36, 0 * down])


@pytest.mark.parametrize("family", ["small", "mfqe"])
def test_the_ablations_differ_in_what_they_name(family):
    full = Recipe(f"nl_convlstm/{family}").build()[1]
    for name, change in {"no_warp": {"warp": "none"}, "one_frame": {"reach": 0}}.items():
        parts, resolved = Recipe(f"nl_convlstm/{family}_{name}").build()
        assert resolved == full | {"model": full["model"] | change}
        assert not parts.model.pictures


def test_clips_shorter_than_its_reach_are_refused():
    with pytest.raises(UserError, match=r"needs clips of 5 frames, but data\.context is 3"):
        vp_keras.check("nl_convlstm/tiny", "model.reach=2")


def test_a_forecaster_stacks_the_cell_and_its_loss_reaches_both_layers():
    model = Recipe("nl_convlstm/forecast", ["model.cell.filters=3"]).build()[0].model
    clips = normal(2, 4, 32, 32, 1)
    model.build(clips.shape)
    randomise(model)

    @tf.function(autograph=False)
    def loss_and_gradients(clips):
        with tf.GradientTape() as tape:
            loss = model.loss_terms({"frames": clips}, training_step())["mse"]
        return loss, tape.gradient(loss, [weight.value for weight in model.weights])

    loss, gradients = loss_and_gradients(clips)
    assert all(np.isfinite(each).all() and np.any(each) for each in gradients)
    patches, errors = list(np.swapaxes(model.patch(clips), 0, 1)), []
    read, options = patches[:2], {"beta": 1.0, "p": 4, "k": 2}
    for t in range(1, 4):
        lower = [equations.last_hidden(model.cells[0], read[: n + 1], **options) for n in range(t)]
        upper = equations.last_hidden(model.cells[1], lower, **options)
        estimate = upper @ model.head.kernel.numpy()[0, 0]
        read += [estimate] * (t > 1)
        errors.append(np.square(estimate - patches[t]).mean((1, 2, 3)))
    assert_close(loss, np.mean(errors, axis=0), 1e-4)
