import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tests.layers.reference import assert_close, normal, randomise
from tests.plugins.dive.dive_equations import Pass
from vp_keras.backend import Noise
from vp_keras.errors import OptionError
from vp_keras.layers import crop_boxes, paste_boxes
from vp_keras.models import TrainingStep
from vpk_dive.appearance import from_seen_frames
from vpk_dive.ddpae import DDPAE
from vpk_dive.dive import DIVE
from vpk_dive.latents import Means, Training, start_at
from vpk_dive.poses import Poses, boxes

CLIPS = np.random.default_rng(0).random((2, 5, 16, 16, 1), "float32")
CONTEXT = CLIPS[:, :3]
SMALL = {"filters": 2, "features": 5, "units": 4, "appearance_size": 3, "scale": 2.5}
NOISE = Noise(np.array([1, 2]))
STEP = TrainingStep(tf.constant(1), 100, 3, NOISE)


def built(kind=DIVE, **options):
    model = kind(**SMALL, **{"primed": False} | options)
    model.build(CONTEXT.shape)
    randomise(model, 0.6)
    model.poses.prime()  # Keeps the scale off its limits.
    return model


def with_mixed_labels(model):
    """Puts the threshold among the labels, so that some objects are missing."""
    head = model.label_head
    raw = head.apply(model.labeller.across_objects(model.sightings(CONTEXT, Means())))[..., 0]
    threshold = 0.5 if model.missingness == "hard" else 0
    head.bias.assign_add(np.array([threshold - np.median(raw), 0], "float32"))
    return model


def infer(model, noise=NOISE, horizon=2, **inputs):
    return model.infer({"frames": CONTEXT} | inputs, horizon, noise)


@pytest.fixture(scope="module")
def model():
    return with_mixed_labels(built(dynamic_size=0))


def trainable(*layers):
    return sum(int(np.prod(w.shape)) for layer in layers for w in layer.trainable_weights)


def test_the_papers_model_has_its_parameters():
    model = DIVE()
    model.build((None, 10, 64, 64, 1))
    parts = model.frame_encoder, model.glimpse_encoder, model.appearance, model.decoder, model
    assert [trainable(part) for part in parts] == [305_504, 76_000, 311_008, 76_016, 1_111_326]


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (DIVE, {"dynamic_size": 2}),
        (DIVE, {"dynamic_size": 0, "missingness": "soft", "primed": True}),
        (DIVE, {"dynamic_size": 0, "missingness": "none", "objects": 1}),
        (DDPAE, {}),
    ],
)
def test_inference_and_the_elbo_follow_the_equations(kind, options):
    model = built(kind, **options)
    labelled = getattr(model, "missingness", "none") != "none"
    outputs = infer(with_mixed_labels(model) if labelled else model)
    objects, seen = Pass(model).of(CONTEXT, 2)
    whole, seen = objects.sum(2).clip(max=1), seen[..., None, None]
    missing = (objects[:, :3] * (seen < 0.5 if labelled else 1)).sum(2).clip(max=1)
    assert_close(outputs["prediction"], whole[:, 3:], 1e-4)
    assert_close(outputs["redrawn"], whole[:, :3], 1e-4)
    assert_close(outputs["reconstruction"], (objects[:, :3] * seen).sum(2).clip(max=1), 1e-4)
    assert_close(outputs["imputed"], np.maximum(CONTEXT, missing), 1e-4)
    assert not labelled or 0 < np.mean(np.asarray(outputs["visibility"]) < 0.5) < 1

    terms, expected = model.loss_terms({"frames": CLIPS}, STEP), Pass(model, STEP).loss_terms(CLIPS)
    assert terms.keys() == expected.keys()
    for name, term in terms.items():
        assert_close(term, expected[name], 1e-4)


@pytest.mark.parametrize(("pose", "left"), [((2, 0, 0), 16), ((2, 1, 0), 0)])
def test_a_pose_pastes_a_glimpse_and_crops_it_back(pose, left):
    glimpse, box = normal(32, 32, 1), boxes(np.array(pose, "float32"))
    frame = paste_boxes(glimpse, *box, (64, 64))
    np.testing.assert_array_equal(frame, np.pad(glimpse, [(16, 16), (left, 32 - left), (0, 0)]))
    np.testing.assert_array_equal(crop_boxes(frame, *box, (32, 32)), glimpse)


def test_a_missing_object_is_not_read_and_is_drawn_only_in_the_complete_video(model, monkeypatch):
    labels, sightings = np.ones((2, 3, 2, 1), "float32"), normal(2, 3, 2, 4)
    labels[:, 1, 0] = 0
    monkeypatch.setattr(model, "labels", lambda *_: (labels, labels))

    def explained(change):
        monkeypatch.setattr(model, "sightings", lambda *_: sightings + change)
        return model.explain({"frames": CONTEXT}, 2, NOISE)

    outputs = explained(0)
    np.testing.assert_array_equal(explained(1 - labels)["boxes"], outputs["boxes"])
    assert np.abs(explained(1 - labels[:, :, ::-1])["boxes"] - outputs["boxes"]).max() > 1e-3
    objects = outputs["objects"][:, 1].numpy()
    assert objects[..., 0].max() > 0.1
    assert_close(outputs["reconstruction"][:, 1, ..., 0], objects[..., 1])
    assert_close(outputs["redrawn"][:, 1, ..., 0], objects.sum(-1).clip(max=1))
    np.testing.assert_array_equal(outputs["imputed"][:, ::2], CONTEXT[:, ::2])
    np.testing.assert_array_equal(outputs["seen"][:, :3, 0, 0], labels[..., 0])


def test_the_likelihood_alone_trains_hard_labels():
    model = built(dynamic_size=0, objects=1)
    with tf.GradientTape() as tape:
        likelihood = model.loss_terms({"frames": CLIPS}, STEP)["reconstruction"]
    assert np.abs(tape.gradient(likelihood, model.label_head.kernel.value)).min() > 0


def test_a_perfect_output_at_the_priors_has_the_least_nelbo(monkeypatch):
    model = built(dynamic_size=0, objects=1, missingness="none")
    for head, *prior in [
        (model.poses.start_head, (2.5, 0, 0), (0.2, 1, 1)),
        (model.poses.move_head, (0, 0, 0), 0.1),
        (model.appearance.head, (0, 0, 0), 1),
    ]:
        head.kernel.assign(0 * head.kernel)
        start_at(head, *prior)
    monkeypatch.setattr(model, "drawn", lambda *_: CLIPS[:, :, None])
    nelbo = sum(model.loss_terms({"frames": CLIPS}, STEP).values())
    np.testing.assert_allclose(nelbo, -0.28503, atol=1e-5)

    latents, head = Training(STEP), np.array([0.1, np.log(np.expm1(0.1))], "float32")
    latents.gaussian("move", np.tile(head, (2, 1, 1, 1)), 0.0, 0.1)
    np.testing.assert_allclose(latents.divergences["move"], 0.5, atol=1e-5)


POSES = Poses(4, 3.0, (2.0, 4.0), 1.0, chained=False)


@given(arrays("float32", (4, 3), elements=st.floats(-1e6, 1e6, width=32)))
def test_any_raw_pose_is_within_the_limits(raw):
    scale, shift = np.split(POSES.constrained(raw), [1], axis=-1)
    assert ((scale >= 2) & (scale <= 4)).all()
    assert (np.abs(shift) <= scale - 0.5).all()


def test_without_moves_the_pose_is_constant():
    randomise(POSES).move_head.kernel.assign(np.zeros((4, 6)))
    POSES.prime()
    poses = POSES.read(normal(2, 3, 2, 8), 2, Means()).numpy()
    assert np.ptp(poses, axis=1).max() == 0 < np.ptp(poses, axis=0).min()


def test_without_its_dynamic_part_an_appearance_is_constant():
    layer, codes = built(dynamic_size=2).appearance, normal(2, 3, 2, 3)
    assert np.ptp(layer.read(codes, 2, 0.0), axis=1).max() < 1e-6
    assert np.ptp(layer.read(codes, 2, 1.0), axis=1).min() > 1e-3


def test_the_dynamic_part_is_left_out_less_often_after_the_switch(model):
    def share(numbers):
        steps = (TrainingStep(tf.constant(number), 9999, 3, NOISE) for number in numbers)
        return 1 - np.mean([model.dynamic_weight(Training(step)) for step in steps])

    assert share(range(2850, 3000)) == pytest.approx(0.3, abs=0.07)
    assert share(range(3000, 3150)) == pytest.approx(0.15, abs=0.07)


@pytest.mark.parametrize(
    ("seen", "sources"),
    [([0, 0, 1, 0, 1], [2, 2, 2, 2, 4]), ([1, 0, 0, 0, 1], [0, 0, 0, 0, 4]), ([0] * 5, range(5))],
)
def test_a_missing_object_looks_as_it_last_did(seen, sources):
    looks, seen = (np.reshape(x, (1, -1, 1, 1)).astype("float32") for x in (range(6), seen))
    assert np.ravel(from_seen_frames(looks, seen)).tolist() == [*sources, 5]


def test_a_clips_result_is_repeatable_and_its_own(model):
    together, alone = infer(model), infer(model, Noise(np.array([9])), frames=CONTEXT[1:])
    for name, value in alone.items():
        np.testing.assert_allclose(value, together[name][1:], atol=1e-5)


def test_seeds_change_the_future_alone_and_a_longer_one_begins_alike():
    model = built(dynamic_size=2, objects=1, sample=True)
    one, longer = infer(model), infer(model, horizon=3)
    other = infer(model, Noise(np.array([1, 3])))
    np.testing.assert_array_equal(other["imputed"], one["imputed"])
    np.testing.assert_array_equal(other["prediction"][0], one["prediction"][0])
    assert np.abs(other["prediction"][1] - one["prediction"][1]).max() > 0.01
    assert_close(longer["prediction"][:, :2], one["prediction"])


def test_pixels_with_no_data_are_not_read_and_are_filled_in(model):
    valid = np.ones_like(CONTEXT)
    valid[:, 1, :8] = 0
    outputs = infer(model, frames=np.where(valid, CONTEXT, np.nan), valid=valid)
    assert_close(outputs["prediction"], infer(model, frames=CONTEXT * valid)["prediction"])
    assert_close(outputs["imputed"][:, 1, :8], outputs["redrawn"][:, 1, :8])


def test_objects_may_pass_behind_the_occluder_only_in_the_future_after_the_switch(monkeypatch):
    model = built(DDPAE, objects=1, hidden_rows=8, switch_step=5, kl_warmup=0.1)
    monkeypatch.setattr(model, "drawn", lambda *_: CLIPS[:, :, None])
    hidden = CLIPS * (np.arange(16) >= 8)[:, None, None].astype("float32")
    before, after = (
        model.loss_terms({"frames": hidden}, TrainingStep(tf.constant(number), 100, 3, NOISE))
        for number in (4, 5)
    )
    np.testing.assert_allclose(after["prediction"], -0.28503 * 2 / 5, atol=1e-5)
    assert np.all(before["prediction"] > after["prediction"] + 0.1)
    assert_close(after["reconstruction"], before["reconstruction"])
    assert_close(after["kl_appearance"] / before["kl_appearance"], [(5 / 4) ** 2] * 2)
    outputs = infer(model, frames=hidden[:, :3])
    assert_close(outputs["prediction"], hidden[:, 3:])
    assert_close(outputs["imputed"], CONTEXT)


def test_options_that_cannot_work_are_refused():
    with pytest.raises(OptionError, match="either side"):
        DIVE(scale=3, scale_limits=(4, 5))
    with pytest.raises(OptionError, match="under the frame's height"):
        built(hidden_rows=16)


def test_mixed_precision_gives_nearly_the_same_loss():
    full, mixed = (built(DDPAE, objects=1, dtype=dtype) for dtype in ("float32", "mixed_bfloat16"))
    expected, terms = (each.loss_terms({"frames": CLIPS}, STEP) for each in (full, mixed))
    assert_close(sum(terms.values()), sum(expected.values()), 0.02)
