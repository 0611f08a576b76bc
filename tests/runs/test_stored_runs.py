"""Runs written by each released format must keep opening. Never regenerate `stored/`."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import vp_keras
from vp_keras.layers import forced_algorithm
from vp_keras.testing.results import outputs

STORED = Path(__file__).parent / "stored"
FRAMES = np.linspace(0, 1, 2 * 12 * 12, dtype="float32").reshape(2, 12, 12, 1) ** 2


@pytest.mark.parametrize("name", ["1-mim", "1-every-cell"])
def test_a_stored_run_predicts_as_it_did(name):
    forecast = vp_keras.load(STORED / name).predict(FRAMES, clip=False)
    np.testing.assert_allclose(forecast, np.load(STORED / f"{name}.npy"), atol=1e-5)


def test_a_stored_physical_run_decodes_fills_and_masks_as_it_did():
    counts = np.load(STORED / "2-radar" / "radar.npy")[0, :2]  # A corner and one scan line are 255.
    forecast = vp_keras.load(STORED / "2-radar").predict(counts, clip=False)
    np.testing.assert_allclose(forecast, np.load(STORED / "2-radar.npy"), atol=1e-3)
    assert (np.isnan(forecast) == (counts == 255).all(0)).all()


@pytest.mark.parametrize("name", ["3-cpnet_toy", "3-cvp", "3-dive", "3-nl_convlstm", "3-tau"])
def test_a_stored_run_of_each_task_answers_as_it_did(name):
    run, saved = vp_keras.load(STORED / name), dict(np.load(STORED / f"{name}.npz"))
    expected = saved.pop("prediction")
    actual = outputs(run.model, saved)["prediction"]
    np.testing.assert_allclose(actual, expected, atol=1e-4)


@pytest.mark.parametrize(("name", "algorithm"), [("1-mim", "direct"), ("2-radar", "winograd")])
def test_a_stored_checkpoint_resumes(tmp_path, name, algorithm):
    run = shutil.copytree(STORED / name, tmp_path / "run")
    with forced_algorithm(algorithm):
        vp_keras.train(run / "recipe.yaml", "train.steps=3", output=run)
    steps = [line.split(",")[0] for line in (run / "metrics.csv").read_text().splitlines()]
    assert steps == ["step", "2", "3"]


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format_version": 99}')
    with pytest.raises(vp_keras.UserError, match="needs a newer vp-keras"):
        vp_keras.load(tmp_path)
