import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import ops

from tests.layers.reference import assert_close, randomise
from tests.plugins.wavelet import equations
from vp_keras import registry
from vp_keras.backend import Noise
from vp_keras.description import Description
from vp_keras.errors import UserError
from vp_keras.losses import GradientDifference
from vp_keras.models import InUnits, TrainingStep
from vp_keras.recipes import Recipe
from vp_keras.training.trainer import Trainer
from vpk_wavelet.model import WaveletGAN

SMALL = {
    "filters": (3, 4, 5, 6),
    "growth": 2,
    "dense_blocks": 1,
    "dense_layers": 2,
    "attention_filters": 3,
    "memory_filters": 16,
    "discriminator_filters": (4, 6),
}
SWITCHES = "attention", "spatial_wavelets", "temporal_wavelets"
DATA = Description.of_frames((8, 16, 2), context=3, horizon=2)
CLIPS = DATA.random_batch(2, seed=0)["frames"]
CONTEXT, TRUTH = CLIPS[:, :3], CLIPS[:, 3:]
NOISE = Noise(np.arange(2))


def small(data=DATA, **options):
    model = WaveletGAN(**SMALL | options)
    model.build_for(data)
    return randomise(model, 0.2)


def terms(model, group, frames=CLIPS, **batch):
    batch = {name: ops.convert_to_tensor(x) for name, x in (batch | {"frames": frames}).items()}
    return model.loss_terms(batch, TrainingStep(0, 1, 3, NOISE, group))


def count(*layers):
    return sum(layer.count_params() for layer in layers)


@pytest.fixture(scope="module")
def model():
    return small()


def test_parameter_counts():
    def built(name):
        parts, _ = Recipe(name).build()
        return InUnits(parts.model, parts.data.describe()).model

    full = built("wavelet_gan/kth")
    encoder = full.encoder
    parts = encoder.wavelets, encoder.attention, full.memory, full.temporal, full.decoder
    assert [count(part) for part in parts] == [22_782, 11_712, 1_180_160, 58_912, 329_905]
    assert count(encoder) - count(*parts[:2]) == 516_732
    sizes = [(name, sum(np.prod(v.shape) for v in vs)) for name, vs in full.groups().items()]
    assert sizes == [("discriminator", 2_808_513), ("model", 2_120_203)]
    assert count(full) == 2_808_513 + 2_120_203

    digits = built("wavelet_gan/digits")
    assert count(digits) == 116_541
    assert list(digits.groups()) == ["model"]
    modules = digits.encoder.attention, digits.encoder.wavelets, digits.temporal
    reading_temporal = 3 * 3 * 16 * 32  # The decoder's first kernel.
    assert count(built("wavelet_gan/digits_bare")) == 116_541 - count(*modules) - reading_temporal


def test_the_ablations_keep_the_modules_that_they_name():
    kept = {"bare": "", "attention": "a", "spatial": "s", "temporal": "t", "wavelets": "st"}
    for name in registry.names("recipes"):
        if name.startswith("wavelet_gan/"):
            options = Recipe(name).tree.value["model"].plain()
            on = "".join(switch[0] for switch in SWITCHES if options.get(switch, True))
            assert on == kept.get(name.rpartition("_")[2], "ast"), name


def test_it_follows_the_equations_with_any_longer_context(model):
    assert_close(model(CONTEXT, horizon=3), equations.predict(model, CONTEXT, 3), 1e-4)
    assert_close(model(CLIPS, horizon=1), equations.predict(model, CLIPS, 1), 1e-4)


@pytest.mark.parametrize("off", SWITCHES)
def test_it_follows_the_equations_without_a_module(off):
    deeper = {"dense_blocks": 2, "dense_layers": 3} if off == "attention" else {}
    model = small(**{off: False}, **deeper, adversarial_weight=0)
    outputs = model.explain({"frames": ops.convert_to_tensor(CONTEXT)}, 2, NOISE)
    assert_close(outputs.pop("prediction"), equations.predict(model, CONTEXT, 2), 1e-4)
    assert {name.split("_")[0] for name in outputs} == {
        switch.split("_")[0] for switch in SWITCHES if switch != off
    }


def test_a_long_rollout_starts_as_a_short_one(model):
    roll_out = tf.function(model.roll_out, autograph=False)
    long, short = (roll_out(CONTEXT, tf.constant(horizon)) for horizon in (40, 10))
    assert long.shape[1] == 40
    np.testing.assert_array_equal(long[:, :10], short)


def test_losses_compare_what_inference_predicts_and_leave_out_masked_pixels(model):
    valid = np.ones_like(CLIPS)
    valid[:, :, 5:] = 0
    prediction = equations.predict(model, CONTEXT, 2)
    seen = np.concatenate([CONTEXT, np.where(valid[:, 3:], prediction, TRUTH)], 1)
    real, fake = (equations.discriminate(model.discriminator, clips) for clips in (CLIPS, seen))
    kept = TRUTH[:, :, :5], prediction[:, :, :5].astype("float32")
    expected = {
        "mse": np.square(kept[0] - kept[1]).mean((1, 2, 3, 4)),
        "gdl": 0.1 * GradientDifference()(*kept),
        "adversarial": 0.01 * np.logaddexp(0, -fake),
        "discriminator_real": np.logaddexp(0, -real),
        "discriminator_fake": np.logaddexp(0, fake),
    }
    actual = terms(model, "model", valid=valid) | terms(model, "discriminator", valid=valid)
    assert list(actual) == list(expected)
    for name, term in actual.items():
        assert_close(term, expected[name], 1e-4)


def test_with_clip_statistics_the_discriminator_sees_each_clip_alone():
    layer = small(discriminator_norm="clip").discriminator
    assert_close(layer(2 * CLIPS - 1)[:, 0], equations.discriminate(layer, CLIPS, (1, 2)), 1e-4)


def test_an_undecided_discriminator_gives_ln_2():
    model = small()
    model.discriminator.head.set_weights([0 * w for w in model.discriminator.head.get_weights()])
    assert_close(sum(terms(model, "discriminator").values()), np.full(2, 2 * np.log(2)))
    assert_close(terms(model, "model")["adversarial"], np.full(2, 0.01 * np.log(2)))


def test_each_optimiser_changes_its_own_network_and_all_of_the_generator(monkeypatch):
    keras.utils.set_random_seed(0)
    parts, _ = Recipe("wavelet_gan/tiny", ["train.batch_size=2"]).build()
    trainer, changed = Trainer(InUnits(parts.model, DATA), parts.train), {}
    weights = parts.model.weights

    def watch(group, apply):
        def watched(*arguments):
            before = parts.model.get_weights()
            apply(*arguments)
            pairs = zip(weights, before, strict=True)
            changed[group] = {id(now) for now, old in pairs if (now.numpy() != old).any()}

        return watched

    for group, optimizer in trainer.optimizers.items():
        monkeypatch.setattr(optimizer, "apply", watch(group, optimizer.apply))
    tf.config.run_functions_eagerly(True)
    try:
        trainer.train_step({"frames": tf.constant(CLIPS), "id": tf.range(2)})
    finally:
        tf.config.run_functions_eagerly(False)
    judge = {id(weight) for weight in parts.model.discriminator.weights}
    assert list(changed) == ["discriminator", "model"]
    assert changed["discriminator"] and changed["discriminator"] <= judge
    assert changed["model"] == {id(weight) for weight in weights} - judge


def test_pictures_show_the_frames_that_were_read(model):
    outputs = model.explain({"frames": ops.convert_to_tensor(CONTEXT)}, 2, NOISE)
    read = 2 * np.concatenate([CONTEXT, outputs["prediction"][:, :1]], 1) - 1
    maps = equations.attention(model.encoder.attention, read[:, 3] - read[:, 2])
    low = grey = read.mean(-1, keepdims=True)
    for level, each in enumerate(maps, 1):
        assert_close(outputs[f"attention_{level}"][:, 3], np.abs(each - 0.5), 1e-3)
        np.testing.assert_array_equal(outputs[f"attention_{level}"][:, 0], 0)
        bands = equations.dwt2(low)
        assert_close(outputs[f"spatial_bands_{level}"], bands)
        low = bands[..., :1]
    windows = [equations.stacked(equations.wavedec(grey[:, t : t + 3])) for t in (0, 1)]
    assert_close(outputs["temporal_bands"], np.stack(windows, 1))
    for name, picture in model.pictures.items():
        assert picture.behind == 1
        assert picture.style == "heat" or len(picture.labels) == outputs[name].shape[-1]


def test_mixed_precision_gives_nearly_the_same_losses(model):
    mixed = small(dtype="mixed_bfloat16")
    exact = terms(model, "model")
    for name, term in terms(mixed, "model").items():
        assert_close(term, exact[name], 0.1)


def test_what_the_weights_cannot_take_is_refused(model):
    with pytest.raises(UserError, match="needs 3 context frames, not 2"):
        model(CONTEXT[:, :2])
    with pytest.raises(UserError, match="discriminator's weights fit clips of"):
        terms(model, "model", CLIPS[:, :, :, :8])
    with pytest.raises(UserError, match="2 or more frames"):
        small(Description.of_frames((8, 8, 1), context=1, horizon=1))
    with pytest.raises(UserError, match="multiple of 8"):
        small(memory_filters=12)
    with pytest.raises(UserError, match="shrink to one pixel"):
        small(discriminator_norm="clip", discriminator_filters=(2, 2, 2, 2))
