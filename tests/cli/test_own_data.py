"""A forecaster's way from a folder of 16-bit scans to a nowcast and an export."""

import json
import shutil

import h5py
import numpy as np
import pytest
import tensorflow as tf
import tifffile
from PIL import Image

import vp_keras
from tests.data.files import write_frames
from tests.samples import sliding_bar, vpk
from vp_keras import UserError
from vp_keras.pictures.sheets import NO_DATA

pytestmark = pytest.mark.usefixtures("direct_convolution")

TIMES = np.datetime64("2021-06-30T22:00") + 5 * np.arange(48)
NAMES = [f"scan_{time.item():%Y%m%d%H%M}.png" for time in TIMES]
FACTS = "data.gain=0.01", "data.offset=-10", "data.no_data=65535", "data.units=dBZ", "data.floor=0"
SMALL = "model.filters=8", "train.steps=100", "train.optimizer.learning_rate=1e-2"


def scans(start=0):
    """0 dBZ with a bar of 40 to 45. The top rows are out of range, and scan 20 is wholly lost."""
    peaks = 5000 + 10 * np.arange(48)[:, None, None]
    stored = np.where(sliding_bar(48, start)[..., 0], peaks, 0).astype("uint16")
    stored[:, :2] = stored[20] = 65535
    return stored


def in_dbz(stored):
    return np.where(stored == 65535, np.nan, np.maximum(stored / 100 - 10, 0))[..., None]


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    place = tmp_path_factory.mktemp("radar")
    write_frames(place / "scans", scans(), NAMES)
    assert vpk("init", place / "scans", "-o", place / "r.yaml", *FACTS, *SMALL).exit_code == 0
    assert vpk("train", place / "r.yaml", "-o", place / "run").exit_code == 0
    return place


@pytest.fixture(scope="module")
def run(place):
    return vp_keras.load(place / "run")


def test_it_starts_at_persistence_and_ends_well_below(place):
    scores = json.loads((place / "run" / "scores.json").read_text())
    truth = in_dbz(scans())[-9:]
    persistence = np.nanmean((truth[3:] - truth[2]) ** 2)
    assert scores["baselines"]["persistence"]["mse"] == pytest.approx(persistence)
    assert scores["metrics"]["mse"] < 0.3 * persistence
    first = np.genfromtxt(place / "run" / "metrics.csv", delimiter=",", names=True)[0]
    assert first["step"] == 0
    assert first["val_mse"] == pytest.approx(first["persistence_mse"])


def test_every_output_has_units_times_and_no_data(place, run, tmp_path):
    expected = run.predict(in_dbz(scans()))
    assert np.array_equal(np.isnan(expected), np.isnan(in_dbz(scans())[-6:]))
    np.testing.assert_allclose(run.predict(scans()[..., None]), expected, atol=1e-3)
    for name in ("out.h5", "out", "out.gif"):
        assert vpk("predict", place / "run", place / "scans", "-o", tmp_path / name).exit_code == 0
    with h5py.File(tmp_path / "out.h5") as file:
        np.testing.assert_allclose(file["prediction"], expected, atol=1e-3)
        assert file["prediction"].attrs["units"] == "dBZ"
        valid_times = file["time"][:].astype("datetime64[s]")
    assert np.array_equal(valid_times, TIMES[-1] + 5 * np.arange(1, 7))
    first = tifffile.imread(tmp_path / "out" / "20210701T020000Z.tif")
    np.testing.assert_allclose(first, expected[0, ..., 0], atol=1e-3)
    assert Image.open(tmp_path / "out.gif").convert("RGB").getpixel((0, 0)) == NO_DATA
    # A forecast is an input too, and is not decoded a second time.
    for name in ("out.h5", "out"):
        np.testing.assert_allclose(run.read(tmp_path / name).frames, expected[-3:], atol=1e-3)


def test_dry_and_lost_scans(run):
    assert np.isfinite(run.predict(np.zeros((3, 14, 18, 1), "float32"))).all()
    context = in_dbz(scans())[:3]
    lost, repeated = context.copy(), context.copy()
    lost[-1], repeated[-1] = np.nan, context[-2]
    np.testing.assert_equal(run.predict(lost), run.predict(repeated))
    assert np.isnan(run.predict(context * np.nan)).all()


def test_a_gap_in_the_context_is_refused_until_the_user_shortens_it(place, run, tmp_path):
    shutil.copytree(place / "scans", tmp_path / "scans")
    (tmp_path / "scans" / NAMES[-3]).unlink()
    with pytest.raises(UserError, match=r"01:40:00 to 2021-07-01 01:50:00.*data\.context=2"):
        run.predict(tmp_path / "scans")
    context = run.read(tmp_path / "scans", "data.context=2")
    np.testing.assert_allclose(context.frames, in_dbz(scans())[-2:], atol=1e-4)
    assert run.predict(context).shape == (6, 14, 18, 1)


def test_an_input_is_decoded_as_it_states_unless_its_units_differ(run, tmp_path):
    def write(units):
        with h5py.File(tmp_path / "a.h5", "w") as file:
            array = file.create_dataset("z", data=np.full((3, 14, 18), 104, "uint8"))
            array.attrs.update({"scale_factor": 0.5, "add_offset": -32, "units": units})
        return tmp_path / "a.h5"

    assert run.read(write("dbz"), "data.axes=THW").frames.mean() == 20
    with pytest.raises(UserError, match="is in mm, not dBZ"):
        run.read(write("mm"), "data.axes=THW")
    assert run.read(write("mm"), "data.axes=THW", "data.gain=0.25").frames.mean() == 26


def test_the_export_takes_and_gives_units_and_nan(run, tmp_path):
    saved = run.export(tmp_path)
    frames = in_dbz(scans())[None, 18:21].astype("float32")
    loaded = tf.saved_model.load(str(saved))
    actual = loaded.signatures["serving_default"](frames=frames)["prediction"]
    np.testing.assert_allclose(actual, run.predict(frames), atol=1e-2)
    about = json.loads((saved / "assets.extra" / "data.json").read_text())
    assert (about["units"], about["time_step"], about["encoding"]["gain"]) == ("dBZ", 300, 0.01)


def test_fine_tuning_starts_from_the_runs_weights_and_remembers_its_frames(place, run, tmp_path):
    other = write_frames(tmp_path / "other", scans(start=1) | 256, NAMES)
    still = "train.steps=1", "train.optimizer.learning_rate=1e-12"
    parent = f"train.from_run={place / 'run'}"
    vp_keras.init(other, parent, *FACTS, *still, output=tmp_path / "r.yaml")
    tuned = vp_keras.train(tmp_path / "r.yaml", output=tmp_path / "run")
    assert tuned.data.bounds == run.data.bounds
    context = in_dbz(scans())[:3]
    np.testing.assert_allclose(*(each.predict(context, clip=False) for each in (tuned, run)))
    with pytest.raises(UserError, match="frames from the validation split"):
        tuned.evaluate(f"data.path={place / 'scans'}", "data.test=0.3")
    with pytest.raises(UserError, match=r"(?s)train\.from_run.*do not fit"):
        vp_keras.check(tmp_path / "r.yaml", "model.layers=3")


@pytest.mark.parametrize("channels", [2, 11])
def test_channels_on_different_scales_come_back_on_them(tmp_path, channels):
    scales = 10.0 ** (np.arange(channels) % 4)
    stored = (sliding_bar(30)[:, :13, :17] / 255 + 1) * scales
    np.save(tmp_path / "a.npy", stored.transpose(0, 3, 1, 2))
    cheap = "model.kernel_size=1", "model.filters=2", "model.layers=1", "train.steps=1"
    still = "data.axes=TCHW", "train.optimizer.learning_rate=1e-12"
    vp_keras.init(tmp_path / "a.npy", *cheap, *still, output=tmp_path / "r.yaml", model="convlstm")
    run = vp_keras.train(tmp_path / "r.yaml", output=tmp_path / "run")
    np.testing.assert_allclose(run.data.scale, [scales, 2 * scales])
    np.testing.assert_allclose(run.predict(tmp_path / "a.npy", 1)[0], stored[-1], rtol=1e-5)
