import io
import json

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

import vp_keras
from tests.samples import snapshot, vpk
from tests.training.tiny import latest_state, rows
from vp_keras.data.sequences import Windows
from vp_keras.training.supervisor import Supervisor

SMALL = (
    "model={type: convlstm, filters: 4, layers: 1, kernel_size: 3, sampling: scheduled}",
    "train={steps: 6, checkpoint_every: 2, validate_every: 1}",
    "train.optimizer.learning_rate={type: cosine, peak: 0.01}",
)


def test_training_learns_the_motion(trained):
    scores = json.loads((trained / "run" / "scores.json").read_text())
    assert scores["metrics"]["mse"] < scores["baselines"]["persistence"]["mse"] / 4


def test_the_kept_weights_are_those_of_the_best_validation(trained):
    history = rows(trained / "run")
    assert [row["step"] for row in history] == ["40", "80", "120"]
    found = vp_keras.load(trained / "run").evaluate("eval.split=validation")["metrics"]["mse"]
    assert found == pytest.approx(min(float(row["val_mse"]) for row in history), rel=1e-4)


def test_tensorboard_gets_curves_and_animations(trained):
    logs = {
        name: EventAccumulator(str(trained / "run/logs" / name)) for name in ("train", "validation")
    }
    for log in logs.values():
        log.Reload()
    assert [event.step for event in logs["train"].Tensors("loss")] == list(range(10, 121, 10))
    last = tf.make_ndarray(logs["validation"].Tensors("psnr")[-1].tensor_proto)
    assert last == pytest.approx(float(rows(trained / "run")[-1]["val_psnr"]))
    gif = logs["validation"].Tensors("truth and forecast")[-1].tensor_proto.string_val[2]
    assert Image.open(io.BytesIO(gif)).n_frames > 3


def test_a_non_finite_loss_stops_the_run_and_spares_its_checkpoint(trained, tmp_path, monkeypatch):
    draw, before = Windows.draw, {}
    step_done = Supervisor.after_step

    def poisoned_from_step_three(self, number, seed):
        return {"frames": draw(self, number, seed)["frames"] * (np.nan if number >= 8 else 1)}

    def note_files_at_step_two(self, logs, stopping):
        step_done(self, logs, stopping)
        before.update(snapshot(tmp_path / "checkpoints"))

    monkeypatch.setattr(Windows, "draw", poisoned_from_step_three)
    monkeypatch.setattr(Supervisor, "after_step", note_files_at_step_two)
    result = vpk("train", trained / "recipe.yaml", *SMALL, "-o", tmp_path)
    assert result.exit_code == 1
    assert "not finite at step 3. The checkpoint of step 2" in result.stderr
    assert snapshot(tmp_path / "checkpoints") == before
    assert np.isfinite(latest_state(tmp_path)).all()
    assert np.isfinite(vp_keras.load(tmp_path).predict(np.zeros((3, 14, 18, 1)))).all()
