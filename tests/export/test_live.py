"""`start`, `step` and `ahead`, against the model's own forecast of the whole clip."""

import dataclasses

import numpy as np
import pytest
import tensorflow as tf
from keras import ops
from numpy.testing import assert_allclose

from tests.export.models import RADAR, SIZES, named, per_clip, scans, wrapped
from tests.layers.reference import randomise
from tests.serving.toy import as_npz, serving
from vp_keras.description import Description
from vp_keras.errors import Mismatch
from vp_keras.export.writing import export
from vp_keras.layers import ConvLSTMCell, forced_algorithm
from vp_keras.models import InUnits, Recurrent
from vp_keras.models.feed import Feed

CLOSE = {"rtol": 0, "atol": 2e-3}  # 3e-5 of the range.


def whole(model, frames, horizon, clip=True):
    """With a context as long as `frames`, by direct convolution."""
    longer = InUnits(model.model, dataclasses.replace(model.data, context=frames.shape[1]))
    seeds = np.zeros(len(frames), "int32")
    return longer.infer({"frames": tf.constant(frames)}, horizon, seeds, clip)["prediction"].numpy()


def split(outputs):
    state = dict(outputs)
    return np.asarray(state.pop("prediction")), state


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    model, inference = named("predrnn", **SIZES | {"layers": 1}, residual=True)
    with forced_algorithm("winograd"):
        saved = export(model, inference, tmp_path_factory.mktemp("live") / "rain")
    loaded = tf.saved_model.load(str(saved))
    yield model, loaded.signatures, saved


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("convlstm", {"norm": "full"}),
        ("predrnnpp", {"residual": True}),
        ("mim", {}),
        ("mim", {"equations": "openstl", "layers": 3}),
    ],
)
def test_every_stack_streams_as_it_forecasts(name, options):
    model, frames = named(name, **SIZES | options)[0], tf.constant(scans())
    feed, found = Feed(model), []
    state = feed.empty(frames[:, 0])
    for t in range(4):
        state = feed.advance(frames[:, min(t, 2)], state, tf.fill([2], t < 3))
        found.append(feed.prediction(state))
    assert_allclose(np.stack(found[2:], axis=1), whole(model, frames.numpy(), 2), **CLOSE)


def test_a_feed_of_any_size_equals_the_whole_clip_at_every_frame(live):
    model, signatures, _ = live
    frames = scans(3, 5, (10, 5))
    frames[1, :2, 4, 4] = np.nan  # First seen in the third scan.
    prediction, state = split(signatures["start"](frames=frames[:, :1]))
    for t in range(1, 5):
        assert_allclose(prediction, whole(model, frames[:, :t], 1)[:, 0], **CLOSE)
        prediction, state = split(signatures["step"](frame=frames[:, t], **state))
    expected = whole(model, frames, 6)
    assert np.isnan(expected).sum() == 6 * 4
    for horizon in (1, 6):
        ahead = signatures["ahead"](horizon=np.full(3, horizon, "int32"), **state)
        assert_allclose(ahead["prediction"], expected[:, :horizon], **CLOSE)


def test_feeding_back_a_clipped_prediction_gives_the_forecast(live):
    model, signatures, _ = live
    frames = scans(length=5)  # Of which `start` reads the last three, as `forecast` does.
    assert np.nanmax(whole(model, frames[:, 2:], 1, clip=False)) > RADAR.range[1] + 1
    prediction, state = split(signatures["start"](frames=frames))
    expected = signatures["forecast"](frames=frames, **per_clip(4, 0, 0))["prediction"]
    for lead in range(4):
        assert_allclose(prediction, expected[:, lead], **CLOSE)
        prediction, state = split(signatures["step"](frame=prediction, **state))


def test_a_dry_scan_that_was_predicted_is_still_an_observation():
    feed = Feed(named("convlstm", **SIZES)[0])
    dry = tf.fill((2, 7, 9, 1), -5.0)
    estimate = np.full((2, 8, 10, 1), -1, "float32")
    estimate[1, 0, 0] = 0.5
    state = {"state_last_seen": dry, "state_estimate": tf.constant(estimate)}
    assert feed.is_fed_back(feed.prediction(state), state).numpy().tolist() == [False, True]
    assert not feed.is_fed_back(dry, state).numpy().any()


def test_a_step_does_no_work_on_the_weights(live):
    model, signatures, _ = live
    # Each 3×3 kernel is stored as its 36 transformed taps, and once for all five signatures.
    shapes = [variable.shape for variable in signatures["step"].variables]
    taps = sum(np.prod(shape[1:]) for shape in shapes if shape[0] == 36)
    assert taps == sum(np.prod(w.shape[2:]) for w in model.weights if w.shape[:2] == (3, 3))
    assert not [shape for shape in shapes if shape[:2] == (3, 3)]
    assert {v.ref() for v in signatures["forecast"].variables} == {
        v.ref() for v in signatures["step"].variables
    }


def test_a_state_for_other_frames_is_refused(live):
    signatures = live[1]
    state = split(signatures["start"](frames=scans(1)))[1]
    for frame in scans(2)[:, 0], scans(1, size=(8, 9))[:, 0]:
        with pytest.raises(tf.errors.InvalidArgumentError, match="state must come from"):
            signatures["step"](frame=frame, **state)
    with pytest.raises(tf.errors.InvalidArgumentError, match="horizon must be"):
        signatures["ahead"](horizon=np.zeros(1, "int32"), **state)


def test_a_feed_over_http_in_a_folder_that_also_has_onnx(live):
    model, _, saved = live
    (saved.parent / "2").mkdir()
    (saved.parent / "2" / "model.onnx").touch()
    frames = scans(1, 4)
    frames[0, -1] = frames[0, 0]
    expected = whole(model, frames, 3)
    with serving(saved.parent) as client:
        assert [each["version"] for each in client.get().value["model_version_status"]] == ["1"]
        _, state = split(client.post(frames[0, :3], ":predict?signature_name=start").value)
        step = ":predict?signature_name=step"
        prediction, state = split(client.post(as_npz(frame=frames[:, 3], **state), step).value)
        assert_allclose(prediction, expected[:, 0], **CLOSE)
        ahead = client.post(as_npz(**state), ":predict?signature_name=ahead&horizon=3").value
        assert_allclose(ahead["prediction"], expected, **CLOSE)

        row = {name: each[0] for name, each in (state | {"frame": prediction}).items()}
        (reply,) = client.post({"signature_name": "step", "instances": [row]}).value["predictions"]
        assert_allclose(reply["prediction"], expected[0, 1], **CLOSE)
        wrong = client.post(as_npz(frame=frames[:, 0, :4], **state), step)
        assert "state must come from" in wrong.error(400)


class Counting(ConvLSTMCell):
    def initial_state(self, x):
        return (ops.zeros(()),)

    def prepare(self, like, training=False):
        return lambda x, state, carry: (x + state[0], (state[0] + 0.1,), carry)


class Brighter(Recurrent):
    def infer(self, inputs, horizon, noise):
        return {"prediction": super().infer(inputs, horizon, noise)["prediction"] + 0.1}


class BrighterButStreaming(Brighter):
    def advance(self, frame, state):
        return super().advance(frame, state)


def small(kind, cell):
    model, inference = wrapped(
        kind(cell(1, kernel_size=1), patch_size=1, residual=True),
        Description.of_frames((2, 2, 1), context=2, horizon=2),
    )
    return randomise(model), inference


@pytest.mark.parametrize(("kind", "cell"), [(Brighter, ConvLSTMCell), (Recurrent, Counting)])
def test_a_model_that_cannot_stream_exports_without(kind, cell, tmp_path):
    loaded = tf.saved_model.load(str(export(*small(kind, cell), tmp_path)))
    assert set(loaded.signatures) == {"serving_default", "forecast"}


def test_a_step_that_differs_from_the_forecast_is_not_exported(tmp_path):
    with pytest.raises(Mismatch, match="step differs"):
        export(*small(BrighterButStreaming, ConvLSTMCell), tmp_path)
