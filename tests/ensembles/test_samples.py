import csv
import json

import av
import h5py
import numpy as np
import pytest
import tensorflow as tf
import tifffile
from PIL import Image

import vp_keras
from tests.ensembles.toy import RECIPE, push
from tests.samples import sliding_bar, vpk
from vp_keras import UserError
from vp_keras.data.dataset import stack
from vp_keras.description import Description
from vp_keras.evaluation.inference import Inference
from vp_keras.evaluation.scoring import validation_settings
from vp_keras.pictures import outputs
from vp_keras.recipes import Recipe


def test_a_sample_is_the_plain_forecast_and_the_exports_for_its_seed(robot, tmp_path):
    clips = [push(2, 5, seed) for seed in range(3)]
    samples = robot.predict(stack(clips), samples=7, seed=40)
    assert samples.shape == (7, 3, 3, 14, 18, 1)
    assert len(np.unique(samples[:, 0, 0, 0, 0, 0])) == 7
    for k, row in np.ndindex(7, 3):
        plain = robot.predict(clips[row], seed=40 + k)
        np.testing.assert_allclose(samples[k, row], plain, atol=1e-6)
    forecast = tf.saved_model.load(str(robot.export(tmp_path))).signatures["forecast"]
    per_clip = {"seed": np.arange(40, 47, dtype="int32"), "horizon": np.full(7, 3, "int32")}
    exported = forecast(**stack([clips[1]] * 7), **per_clip)["prediction"]
    np.testing.assert_allclose(exported, samples[:, 1], atol=1e-6)


@pytest.mark.parametrize(("batch_size", "call"), [(4, (1, 4)), (16, (2, 7))])
def test_samples_come_from_the_models_ensemble_traced_once(robot, monkeypatch, batch_size, call):
    network, traced = robot.model.model, []
    ensemble = type(network).ensemble

    def spy(self, inputs, horizon, noise, samples):
        traced.append((inputs["frames"].shape[0], samples))
        return ensemble(self, inputs, horizon, noise, samples)

    inputs = stack(push(2, 5, seed) for seed in range(3))
    expected = robot.predict(inputs, samples=7)
    monkeypatch.setattr(type(network), "ensemble", spy)
    found = Inference(robot.model, batch_size).samples(inputs, 3, range(7), True)
    assert traced == [call]
    np.testing.assert_allclose(found["prediction"], expected, atol=1e-6)


def test_a_deterministic_model_says_that_its_samples_are_the_same(trained, caplog):
    run = vp_keras.load(trained / "run")
    samples = run.predict(sliding_bar(3), samples=3)
    assert np.array_equal(samples, [run.predict(sliding_bar(3))] * 3)
    assert "its 3 samples are the same" in caplog.text
    with pytest.raises(UserError, match="MIM, offers no pictures"):
        run.explain(sliding_bar(3))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": 0}, "horizon can be 1 to 10,000"),
        ({"samples": 0}, "1 to 1,000 samples"),
        ({"samples": 1001}, "1 to 1,000 samples"),
        ({"samples": 2, "seed": 2**31 - 1}, "seed can be 0 to 2147483646"),
        ({"samples": 1000, "horizon": 5000}, "over 4 GiB.*there can be 852"),
    ],
)
def test_limits(robot, options, message):
    with pytest.raises(UserError, match=message):
        robot.predict(push(2, 5), **options)


def test_fields_line_up_with_the_frames_in_mappings_and_files(robot, tmp_path):
    given = push(6, 20)
    found = robot.predict(given, horizon=3)
    noise = found - given["frames"][5] - given["states"][5] - given["actions"][5:8, :1, None, None]
    assert np.ptp(noise) < 1e-6
    np.testing.assert_equal(robot.predict({k: v[4:] for k, v in given.items()}), found)

    np.savez(tmp_path / "a.npz", **given)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update(given | {"frames": given["frames"].transpose(0, 3, 1, 2)})
    np.testing.assert_equal(robot.predict(tmp_path / "a.npz"), found)
    np.testing.assert_equal(robot.predict(robot.read(tmp_path / "a.h5", "data.axes=TCHW")), found)
    np.savez(tmp_path / "b.npz", **stack([given]))
    np.testing.assert_equal(robot.predict(tmp_path / "b.npz"), found[None])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (push(2, 5)["frames"], r"beside the frames: actions \(T, 2\), states \(T, 1\)"),
        ({"video": 1}, "has no `frames`"),
        (push(4, 6), "need 7 steps.*allow a horizon of 2"),
        (push(4, 1), "need 7 steps.*3 to predict.$"),
        (push(2, 5) | {"states": np.zeros((5, 1))}, "5 steps of states, but 2 frames"),
        (push(2, 5) | {"actions": np.zeros((5, 3))}, r"shaped \(T, 2\)"),
        (push(2, 5) | {"actions": np.full((5, 2), "left")}, "need numbers"),
        (push(2, 5) | {"actions": np.full((5, 2), np.nan)}, "not finite"),
        (stack([push(2, 5)] * 2) | {"actions": np.zeros((5, 2))}, r"shaped \(2, T, 2\)"),
    ],
)
def test_missing_or_unfit_fields_are_named(robot, given, message):
    with pytest.raises(UserError, match=message):
        robot.predict(given)


def test_the_commands(robot, tmp_path):
    np.savez(source := tmp_path / "in.npz", **push(2, 5))
    run, out = robot.folder.path, tmp_path / "out.h5"
    assert not vpk("predict", run, source, "-o", out, "--samples", 3, "--seed", 5).exit_code
    with h5py.File(out) as file:
        found = file["prediction"]
        np.testing.assert_equal(found[:], robot.predict(source, samples=3, seed=5))
        assert [dim.label for dim in found.dims] == ["member", "time", "y", "x", "channel"]
        assert list(found.attrs["seeds"]) == [5, 6, 7]
    np.save(tmp_path / "in.npy", push(2, 5)["frames"])
    refused = vpk("predict", run, tmp_path / "in.npy", "-o", out)
    assert refused.exit_code == 2 and "lacks what this model needs" in refused.stderr

    scores = json.loads(vpk("eval", run, "--samples", 3, "--seed", 9, "--json").stdout)
    assert (scores["protocol"]["samples"], scores["protocol"]["seed"]) == (3, 9)
    assert scores["ensemble"]["best"]["mse"] < scores["metrics"]["mse"]


def test_folders_hold_each_sample_with_their_mean_and_spread(tmp_path):
    samples = np.reshape([0.2, 0.6], (2, 1, 1, 1, 1)) * np.ones((2, 3, 5, 7, 1), "float32")
    for pictures, name, read, expected in [
        (True, "00003.png", Image.open, [51, 153, 102, 102]),
        (False, "00003.tif", tifffile.imread, [0.2, 0.6, 0.4, 0.2]),
    ]:
        data = Description.of_frames((5, 7, 1), context=1, horizon=3, pictures=pictures)
        outputs.write_samples(folder := tmp_path / str(pictures), samples, 8, data, None)
        parts = "seed-00008", "seed-00009", "mean", "spread"
        assert [np.mean(read(folder / part / name)) for part in parts] == pytest.approx(expected)


@pytest.mark.parametrize("channels", [1, 2, 3])
def test_movies_show_the_samples_and_their_mean(tmp_path, channels):
    samples = np.reshape([0.2, 0.6], (2, 1, 1, 1, 1)) * np.ones((2, 3, 5, 7, channels), "float32")
    data = Description.of_frames((5, 7, channels), context=1, horizon=3)
    for name in ("a.gif", "a.mp4"):
        outputs.write_samples(tmp_path / name, samples, 0, data, None)
        with av.open(tmp_path / name) as movie:
            frames = [frame.to_ndarray(format="rgb24") for frame in movie.decode(video=0)]
        centres = (np.arange(3) + 0.5) * frames[0].shape[1] / 4
        assert len(frames) == 3
        np.testing.assert_allclose(frames[2][50, centres.astype(int), 0], [51, 153, 102], atol=4)


def test_a_stochastic_model_keeps_its_last_weights_rather_than_its_narrowest(robot):
    with robot.folder.history.open() as file:
        errors = [float(row["val_mse"]) for row in csv.DictReader(file)]
    assert errors[0] < errors[-1]
    assert robot.evaluate("eval.split=validation")["metrics"]["mse"] == pytest.approx(errors[-1])


@pytest.mark.parametrize(
    ("override", "keeps_last", "samples"),
    [
        ("train.keep=best", False, 1),
        ("train.validate_first=true", False, 1),
        ("train.monitor=crps", False, 8),
        ("train.validation_samples=3", True, 3),
        ("model.type=convlstm", False, 1),
    ],
)
def test_what_validation_draws_and_keeps(robot, override, keeps_last, samples):
    parts, _ = Recipe(RECIPE, [override, "eval.samples=50", "eval.seed=4"]).build()
    settings = validation_settings(parts)
    assert (parts.keeps_last, settings.samples, settings.seed) == (keeps_last, samples, 0)
