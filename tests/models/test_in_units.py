import dataclasses
import json

import numpy as np
import pytest
import tensorflow as tf

from tests.layers.reference import assert_close, normal, randomise
from tests.models.tiny import SIZES, training_step
from vp_keras import UserError, registry
from vp_keras.description import Description, Field
from vp_keras.models import InUnits

ConvLSTM = registry.load("models", "convlstm")
SEEDS = np.arange(2, dtype="int32")
UNIT = np.random.default_rng(0).random((2, 4, 5, 7, 2), "float32")
FRAMES = 80 * UNIT - 10
PADDED = np.pad(UNIT, [(0, 0), (0, 0), (0, 1), (0, 1), (0, 0)])
DATA = Description.of_frames(FRAMES.shape[2:], context=2, horizon=2, range=(-10.0, 70.0))
EXTRAS = {
    "wind": Field((None, 2), "observed"),
    "actions": Field((None, 3), "known"),
    "label": Field((), "target", "int32"),
    "region": Field((5, 7), "scoring"),
}
RICH = dataclasses.replace(DATA, fields=DATA.fields | EXTRAS)


def wrapped(**options):
    return randomise(InUnits(ConvLSTM(**SIZES, **options), DATA), scale=1)


@pytest.mark.parametrize("norm", ["none", "full"])
def test_inference_scales_and_pads_and_undoes_both(norm):
    model = wrapped(norm=norm)
    expected = 80 * model.model(PADDED[:, :2], horizon=2).numpy()[:, :, :5, :7] - 10
    assert expected.min() < -10 and expected.max() > 70
    inputs = {"frames": FRAMES[:, :2]}
    assert_close(model.infer(inputs, 2, SEEDS, clip=False)["prediction"], expected, 1e-4)
    assert_close(model.infer(inputs, 2, SEEDS)["prediction"], expected.clip(-10, 70), 1e-4)


def test_inference_reads_only_the_last_context_frames():
    model = wrapped()
    whole, last = (model.infer({"frames": x}, 1, SEEDS) for x in (FRAMES, FRAMES[:, 2:]))
    assert_close(whole["prediction"], last["prediction"])


def test_one_graph_serves_every_size_and_horizon():
    model = wrapped()

    def predict(frames, horizon):
        return model.infer({"frames": frames}, horizon, SEEDS[:1])["prediction"]

    signature = tf.TensorSpec((None, None, None, None, 2)), tf.TensorSpec((), "int32")
    graph = tf.function(predict, input_signature=signature, autograph=False)
    for frames, horizon in [(FRAMES, 1), (FRAMES[:1, :2, :4, :3], 3)]:
        assert_close(graph(frames, horizon), predict(frames, horizon), 1e-4)


@pytest.mark.parametrize(("height", "width"), [(5, 7), (4, 7), (4, 6)])
def test_the_loss_is_on_the_unit_scale_and_leaves_out_padding(height, width):
    model = wrapped()
    padded = PADDED[:, :2, : height + height % 2, : width + width % 2]
    estimates = model.model.roll_out(padded, 3).numpy()
    error = np.square(estimates - PADDED[:, 1:, : padded.shape[2], : padded.shape[3]])
    terms = model.loss_terms({"frames": FRAMES[:, :, :height, :width]}, training_step())
    assert_close(terms["mse"], error[:, :, :height, :width].mean((1, 2, 3, 4)), 1e-4)


@pytest.mark.parametrize("needed", ["depth", "region"])
def test_a_model_that_needs_a_missing_or_scoring_field_is_refused(needed):
    class Needy(ConvLSTM):
        needs = ("frames", needed)

    with pytest.raises(UserError, match=f"needs {needed}, but the data has only frames, wind"):
        InUnits(Needy(**SIZES), RICH)


def test_inference_inputs_hide_the_future_and_the_targets():
    batch = {name: normal(*RICH.batch_shape(name, 2)) for name in RICH.fields}
    np.testing.assert_equal(
        RICH.inputs(batch),
        {
            "frames": batch["frames"][:, :2],
            "wind": batch["wind"][:, :2],
            "actions": batch["actions"][:, :4],
        },
    )


def test_a_description_survives_json():
    assert Description.from_json(json.loads(json.dumps(dataclasses.asdict(RICH)))) == RICH
