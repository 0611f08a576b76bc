"""That the written model trains and passes its test is in tests/testing."""

import tomllib
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.special import expit

from tests.layers.reference import assert_close, normal, randomise
from tests.testing.installing import installed
from vp_keras import registry
from vp_keras.cli import main
from vp_keras.recipes import Recipe


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)  # As `python -m` does.


def vpk(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def written(name):
    assert vpk("new-plugin", name).exit_code == 0
    project = tomllib.loads(Path(name, "pyproject.toml").read_text())["project"]
    assert not any("vp" in each for each in project["dependencies"])
    return installed(Path(name, "src").resolve(), project["name"], project["entry-points"])


@pytest.mark.parametrize("name", ["sample", "My-net_2", "null", "class"])
def test_its_recipe_builds_from_the_folder_that_holds_it(name):
    with written(name):
        model = Recipe(f"{name}/tiny", ["model.keep_bias=2"]).build()[0].model
        assert [type(cell) for cell in model.cells] == [registry.load("cells", name)] * 2
        assert model.cells[1].keep_bias == 2
        assert "Shifts the update gate" in vpk("show", name).stdout


def test_its_cell_is_a_gru():
    with written("sample"):
        cell = registry.load("cells", "sample")(3, kernel_size=1, keep_bias=0.5)
    x, h = normal(2, 4, 4, 5), normal(2, 4, 4, 3)
    cell.build(x.shape)
    w_x, w_h = (each.kernel.numpy()[0, 0] for each in randomise(cell).gates.convolutions.values())
    (x_z, x_r, x_n), (h_z, h_r, h_n) = np.split(x @ w_x, 3, -1), np.split(h @ w_h, 3, -1)
    z = expit(x_z + h_z + 0.5)
    assert_close(cell(x, (h,))[0], z * h + (1 - z) * np.tanh(x_n + expit(x_r + h_r) * h_n))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        *(
            (bad, "cannot name a plugin")
            for bad in ["", "3d", "a b", "a/b", "..", "a.b", "é", "a-"]
        ),
        ("a" * 33, "32 characters"),
        ("mim", "model named 'mim'"),
        ("ConvLSTM", "model named 'convlstm'"),
        ("st-lstm", "cell named 'st_lstm'"),
        ("numpy", "module named 'numpy'"),
        ("nowcast", "module named 'vpk_nowcast'"),
        ("mine", "mine exists"),
    ],
)
def test_a_refused_name_writes_nothing(tmp_path, name, message):
    Path("mine").mkdir()
    result = vpk("new-plugin", name)
    assert result.exit_code == 2
    assert message in result.stderr
    assert list(tmp_path.rglob("*")) == [tmp_path / "mine"]


def test_a_failed_write_leaves_nothing(tmp_path, monkeypatch):
    write = Path.write_text

    def until_full(path, *args, **kwargs):
        if path.name == "tiny.yaml":
            raise OSError("No space left on device")
        return write(path, *args, **kwargs)

    monkeypatch.setattr(Path, "write_text", until_full)
    assert vpk("new-plugin", "sample").exit_code == 2
    assert not list(tmp_path.iterdir())
