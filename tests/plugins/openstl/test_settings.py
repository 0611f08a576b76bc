"""Where settings come from, and how tensors are matched to them."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from tests import openstl_vectors
from tests.openstl_vectors import GOLDEN, NAMES
from tests.plugins.openstl.saving import UNUSED, experiment, save
from vp_keras import UserError, registry
from vp_keras.recipes import Recipe
from vpk_openstl.checkpoint import Checkpoint, read_checkpoint
from vpk_openstl.configs import read_config
from vpk_openstl.importer import OpenSTL

CONFIG = '''\
"""As those in OpenSTL's configs folder."""
method = 'PredRNN'
# model
num_hidden = '8,8,8'
filter_size: int = 3
patch_size = 2
stride = layer_norm_off = 1
lr = -5e-4
'''


def convert(tensors, config, **options):
    return OpenSTL(**options).convert(Checkpoint(tensors, {}, False), {"c.json": config})


def written(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("name", UNUSED)
def test_unused_tensors_may_be_absent(name):
    tensors, config, _ = openstl_vectors.read(name)
    unused = {key for key in tensors if re.search(UNUSED[name], key)}
    assert unused
    fewer = {key: tensors[key] for key in tensors.keys() - unused}
    assert convert(fewer, config).recipe == convert(tensors, config).recipe


@pytest.mark.parametrize("name", UNUSED)
def test_each_faulty_tensor_is_named(name):
    tensors, config, _ = openstl_vectors.read(name)
    config.pop("mlp_ratio", None)
    with pytest.raises(UserError, match=r"Left over: adapter\.weight"):
        convert(tensors | {"adapter.weight": np.ones(1)}, config)
    for key in [key for key in tensors if not re.search(UNUSED[name], key)][::7]:
        without = {other: value for other, value in tensors.items() if other != key}
        for faulty in (without, *(without | {key: v} for v in spoilt_forms(tensors[key]))):
            with pytest.raises(UserError, match=re.escape(key)):
                convert(faulty, config)


def spoilt_forms(tensor):
    return tensor[1:], tensor[None], tensor * np.nan


@pytest.mark.parametrize("name", NAMES)
def test_the_tensors_tell_the_model_when_only_the_shape_is_given(name):
    tensors, config, _ = openstl_vectors.read(name)
    assert convert(tensors, {}, in_shape=(4, 1, 16, 16)).recipe == convert(tensors, config).recipe


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("predrnn", {"method": "PredRNNv2"}, "method PredRNNv2 cannot be imported"),
        ("predrnn", {"method": "E3DLSTM"}, "method E3DLSTM cannot be imported"),
        ("predrnn", {"method": "ConvLSTM"}, r"Left over: cell_list\.0\.conv_m"),
        ("predrnn", {"stride": 2}, "stride is 2 in c.json"),
        ("predrnn", {"num_hidden": "8,4,8"}, "share one width"),
        ("predrnn", {"num_hidden": "8,x"}, "num_hidden is '8,x' in c.json"),
        ("predrnn", {"num_hidden": [8] * 300}, "at most 256"),
        ("predrnn", {"num_hidden": [16000] * 200}, "wrong shape"),
        ("predrnn", {"in_shape": None}, "in_shape=.*dataname="),
        ("predrnn", {"in_shape": [4, 16, 16]}, r"in_shape is \[4, 16, 16\]"),
        ("predrnn", {"aft_seq_length": None, "total_length": 4}, "total_length must be over"),
        ("mim", {"in_shape": [4, 1, 32, 16]}, r"ct_weight is \(16, 8, 8\), not \(16, 16, 8\)"),
        ("simvp_gsta", {"model_type": "IncepU"}, "model_type IncepU cannot be imported"),
    ],
)
def test_bad_settings(name, settings, message):
    tensors, config, _ = openstl_vectors.read(name)
    with pytest.raises(UserError, match=message):
        convert(tensors, config | settings)


def test_training_settings_carry_over_and_simvp_has_no_regulariser():
    tensors, config, _ = openstl_vectors.read("tau")
    config |= {"alpha": 0.3, "drop": 0.1, "drop_path": 0.2}
    model = convert(tensors, config).recipe["model"]
    assert (model["divergence_weight"], model["dropout"]) == (0.3, 0.1)
    assert model["drop_path"] == [0.01, 0.2]
    assert convert(tensors, config, method="SimVP").recipe["model"]["divergence_weight"] == 0


@pytest.mark.parametrize(
    ("checkpoint", "config", "options", "expected"),
    [
        ("a.pth", "configs/kth/P.py", {}, ("kth", 10, 20, (128, 128, 1))),
        ("kth40_predrnn_one.pth", "P.py", {}, ("kth", 10, 40, (128, 128, 1))),
        ("mmnist_predrnn.pth", None, {}, ("moving_mnist", 10, 10, (64, 64, 1))),
        ("kth_a.pth", "P.py", {"dataname": "mmnist"}, ("moving_mnist", 10, 10, (64, 64, 1))),
        ("kth_a.pth", "P.py", {"in_shape": (2, 1, 8, 12)}, ("arrays", 2, 20, (8, 12, 1))),
    ],
)
def test_the_data_set_gives_the_shape_that_a_py_lacks(
    checkpoint, config, options, expected, tmp_path
):
    file = written(tmp_path / checkpoint, (GOLDEN / "predrnn.pth").read_bytes())
    found = OpenSTL(**options).read(file, config and written(tmp_path / config, CONFIG))
    data = found.data
    assert (found.recipe["data"]["type"], data.context, data.horizon, data.frame_shape) == expected


@pytest.mark.parametrize(
    ("checkpoint", "config", "dataname", "named"),
    [
        ("a.pth", "configs/weather/t2m_5_625/P.py", None, "weather"),
        ("a.pth", "P.py", "sevir_vil", "sevir_vil"),
        ("kinetics400_predrnn.pth", "P.py", None, "kinetics"),
    ],
)
def test_standardised_sets_are_refused_without_a_range(
    checkpoint, config, dataname, named, tmp_path
):
    file = written(tmp_path / checkpoint, (GOLDEN / "predrnn.pth").read_bytes())
    importer = OpenSTL(dataname=dataname, in_shape=(12, 1, 32, 64))
    with pytest.raises(UserError, match=f"standardises {named},"):
        importer.read(file, written(tmp_path / config, CONFIG))


def test_the_command_line_beats_the_config_which_beats_the_experiments_file(tmp_path):
    tensors = read_checkpoint(experiment(tmp_path, "predrnn", aft_seq_length=5)).tensors
    file = save(tmp_path / "checkpoints" / "latest.pth", {"state_dict": tensors})
    config = written(tmp_path / "c.json", "\ufeff" + json.dumps({"aft_seq_length": 6}))
    assert OpenSTL().read(file, None).data.horizon == 5
    assert OpenSTL().read(file, config).data.horizon == 6
    assert OpenSTL(aft_seq_length=7).read(file, config).data.horizon == 7


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.py", "a = 1\nopen('touched', 'w')", r"c\.py:2 is not `name = literal`"),
        ("c.py", "a = open('touched', 'w')", r"c\.py:1 is not"),
        ("c.py", "import os", r"c\.py:1 is not"),
        ("c.py", "a, b = 1, 2", r"c\.py:1 is not"),
        ("c.py", "a = (", "cannot be read"),
        ("c.py", b"a = '\xe9'", "cannot be read"),
        ("c.json", "[1]", "one JSON object"),
        ("c.yaml", "a: 1", "not a config"),
        pytest.param("c.py", "a = " + "-" * 50_000 + "1", "cannot be read", id="deep py"),
        pytest.param("c.json", "[" * 50_000, "cannot be read", id="deep json"),
        pytest.param("c.json", " " * 1_000_001, "over 1,000,000 bytes", id="size"),
    ],
)
def test_bad_configs_are_refused_and_never_run(name, content, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match=message):
        read_config(written(Path(name), content))
    assert not Path("touched").exists()


def test_only_openstls_human36m_is_taken_for_bgr():
    tensors = read_checkpoint(GOLDEN / "cases" / "simvp.pth").tensors

    def reordered(**options):
        return "BGR" in convert(tensors, {"pre_seq_length": 3}, **options).notes[-1]

    assert reordered(dataname="human")
    assert not reordered(dataname="human", colours="rgb")
    assert not reordered(dataname="kitticaltech")


def test_each_table_has_a_recipe_for_each_model_with_its_convention_and_figure():
    for table in ("moving_mnist", "kth", "taxibj", "human36m"):
        for model in ("convlstm", "predrnn", "predrnnpp", "mim", "e3d_lstm", "simvp", "tau"):
            values = Recipe(name := f"openstl/{table}/{model}").tree.plain()
            assert (values["data"]["type"], values["model"]["type"]) == (table, model)
            assert values["eval"]["convention"] == "openstl"
            assert re.search(r"Published.*mse_sum \d", registry.load("recipes", name).read_text())
