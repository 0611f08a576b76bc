"""A run that is stopped in any way ends as an unbroken one."""

import contextlib
import resource
import shutil
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

import vp_keras
from tests.samples import snapshot, vpk
from tests.training.tiny import assert_same_run, charted_steps, damaged, latest_state, rows
from vp_keras import UserError
from vp_keras.recipes import Recipe
from vp_keras.runs import provenance
from vp_keras.runs.folder import RunFolder
from vp_keras.training import signals
from vp_keras.training.supervisor import Supervisor


@contextlib.contextmanager
def before_supervising(step, action):
    """Calls `action` once the update of `step` is made."""
    after_step = Supervisor.after_step

    def patched(self, logs, stopping):
        if self.step + 1 == step:
            action()
        after_step(self, logs, stopping)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Supervisor, "after_step", patched)
        yield


def handlers():
    return [signal.getsignal(each) for each in signals.SIGNALS]


def test_signals_save_and_a_moved_run_resumes(recipe, unbroken, tmp_path):
    run, before = tmp_path / "run", handlers()
    slow = "train.checkpoint_every=100"
    with before_supervising(2, lambda: signal.raise_signal(signal.SIGINT)):
        result = vpk("train", recipe, slow, "-o", run)
    assert (result.exit_code, handlers()) == (130, before)
    assert "saved at step 3" in result.stderr

    # Stopped between validations, it can also be ended where it is.
    ended = shutil.copytree(run, tmp_path / "ended")
    vp_keras.train(recipe, "train.steps=3", output=ended)
    assert [row["step"] for row in rows(ended)] == ["0", "2", "3"]

    moved = shutil.move(run, tmp_path / "moved [1]")
    term = before_supervising(5, lambda: signal.raise_signal(signal.SIGTERM))
    with term, pytest.raises(SystemExit, match="143"):
        vp_keras.train(recipe, slow, output=moved)
    assert not (moved / "scores.json").exists()
    vp_keras.train(recipe, slow, output=moved)
    assert_same_run(moved, unbroken)


SIGNALLED_TWICE = """
import os, signal, threading, hashlib
from vp_keras.training import signals
with signals.deferred():
    for delay in (0.1, 0.1, 1.5):
        threading.Timer(delay, os.kill, (os.getpid(), signal.SIGTERM)).start()
    threading.Timer(0.3, print, ["alive"], {"flush": True}).start()
    hashlib.pbkdf2_hmac("sha256", b"", b"", 2**31 - 1)  # Minutes outside Python.
"""


def test_a_second_signal_ends_the_process_even_inside_a_long_call():
    done = subprocess.run([sys.executable, "-c", SIGNALLED_TWICE], capture_output=True, timeout=60)
    assert (done.returncode, done.stdout) == (143, b"alive\n")


def test_a_full_disk_spares_the_checkpoint_and_a_thread_can_resume(recipe, unbroken, tmp_path):
    limits, saved = resource.getrlimit(resource.RLIMIT_FSIZE), {}

    def fill_the_disk():
        saved.update(snapshot(tmp_path / "checkpoints"))
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))

    try:
        with before_supervising(4, fill_the_disk):
            result = vpk("train", recipe, "-o", tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert result.exit_code == 2
    assert f"The checkpoint of step 3 in {tmp_path} is intact. Make room" in result.stderr
    assert snapshot(tmp_path / "checkpoints") == saved

    thread = threading.Thread(target=vp_keras.train, args=[recipe], kwargs={"output": tmp_path})
    thread.start()
    thread.join()
    assert_same_run(tmp_path, unbroken)


def test_any_path_of_the_data_can_change_on_resuming(tmp_path):
    folder, given = RunFolder(tmp_path), {"data": {"type": "kitti"}, "model": "convlstm"}
    parts, resolved = Recipe(given, ["data.path=a", "data.caltech=b"]).build()
    folder.create(resolved, parts.data.describe(), {})

    def check(*changes):
        provenance.check_same_recipe(folder, Recipe(given, changes).build()[1], parts.data)

    check("data.path=c", "data.caltech=d")
    with pytest.raises(UserError, match=r"-o.\n  data.horizon is 1 there, and 2 here$"):
        check("data.caltech=d", "data.horizon=2")


# Dies with a file written but not yet in place: the `count`th of that name.
KILLED_IN_A_SAVE = """
import os, signal, sys, time, vp_keras.api
recipe, run, *moments = sys.argv[1:]
for moment in moments:
    if child := os.fork():
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL, moment
        continue
    name, count = moment.split(":")
    left, replace = int(count), os.replace
    def replace_or_die(draft, target):
        global left
        left -= os.path.basename(target) == name
        if not left:
            os.kill(os.getpid(), signal.SIGKILL)
        replace(draft, target)
    os.replace = replace_or_die
    vp_keras.train(recipe, output=run)
    os._exit(0)
"""


def test_kills_in_every_kind_of_save_leave_no_trace(recipe, unbroken, tmp_path):
    moments = "recipe.yaml:1", "step-000000003.npz:1", "step-000000005.npz:1", "scores.json:1"
    command = [sys.executable, "-c", KILLED_IN_A_SAVE, recipe, tmp_path, *moments]
    subprocess.run(command, check=True, timeout=600)
    vp_keras.train(recipe, output=tmp_path)
    assert_same_run(tmp_path, unbroken)
    assert [row["step"] for row in rows(tmp_path)] == ["0", "2", "4", "5"]
    assert charted_steps(tmp_path, "validation", "mse") == [0, 2, 4, 5]
    assert not list(tmp_path.rglob(".partial-*"))


def test_going_back_to_a_checkpoint_takes_every_file_back(recipe, unbroken, tmp_path, monkeypatch):
    run = shutil.copytree(unbroken, tmp_path / "run")
    (run / "checkpoints" / "step-000000005.npz").unlink()
    monkeypatch.setattr(Supervisor, "begin", lambda self: sys.exit())
    with pytest.raises(SystemExit):
        vp_keras.train(recipe, output=run)
    assert rows(run) == rows(unbroken)[:2]
    found = vp_keras.load(run).evaluate("eval.split=validation")["metrics"]["mse"]
    assert found == float(rows(run)[1]["val_mse"]) > float(rows(unbroken)[-1]["val_mse"])
    assert max((run / "previews").iterdir()).name == "step-000000002.gif"
    assert not (run / "scores.json").exists()


def test_more_steps_continue_a_run_alone_and_up_to_a_damaged_clip(recipe, unbroken, tmp_path):
    run, refusals = shutil.copytree(unbroken, tmp_path / "run"), []
    second = before_supervising(6, lambda: refusals.append(vpk("train", recipe, "-o", run)))
    with second, damaged(recipe, 28):  # In step 10.
        result = vpk("train", recipe, "train.steps=12", "-o", run)
    assert "Another process is training" in refusals[0].stderr
    assert result.exit_code == 2
    assert f"error: 7.png is damaged.\nThe checkpoint of step 9 in {run} is intact" in result.stderr
    assert rows(run)[:4] == rows(unbroken)
    assert [row["step"] for row in rows(run)[4:]] == ["6", "8"]
    assert not np.array_equal(latest_state(run), latest_state(unbroken))
    assert [path.name[-5] for path in sorted(run.glob("checkpoints/*"))] == ["6", "9"]


HOLDING = """
import sys, filelock
with filelock.FileLock(sys.argv[1]):
    print(flush=True)
    sys.stdin.read()
"""


def test_a_second_process_is_refused_until_the_first_dies(recipe, unbroken, tmp_path):
    run = shutil.copytree(unbroken, tmp_path / "run")
    command = [sys.executable, "-c", HOLDING, run / ".lock"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        first.stdout.readline()
        before = snapshot(run)
        with pytest.raises(UserError, match="Another process is training"):
            vp_keras.train(recipe, output=run)
        assert snapshot(run) == before
        first.kill()

    vp_keras.train(recipe, output=run)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("train.accumulate=2", "train.batch_size × train.accumulate is 3 there, and 6 here"),
        ("train.precision=mixed_bfloat16", "train.precision is 'float32' there"),
        ("train.steps=4", "has trained 5 steps"),
    ],
)
def test_a_refused_resume_changes_no_file(recipe, unbroken, change, message):
    before = snapshot(unbroken)
    with pytest.raises(UserError, match=message):
        vp_keras.train(recipe, change, output=unbroken)
    assert snapshot(unbroken) == before
