"""The shared step, on one device."""

import shutil

import keras
import pytest
import tensorflow as tf

import vp_keras
from tests.training import rivals
from tests.training.tiny import assert_close_runs, assert_same_run, latest_state, rows
from vp_keras import backend
from vp_keras.training import precision

ONE = tf.distribute.OneDeviceStrategy("CPU:0")


def test_groups_are_updated_in_turn_each_by_its_own_loss():
    rivals.check_steps(ONE)


class Looping(rivals.Rivals):
    def loss_terms(self, batch, step):
        def body(t, state):
            return state, self.norm(state, training=True)

        labels = batch["label"][:, None]
        return {"game": backend.scan(body, labels, 2, labels)[0, :, 0]}


def test_an_assignment_inside_a_loop_is_explained():
    with pytest.raises(vp_keras.UserError, match=r"assigns .*moving_mean inside a loop"):
        rivals.trained(ONE, Looping)


def test_the_loss_scale_falls_on_overflow_and_rises_again(monkeypatch):
    monkeypatch.setattr(precision, "DOUBLE_EVERY", rivals.STEPS)
    trainer, _ = rivals.trained(ONE, batch_size=1, precision="mixed_float16")
    # The critic's largest gradient is 8.7, and float16 ends at 65,504. So 2**12 fits, and the
    # last step doubles that. The maker's are all under 1.
    assert float(trainer.scales["critic"].variable.numpy()) == 2**13
    assert float(trainer.scales["artist"].variable.numpy()) == 2**16


def test_three_passes_of_one_clip_match_one_of_three(recipe, unbroken, tmp_path):
    vp_keras.train(recipe, "train.batch_size=1", "train.accumulate=3", output=tmp_path)
    assert_close_runs(tmp_path, unbroken)


def check_an_ordinary_run(run, unbroken):
    assert keras.config.dtype_policy().name == run.model.model.compute_dtype == "float32"
    ours, theirs = (float(rows(each)[-1]["loss"]) for each in (run.folder.path, unbroken))
    assert ours == pytest.approx(theirs, rel=0.02)
    assert ours != pytest.approx(theirs, rel=1e-7)
    found = run.evaluate("eval.split=validation")["metrics"]["mse"]
    assert found == min(float(row["val_mse"]) for row in rows(run.folder.path))


def test_bfloat16_gives_an_ordinary_run(recipe, unbroken, tmp_path):
    run = vp_keras.train(recipe, "train.precision=mixed_bfloat16", output=tmp_path)
    check_an_ordinary_run(run, unbroken)


def test_float16_does_too_and_its_loss_scale_resumes(recipe, unbroken, tmp_path, monkeypatch):
    monkeypatch.setattr(precision, "DOUBLE_EVERY", 2)
    half, whole, broken = "train.precision=mixed_float16", tmp_path / "whole", tmp_path / "broken"
    run = vp_keras.train(recipe, half, output=whole)
    check_an_ordinary_run(run, unbroken)
    assert run.export(tmp_path / "model").is_dir()  # Exporting compares with `predict`.
    shutil.copytree(whole, broken)
    (broken / "checkpoints" / "step-000000005.npz").unlink()
    vp_keras.train(recipe, half, output=broken)
    assert_same_run(broken, whole)
    assert latest_state(broken)[-1] == 2**17
