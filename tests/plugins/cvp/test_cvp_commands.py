"""A run on two or three blocks, used as its user would."""

import h5py
import numpy as np
import pytest
from PIL import Image

import vp_keras
from tests.samples import vpk


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    output = tmp_path_factory.mktemp("cvp") / "run"
    return vp_keras.train("cvp/tiny", "train.steps=2", "eval.clips=1", output=output)


def test_five_entities_of_a_picture_are_forecast_and_drawn(run, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (16, 16, 3), "uint8")
    Image.fromarray(pixels).save(picture := tmp_path / "scene.png")
    centres = np.array([[4, 4], [8, 4], [12, 4], [6, 10], [10, 10]])
    np.savetxt(table := tmp_path / "marks.csv", centres, "%d", ",", header="x,y", comments="")
    output = tmp_path / "forecast.npy"
    refused = vpk("predict", run.folder.path, picture, "-o", output)
    assert (refused.exit_code, "data.centres=" in refused.output) == (2, True)
    assert not vpk(
        "predict", run.folder.path, picture, f"data.centres={table}", "-o", output
    ).exit_code
    source = {"frames": pixels[None], "centres": centres[None] / 16}
    pictures = run.explain(source, output=tmp_path / "pictures")
    np.testing.assert_allclose(np.load(output), pictures["prediction"], atol=1e-5)
    assert pictures["masks"].shape == (3, 16, 16, 5)
    np.testing.assert_allclose(16 * pictures["boxes"][0, :, :4], np.c_[centres - 2, centres + 2])


def test_hdf5_has_the_predicted_centres(run, tmp_path):
    source = {"frames": np.zeros((1, 16, 16, 3), "float32"), "centres": np.full((1, 5, 2), 0.5)}
    np.savez(tmp_path / "scene.npz", **source)
    run.predict_to(tmp_path / "scene.npz", [], tmp_path / "out.h5")
    boxes = run.explain(source)["boxes"][1:]
    with h5py.File(tmp_path / "out.h5") as file:
        np.testing.assert_allclose(file["centres"], (boxes[..., :2] + boxes[..., 2:4]) / 2, 0, 1e-5)


def test_taller_towers_are_scored_beside_standing_still_and_hindsight(run):
    scores = run.evaluate("data.blocks=5", "eval.clips=1", "eval.samples=4")
    data = vp_keras.recipes.Recipe("cvp/tiny", ["data.blocks=5"]).build()[0].data
    centres = data.open().test[0]["centres"]
    still = np.square(centres[1:] - centres[0]).sum(-1).mean()
    assert scores["baselines"]["persistence"]["location_error"] == pytest.approx(still)
    assert scores["baselines"]["posterior_mean_saw_last_frame"]["location_error"] > 0
    assert scores["ensemble"]["best"]["location_error"] < scores["metrics"]["location_error"]
