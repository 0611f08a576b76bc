"""Two logical CPU devices, and two worker processes on loopback, against one device."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import vp_keras
from tests.training.tiny import assert_close_runs
from vp_keras import UserError

ROOT = Path(__file__).parents[2]

TWO_DEVICES = """
import sys, vp_keras, tensorflow as tf
(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
from tests.training import rivals, tiny
from vp_keras.cli import main
from vp_keras.recipes import Recipe
from vp_keras.training.workers import join
recipe, fresh, begun = sys.argv[1:]
rivals.check_steps(join(Recipe(recipe, ["train.strategy=mirrored"])).strategy)
vp_keras.train(recipe, "train.strategy=mirrored", output=fresh)
passes = "train.batch_size=1", "train.accumulate=3"
vp_keras.train(recipe, "train.strategy=mirrored", *passes, output=begun)
with tiny.damaged(recipe, 0):  # The process must end, though later clips are being read.
    options = "train.strategy=mirrored", "train.validate_first=false"
    main(["train", recipe, *options, "-o", fresh + "-damaged"])
"""


def scores(run):
    return json.loads((run / "scores.json").read_text())


def begun_on_one_device(unbroken, run):
    shutil.copytree(unbroken, run)
    (run / "checkpoints" / "step-000000005.npz").unlink()
    return run


def test_two_devices_train_resume_and_score_as_one_does(recipe, unbroken, tmp_path):
    runs = tmp_path / "fresh", begun_on_one_device(unbroken, tmp_path / "begun")
    command = [sys.executable, "-c", TWO_DEVICES, recipe, *runs]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert done.returncode == 2, done.stderr
    assert done.stderr.endswith("error: 7.png is damaged.\nNo checkpoint had been saved.\n")
    assert done.stderr.count("Training on 2 devices") == 3
    for run in runs:
        assert_close_runs(run, unbroken)
        assert scores(run)["protocol"]["clips"] == 7
        assert scores(run)["metrics"] == pytest.approx(scores(unbroken)["metrics"], rel=1e-5)


# A process can join only one cluster, so the one it has joined is handed to each later training.
WORKER = """
import signal, sys, keras, pytest, vp_keras
from vp_keras.recipes import Recipe
from vp_keras.training import fit
recipe, run = sys.argv[1:]
workers = fit.join(Recipe(recipe))
fit.join = lambda recipe: workers
from tests.training import rivals, tiny
rivals.check_steps(workers.strategy)

with pytest.raises(vp_keras.UserError, match="train.seed is 0 there, and 1 here"):
    vp_keras.train(recipe, f"train.seed={workers.rank}", output=run)

with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit, match="143"):
    if not workers.is_chief:
        signalling = lambda *args: signal.raise_signal(signal.SIGTERM)
        patch.setattr(keras.callbacks.CallbackList, "on_epoch_begin", signalling)
    vp_keras.train(recipe, output=run)
with tiny.damaged(recipe, 5), pytest.raises(vp_keras.UserError, match="7.png is damaged"):
    vp_keras.train(recipe, output=run)  # Only the second worker reads that clip.
assert (vp_keras.train(recipe, output=run) is not None) == workers.is_chief
"""


def free_addresses(count):
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket()) for _ in range(count)]
        for each in sockets:
            each.bind(("127.0.0.1", 0))
        return [f"127.0.0.1:{each.getsockname()[1]}" for each in sockets]


def test_two_workers_train_stop_and_resume_as_one_device_does(recipe, unbroken, tmp_path):
    cluster, processes = {"worker": free_addresses(2)}, []
    with contextlib.ExitStack() as stack:
        for index in range(2):
            config = {"cluster": cluster, "task": {"type": "worker", "index": index}}
            process = subprocess.Popen(
                [sys.executable, "-c", WORKER, recipe, tmp_path / f"run-{index}"],
                cwd=ROOT,
                env=os.environ | {"TF_CONFIG": json.dumps(config)},
                stderr=stack.enter_context((tmp_path / f"{index}.log").open("w")),
            )
            stack.callback(process.kill)
            processes.append(process)
        codes = [process.wait(600) for process in processes]
    logs = [(tmp_path / f"{index}.log").read_text() for index in range(2)]
    assert codes == [0, 0], logs
    assert all("saved at step 1." in log for log in logs)
    assert "has trained 1 of 5 steps" in logs[0]
    assert not (tmp_path / "run-1").exists()
    assert_close_runs(tmp_path / "run-0", unbroken)


@pytest.mark.parametrize(
    ("strategy", "config"),
    [
        ("multi_worker", ""),
        ("multi_worker", "{}"),
        ("auto", "workers=2"),
        ("auto", '{"cluster": {"worker": ["a"]}, "task": {"type": "worker", "index": 1}}'),
        ("auto", '{"cluster": {"ps": ["a"]}, "task": {"type": "ps", "index": 0}}'),
    ],
)
def test_a_bad_cluster_is_explained(recipe, tmp_path, monkeypatch, strategy, config):
    monkeypatch.setenv("TF_CONFIG", config)
    with pytest.raises(UserError, match=r"(?s)train\.strategy.*TF_CONFIG is .* It must list"):
        vp_keras.train(recipe, f"train.strategy={strategy}", output=tmp_path / "run")
    assert not (tmp_path / "run").exists()
