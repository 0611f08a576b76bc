import unicodedata
from pathlib import Path

import pytest

import vp_keras
from vp_keras import UserError, registry
from vp_keras.components import options
from vp_keras.recipes import Recipe, to_yaml
from vp_keras.recipes.manual import describe

NESTED = """\
data:
  type: videos
  path: clips
model:
  type: recurrent
  cell: {type: st_lstm, filters: 8}
  layers: 3
train:
  optimizer: {type: adam, learning_rate: 1e-3}
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def built(text, *overrides, name="my.yaml"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return Recipe(name, overrides).build()


@pytest.mark.parametrize("name", registry.names("recipes"))
def test_every_packaged_recipe_builds_and_its_resolved_form_is_stable(name):
    _, resolved = Recipe(name).build()
    assert built(to_yaml(resolved))[1] == resolved


def test_every_named_model_has_a_tiny_recipe():
    wanted = {f"{name}/tiny" for name in registry.names("models") if name != "recurrent"}
    assert wanted <= set(registry.names("recipes"))


@pytest.mark.parametrize("kind", [kind for kind in registry.KINDS if kind != "recipes"])
def test_every_option_has_help(kind):
    for name in registry.names(kind):
        cls = registry.load(kind, name)
        lines = describe(cls, name).splitlines()
        for option in options(cls):
            at = max(i for i, line in enumerate(lines) if line.startswith(f"  {option}: "))
            assert lines[at + 1].startswith(" " * 6), (name, option)


def test_nested_components_are_built_and_defaults_written_out():
    parts, resolved = built(NESTED, "model.cell.kernel_size=3")
    assert [(cell.filters, cell.kernel_size) for cell in parts.model.cells] == [(8, 3)] * 3
    assert parts.train.optimizer.learning_rate == 0.001
    assert resolved["model"]["cell"]["norm"] == "none"


def test_paths_are_relative_to_where_they_were_written(tmp_path):
    assert built(NESTED, name="sub/base.yaml")[0].data.path == tmp_path / "sub" / "clips"
    assert built("extends: sub/base.yaml")[0].data.path == tmp_path / "sub" / "clips"
    assert built(NESTED, "data.path=a #1", name="sub/b.yaml")[0].data.path == tmp_path / "a #1"


def test_mappings_merge_unless_their_type_changes():
    assert built("extends: mim/tiny\nmodel: {layers: 3}")[1]["model"]["filters"] == 16
    assert built("extends: mim/tiny\nmodel: {type: mim}")[1]["model"]["filters"] == 16
    assert built("extends: mim/tiny", "model=mim")[1]["model"]["filters"] == 16
    assert built("extends: mim/tiny\nmodel: {type: predrnn}")[1]["model"]["filters"] == 64
    model = Recipe("mim/tiny", ["model.layers=3", "model.type=predrnn"]).build()[1]["model"]
    assert (model["type"], model["filters"], model["layers"]) == ("predrnn", 64, 3)


def test_overrides_reach_lists_and_names():
    cells = "model.cell=[{type: convlstm, filters: 4}, {type: ghu, filters: 4}]"
    changes = cells, "model.layers=null", "model.cell.1.filters=6", "model.loss=[mse, mae]"
    parts, _ = built(NESTED, *changes, "model.loss.1.weight=2", "train.steps=1e3")
    assert [cell.filters for cell in parts.model.cells] == [4, 6]
    assert [(term.name, term.weight) for term in parts.model.terms] == [("mse", 1), ("mae", 2)]
    assert parts.train.steps == 1000


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + NESTED.replace("\n", "\r\n").encode(),
        NESTED.encode("utf-16"),
        NESTED.replace("1e-3", "0.001"),
        "---\n" + NESTED.replace("1e-3", "'1e-3'") + "eval:\n",
        NESTED.replace("{type: st_lstm, filters: 8}", "{<<: {filters: 8}, type: st_lstm}"),
    ],
)
def test_other_ways_of_saving_give_the_same_recipe(saved):
    assert built(saved)[1] == built(NESTED)[1]


@pytest.mark.parametrize("on_disk", ["NFC", "NFD"])
@pytest.mark.parametrize("typed", ["NFC", "NFD"])
def test_an_accent_finds_its_file_in_either_form(tmp_path, on_disk, typed):
    folder, name = (unicodedata.normalize(form, "météo") for form in (on_disk, typed))
    clips = tmp_path / folder / "clips"
    clips.mkdir(parents=True)
    Path(folder, "base.yaml").write_text(NESTED)
    for parts, _ in (
        built(NESTED.replace("clips", f"{name}/clips")),
        built(NESTED, f"data.path={name}/clips"),
        built(f"extends: {name}/base.yaml"),
    ):
        assert parts.data.path.samefile(clips)


@pytest.mark.parametrize(
    ("monitor", "name"),
    [("crps", "crps_fair"), ("{type: crps}", "crps_fair"), ("{type: crps, fair: false}", "crps")],
)
def test_crps_picks_weights_by_its_fair_form_unless_told_otherwise(monitor, name):
    parts, resolved = built(f"{NESTED}  monitor: {monitor}\n", "eval.metrics=[crps]")
    assert (parts.train.monitor.name, parts.eval.metrics[0].name) == (name, "crps")
    assert built(to_yaml(resolved))[0].train.monitor.name == name


def test_all_problems_are_reported_with_their_lines():
    with pytest.raises(UserError) as caught:
        built(
            NESTED.replace("videos", "vidoes").replace("filters: 8", "filters: 8, kernal_size: 3")
        )
    assert str(caught.value) == (
        "my.yaml has 2 problems\n\n"
        "my.yaml:2: data.type\n"
        "  No dataset is named 'vidoes'. Did you mean 'videos'?\n"
        "  Run `vpk ls datasets` to see those installed.\n\n"
        "my.yaml:6: model.cell.kernal_size\n"
        "  st_lstm has no option 'kernal_size'. Did you mean 'kernel_size'?\n"
        "  Its options: filters, kernel_size, norm, use_bias."
    )


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("trian.steps=1", "Did you mean 'train'"),
        ("train.steps=0", r"command line: train.steps\n.*greater than or equal to 1"),
        ("train.steps=true", "cannot be true"),
        ("train.steps", "not an override"),
        ("train.optimizer.learning_rate=-1", "greater than 0"),
        ("train.optimizer.learning_rate=.nan", "finite"),
        ("train.optimizer.learning_rate=cosine", "cosine needs 'peak'"),
        ("data.size=64", r"a list, such as \[64, 64\]"),
        ("model.cell.kernel_size=4", r"model.cell.kernel_size\n  It must be odd"),
        ("model.cell.norm=layer", "'none', 'channel' or 'full'"),
        ("model.cell=null", "Name one of"),
        ("eval.metrics=[]", "empty"),
        ("eval.metrics=[mse, pnsr]", r"eval.metrics.1.type\n.*'psnr'"),
        ("train=3", "must be a mapping"),
    ],
)
def test_bad_values(override, message):
    with pytest.raises(UserError, match=message):
        built(NESTED, override)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("data.size=[100000, 100000]", "less than or equal to 16384"),
        ("data.size=[10000, 10000]", "not 8 frames of 10,000×10,000"),
        ("data.horizon=1e6", "less than or equal to 10000"),
        ("data.held_out_clips=1e9", "less than or equal to 1000000"),
        ("model.filters=1e6", "The model is too large"),
        ("model.patch_size=1e4", "The model is too large"),
        ("model.layers=1e6", "less than or equal to 256"),
        ("train.batch_size=1e5", r"train.batch_size\n  An update may have 16,384 clips"),
        ("train.accumulate=1e5", r"train.accumulate\n  An update may have 16,384 clips"),
        ("train.steps=1e12", "less than or equal to 2147483647"),
    ],
)
def test_absurd_sizes_are_refused_before_anything_is_written(override, message):
    with pytest.raises(UserError, match=message):
        vp_keras.train("mim/tiny", override, "model.kernel_size=7", output="run")
    assert not Path("run").exists()


BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(25))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("data:\n  type: [a\nmodel: 1", r"my.yaml:3: not valid YAML.*from line 2"),
        ("data: 1\ndata: 2", r"my.yaml:2: .*duplicate key.*\nKeep one"),
        ("data:\n\ttype: videos", r"my.yaml:2: .*\nUse spaces, not tabs"),
        ("data:\n  path: {{ folder }}", "my.yaml:2: a key must be a name"),
        ("data: &itself [*itself]", "over 10,000 values"),
        ("", "not a recipe"),
        (b"data: caf\xe9\n", "UTF-8"),
        ("extends: my.yaml", "extends itself"),
        ("extends: mim/tinny", r"my.yaml:1: extends: .*'mim/tiny'"),
        ("data: !!python/object/apply:os.mkdir [made]", "cannot have YAML tags"),
        pytest.param(BOMB, "over 10,000 values", id="aliases"),
        pytest.param(BOMB + "a25: 1", "over 10,000 values", id="aliases under a duplicate key"),
        pytest.param(BOMB + "? *a25\n: 1", "a key must be a name", id="aliases as a key"),
        pytest.param(f"a: &a {'x' * 2000}\nb: [{'*a,' * 99}]", "characters", id="aliases of text"),
        pytest.param("a: " + "[" * 2000 + "]" * 2000, "levels deep", id="nesting"),
        pytest.param("#" * 200_000, "over 100,000 bytes", id="size"),
    ],
)
def test_bad_files(text, message):
    with pytest.raises(UserError, match=message):
        built(text)
    assert not Path("made").exists()
