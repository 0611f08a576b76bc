import json
import shutil
import subprocess
import sys
from pathlib import Path

import av
import h5py
import numpy as np
import pytest
from PIL import Image

import vp_keras
from tests.samples import RECIPE, sliding_bar, snapshot, vpk, write_video

pytestmark = pytest.mark.usefixtures("direct_convolution")


@pytest.fixture
def here(trained, tmp_path, monkeypatch):
    """A copy of the trained folder, as the working folder."""
    monkeypatch.chdir(shutil.copytree(trained, tmp_path / "here"))
    return Path()


def test_a_moved_run_predicts_without_its_data(here):
    video = shutil.move("clips/0.mkv", "input.mkv")
    shutil.rmtree("clips")
    recipe = Path(shutil.move("run", "moved"), "recipe.yaml")
    recipe.write_text(recipe.read_text().replace("/clips", "/gone"))
    assert vpk("predict", "moved", video, "-o", "short.npy").exit_code == 0
    assert vpk("predict", "moved", video, "-o", "long.npy", "--horizon", 25).exit_code == 0
    short, long = np.load("short.npy"), np.load("long.npy")
    assert (long.shape, long.dtype) == ((25, 14, 18, 1), np.float32)
    np.testing.assert_allclose(long[:3], short, atol=1e-6)
    assert np.abs(short - sliding_bar(15)[12:] / 255).mean() < 0.15


def test_every_output_format_holds_the_forecast(here):
    def frames_of(path):
        with av.open(path) as container:
            return [frame.to_ndarray(format="rgb24")[..., :1] for frame in container.decode()]

    for name in ("a.npy", "a.h5", "a.mp4", "a.gif", "pictures"):
        assert vpk("predict", "run", "clips/0.mkv", "-o", name).stdout == f"{name}\n"
    expected = np.load("a.npy")
    with h5py.File("a.h5") as file:
        assert np.array_equal(file["prediction"], expected)
    pictures = [np.asarray(Image.open(f))[..., None] for f in sorted(here.glob("pictures/*.png"))]
    for frames in (pictures, frames_of("a.gif"), frames_of("a.mp4")):
        assert np.abs(np.array(frames) / 255 - expected).mean() < 0.02


def test_eval_prints_json_or_a_table_beside_persistence(here):
    scores = json.loads(vpk("eval", "run", "--json").stdout)
    assert scores == json.loads(Path("run/scores.json").read_text())
    # A bar 4 wide in 18 that has moved by 3, 6 and 9 differs in 6, 8 and 8 columns.
    assert scores["baselines_by_lead"]["persistence"]["mse"] == pytest.approx(np.r_[6, 8, 8] / 18)
    table = vpk("eval", "run").stdout
    assert f"{scores['metrics']['psnr']:.5g}" in table
    assert "0.33333" in table


def test_check_reports_and_writes_no_run(here):
    before = snapshot(here)
    words = vpk("check", "recipe.yaml").stdout.split()
    assert words[3:12] == ["train", "3", "21", "validation", "1", "2", "test", "1", "2"]
    assert f"{vp_keras.load('run').model.count_params():,}" in words
    assert Image.open(words[-1]).n_frames > 1
    assert snapshot(here) == before


@pytest.mark.parametrize("mode", ["infer", "train"])
def test_bench_needs_no_data(mode):
    small = "model={type: convlstm, filters: 4, layers: 1}", "data.size=[16,16]"
    result = json.loads(
        vpk("bench", "mim/kth", *small, "--mode", mode, "--batch", 3, "--json").stdout
    )
    assert (result["mode"], result["batch"]) == (mode, 3)
    assert min(result["seconds"], result["first_call_seconds"]) > 0
    assert result["peak_memory_bytes"] > 1e8


def test_ls_and_show():
    assert "mim/kth_small" in vpk("ls", "recipes").stdout.splitlines()
    assert 'equations: paper | openstl = "paper"' in vpk("show", "mim").stdout
    assert "steps: int = 2000" in vpk("show", "train").stdout
    assert "type: moving_mnist" in vpk("show", "demo").stdout


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train recipe.yaml model.filtres=3 -o new", "Did you mean 'filters'"),
        ("train absent.yaml -o new", "absent.yaml does not exist"),
        ("train recipe.yaml data.path=absent -o new", "command line: data.path"),
        ("train mim/kth_small -o new", "data.path\n  It is not set"),
        ("train recipe.yaml data.horizon=20 -o new", "has 12. A clip needs 23"),
        ("train recipe.yaml data.path=bad -o new", "broken.mp4 cannot be decoded"),
        ("train recipe.yaml data.size=[8,8] -o new", "11×11"),
        ("train recipe.yaml model.filters=9 -o run", "model.filters is 8 there, and 9 here"),
        ("train mim/tiny -o run", "belongs to another recipe"),
        ("train recipe.yaml data.path=other -o run", "trained on other data"),
        ("train recipe.yaml train.steps=50 -o run", "has trained 120 steps"),
        ("train recipe.yaml -o clips", "is not a run"),
        ("eval clips", "not a run folder"),
        ("eval run model.filters=4", "only `data` and `eval`"),
        ("eval run data.test=0.6", "frames from the train split"),
        ("eval run data.channels=3", "fit frames of (14, 18, 1)"),
        ("predict run absent.mp4 -o out.mp4", "absent.mp4 does not exist"),
        ("predict run bad/broken.mp4 -o out.mp4", "cannot be decoded"),
        ("predict run short.npy -o out.mp4", "has 2 frames, but a forecast needs 3"),
        ("predict run short.npy -o short.npy", "is the input"),
        ("predict run clips/0.mkv -o out.txt", "Cannot write"),
        ("predict run clips/0.mkv -o clips", "in use"),
        ("predict run clips/0.mkv -o run/best.weights.h5", "the run's weights"),
        ("predict run clips/0.mkv -o out.npy --seed -1", "The seed can be"),
        ("check recipe.yaml data.path=~nobody_here/x", "does not exist"),
        ("predict run clips/0.mkv -o out.npy --horizon 0", "1 to 10,000"),
        ("export run -o recipe.yaml", "is a file"),
        ("show mimm", "Did you mean 'mim'"),
    ],
)
def test_bad_input_exits_2_and_changes_nothing(here, command, message):
    Path("bad").mkdir()
    Path("bad/broken.mp4").write_text("not a video")
    write_video(Path("other/a.mkv"), sliding_bar(20))
    np.save("short.npy", sliding_bar(2))
    before = snapshot(here)
    result = vpk(*command.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert snapshot(here) == before


def test_the_same_command_on_a_finished_run_trains_no_further(here):
    before = snapshot(Path("run/checkpoints"))
    result = vpk("train", "recipe.yaml", "-o", "run")
    assert "persistence" in result.stdout
    assert "tensorboard --logdir run/logs" in result.stdout
    assert snapshot(Path("run/checkpoints")) == before


@pytest.mark.parametrize(("command", "code"), [("--help", 0), ("ls", 0), ("train bad.yaml", 2)])
def test_quick_answers_do_not_import_tensorflow(tmp_path, command, code):
    (tmp_path / "bad.yaml").write_text(RECIPE + "eval: [")
    program = "from vp_keras.cli import main; main()"
    arguments = [sys.executable, "-X", "importtime", "-c", program, *command.split()]
    result = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert result.returncode == code
    assert "click" in imported
    assert not imported & {"tensorflow", "keras"}
