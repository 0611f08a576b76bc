import csv
import json

import numpy as np
import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

import vp_keras
from tests.samples import vpk
from vp_keras.evaluation.scoring import validation_settings
from vp_keras.recipes import Recipe


@pytest.fixture
def dry(tmp_path):
    """A recipe for radar with drizzle that reaches no threshold, and a corner with no data."""
    frames = np.random.default_rng(0).uniform(0, 5, (6, 4, 8, 8, 1)).astype("float32")
    frames[:, :, :4, :4] = np.nan
    np.save(tmp_path / "a.npy", frames)
    data = {"type": "arrays", "path": tmp_path / "a.npy", "axes": "NTHWC", "range": [0, 60]}
    return {
        "data": data | {"units": "dBZ", "context": 2, "horizon": 2},
        "model": {"type": "convlstm", "filters": 2, "layers": 1, "residual": True},
        "train": {"steps": 2, "batch_size": 2, "validate_every": 1, "monitor": "csi"},
        "eval": {"metrics": ["mse", "csi"], "baselines": ["constant"]},
    }


def test_a_run_whose_monitor_is_undefined_keeps_its_last_weights(dry, tmp_path):
    run = vp_keras.train(dry, output=tmp_path / "run")
    rows = list(csv.DictReader(run.folder.history.read_text().splitlines()))
    assert [row["val_csi"] for row in rows] == ["", ""]
    arguments = "eval.split=validation", "--samples", 2, "--json"
    scores = json.loads(vpk("eval", run.folder.path, *arguments).stdout)
    first, last = (abs(float(row["val_mse"]) - scores["metrics"]["mse"]) for row in rows)
    assert last < first / 10
    assert scores["metrics"]["csi"] is None
    assert list(scores["baselines"]) == ["persistence", "constant"]
    assert (scores["protocol"]["masked_share"], scores["protocol"]["samples"]) == (0.25, 2)
    log = EventAccumulator(str(run.folder.logs / "validation")).Reload()
    assert set(log.Tags()["tensors"]) == {"mse", "truth and forecast"}


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("data.units=K", "csi needs `thresholds`"),
        ("eval.metrics=[csi, {type: csi, thresholds: 5}]", "two different metrics named csi"),
        ("eval.metrics={type: frechet, embedder: absent.keras}", "must be a .keras file"),
        ("eval.baselines=[constant, constant]", "constant is taken"),
    ],
)
def test_what_cannot_be_scored_stops_a_run_before_it_starts(dry, tmp_path, override, message):
    with pytest.raises(vp_keras.UserError, match=message):
        vp_keras.train(dry, override, output=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_eval_changes_neither_the_monitors_meaning_nor_the_cost_of_validation(dry):
    changes = "eval.metrics=[lpips_vgg, mse, {type: csi, thresholds: 5}]", "eval.convention=openstl"
    parts, _ = Recipe(dry, [*changes, "eval.samples=9"]).build()
    settings = validation_settings(parts)
    assert settings.metrics == [parts.train.monitor, parts.eval.metrics[1]]
    assert (settings.convention, settings.samples, settings.baselines) == ("default", 1, None)
