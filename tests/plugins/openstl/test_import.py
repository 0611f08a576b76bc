"""`vpk import openstl`, and what a user then does with the run."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import vp_keras
from tests import openstl_vectors
from tests.openstl_vectors import GOLDEN
from tests.plugins.openstl.saving import UNUSED, experiment, prefixed, save
from tests.samples import snapshot, vpk
from vp_keras.layers import forced_algorithm


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def direct():
    """As `direct_convolution`, but for one test, so that the vectors never get it."""
    with forced_algorithm("direct"):
        yield


@pytest.fixture
def uncompiled():
    """For one call of a tiny model, compiling takes longer than running. The vectors compile."""
    tf.config.run_functions_eagerly(True)
    yield
    tf.config.run_functions_eagerly(False)


def succeeds(*arguments):
    result = vpk(*arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


def check_forecast(arrays, key, *arguments, tolerance=1e-5):
    """Imports, and compares `vpk predict` with PyTorch. Returns what the import printed."""
    said = succeeds("import", "openstl", *arguments, "-o", "run")
    np.save("input.npy", arrays["input"])
    succeeds("predict", "run", "input.npy", "-o", "output.npy", "--no-clip")
    print(f"Largest error: {np.abs(np.load('output.npy') - arrays[key]).max():.1e}")
    np.testing.assert_allclose(np.load("output.npy"), arrays[key], rtol=0, atol=tolerance)
    return said


@pytest.mark.parametrize("name", openstl_vectors.NAMES)
def test_the_vectors_are_reproduced_with_nan_in_the_unused_tensors(name):
    tensors, config, arrays = openstl_vectors.read(name)
    if name == "predrnn":
        Path("c.json").write_text(json.dumps(config))
        arguments = GOLDEN / "predrnn.pth", "--config", "c.json"
    elif name == "tau":
        arguments = (GOLDEN / "tau.ckpt",)
    else:
        unused = (key for key in tensors if name in UNUSED and re.search(UNUSED[name], key))
        tensors |= {key: np.full(tensors[key].shape, np.nan) for key in unused}
        top = {"state_dict": prefixed("model.", tensors), "hyper_parameters": config}
        arguments = (save(Path("best.ckpt"), top),)
    said = check_forecast(arrays, "output", *arguments)
    assert ("Cells: fixed" in said) == ("output_legacy" in arrays)


@pytest.mark.parametrize(
    ("name", "cell"), [("convlstm", "memoryless_convlstm"), ("predrnnpp", "causal_lstm_gated_by_m")]
)
def test_a_pth_gets_the_legacy_cells_and_says_so(name, cell):
    arrays = openstl_vectors.read(name)[2]
    said = check_forecast(arrays, "output_legacy", experiment(Path(), name))
    assert f"Cells: legacy, `{cell}`" in said and "cells=fixed" in said
    assert cell in Path("run/recipe.yaml").read_text()


@pytest.mark.parametrize("case", sorted(file.stem for file in GOLDEN.glob("cases/*.npz")))
def test_other_sizes_match_pytorch(case, uncompiled):
    files = {file.suffix: file for file in GOLDEN.glob(f"cases/{case}.*")}
    config = files.get(".py") or files.get(".json")
    arguments = (files[".pth"], "--config", config) if config else (files[".ckpt"],)
    arrays = dict(np.load(files[".npz"]))
    if case in ("mim", "simvp"):  # Weights that were trained on BGR take and give RGB.
        arrays = {key: colours[..., ::-1] for key, colours in arrays.items()}
        arguments += ("colours=bgr",)
    check_forecast(arrays, "output", *arguments, tolerance=1e-4)


@pytest.mark.usefixtures("direct")
def test_the_run_scores_fine_tunes_and_exports(caplog):
    _, _, arrays = openstl_vectors.read("convlstm")
    run = vp_keras.import_run("openstl", experiment(Path(), "convlstm"), output="run")
    clips = np.random.default_rng(0).random((10, 7, 16, 16, 1), "float32")
    clips[-1, :4] = arrays["input"][0]
    np.save("clips.npy", clips)
    scores = json.loads(succeeds("eval", "run", "data.path=clips.npy", "--json"))["metrics"]
    squares = np.square(arrays["output_legacy"][0] - clips[-1, 4:])
    assert scores["mse_sum"] == pytest.approx(squares.sum() / 3, rel=1e-4)
    assert "was imported" in caplog.text

    before, tuning = snapshot(Path("run")), ["data.path=clips.npy", "train.steps=3"]
    assert vpk("train", "run/recipe.yaml", *tuning, "-o", "run").exit_code == 2
    assert snapshot(Path("run")) == before
    tuning += ["train.from_run=run", "train.keep=last", "train.validate_first=false"]
    tuned = vp_keras.train("run/recipe.yaml", *tuning, output="tuned")
    for old, new in zip(run.model.get_weights(), tuned.model.get_weights(), strict=True):
        assert 0 < np.abs(new - old).max() < 4e-4  # Three steps of Adam at 1e-4

    assert (run.export("model") / "saved_model.pb").exists()  # It checks itself against the run.


def test_physical_data_is_standardised_as_in_training(uncompiled):
    _, _, arrays = openstl_vectors.read("convlstm")
    file = experiment(Path(), "convlstm", dataname="weather_t2m_5_625")
    assert "mean=" in vpk("import", "openstl", file, "-o", "run").stderr
    scale = "range=[100,400]", "mean=280", "std=20", "units=K"
    run = vp_keras.import_run("openstl", file, *scale, output="run")
    forecast = run.predict(280 + 20 * arrays["input"])
    np.testing.assert_allclose(forecast, 280 + 20 * arrays["output_legacy"], rtol=0, atol=1e-3)


def test_options_and_recipe_keys_reach_the_run():
    file = experiment(Path(), "convlstm")
    options = "cells=fixed", "aft_seq_length=9", "data.type=videos", "train.steps=5"
    assert "Cells: fixed, `convlstm`" in succeeds("import", "openstl", file, *options, "-o", "run")
    recipe = Path("run/recipe.yaml").read_text()
    assert all(text in recipe for text in ("type: videos", "context: 4", "horizon: 9", "steps: 5"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["opnstl", "checkpoint.pth", "-o", "run"], "Did you mean 'openstl'"),
        (["openstl", "absent.pth", "-o", "run"], "absent.pth"),
        (["openstl", "checkpoint.pth", "-o", "."], "exists"),
        (["openstl", "checkpoint.pth", "-o", "checkpoint.pth"], "exists"),
        (["openstl", "checkpoint.pth", "cell=fixed", "-o", "run"], "Did you mean 'cells'"),
        (["openstl", "checkpoint.pth", "c.py", "-o", "run"], "'c.py' is not KEY=VALUE"),
        (["openstl", "checkpoint.pth", "data.context=2", "-o", "run"], "give the lengths"),
        (["openstl", "checkpoint.pth", "std=2", "-o", "run"], "range"),
        (["openstl", "checkpoint.pth", "method=PhyDNet", "-o", "run"], "PhyDNet"),
        (["openstl", "checkpoint.pth", "filter_size=5", "-o", "run"], "0.conv_x.0.weight is"),
    ],
)
def test_a_mistake_exits_2_and_writes_nothing(arguments, message):
    experiment(Path(), "convlstm")
    before = snapshot(Path())
    result = vpk("import", *arguments)
    assert result.exit_code == 2 and message in result.stderr
    assert snapshot(Path()) == before
