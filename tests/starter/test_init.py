from pathlib import Path

import numpy as np
import pytest
from ruamel.yaml import YAML

import vp_keras
from tests.data.files import counting, write_frames
from tests.samples import sliding_bar, vpk, write_video
from tests.testing.installing import installed
from vp_keras import UserError, registry
from vp_keras.files import write_text
from vp_keras.models import InUnits
from vp_keras.recipes import Recipe
from vp_keras.starter import draft_recipe

RANDOM = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def initialised(data, *overrides):
    """Returns the recipe that `vpk init` would write, and its data as read from that file."""
    file = Path("recipes/r.yaml")
    write_text(file, draft_recipe(Path(data), overrides, "recurrent").text(file.parent))
    return YAML(typ="safe").load(file), Recipe(file).build()[0].data.open()


def test_axes_are_asked_for_and_then_followed(tmp_path):
    stored = RANDOM.integers(0, 256, (6, 23, 3, 100, 100), "uint8")
    np.save("a.npy", stored)
    result = vpk("init", "a.npy")
    assert result.exit_code == 2
    assert "data.axes" in result.stderr
    assert not (tmp_path / "recipe.yaml").exists()
    _, splits = initialised("a.npy", "data.axes=NTCHW")
    last = splits.test[len(splits.test) - 1]["frames"]
    assert np.array_equal(np.rint(last * 255), stored[5, -15:].transpose(0, 2, 3, 1))


@pytest.mark.parametrize(
    ("scale", "shift", "expected"),
    [(1, 0, None), (1e-6, 0, [0, 1e-6]), (255, 0, [0, 255]), (73, 231, [230, 310])],
)
def test_floats_keep_their_scale(scale, shift, expected):
    stored = RANDOM.random((60, 6, 6), "float32") * scale + shift
    np.save("a.npy", stored)
    recipe, splits = initialised("a.npy", "data.axes=THW")
    assert recipe["data"].get("range") == expected
    assert np.array_equal(splits.test[0]["frames"][-1, ..., 0], stored[-1])


def test_a_path_with_spaces_and_a_slash_is_written_relative_to_the_recipe(tmp_path):
    write_frames(tmp_path / "my frames #1: a", counting(120))
    recipe, splits = initialised("my frames #1: a/")
    assert recipe["data"]["path"] == "../my frames #1: a"
    assert splits.test[0]["frames"][-1].mean() * 255 == pytest.approx(119)


@pytest.mark.parametrize(("frames", "window"), [(6, (1, 1)), (9, (2, 1)), (24, (3, 4))])
def test_the_window_shrinks_to_fit(tmp_path, frames, window):
    data = initialised(write_frames(tmp_path / "f", counting(frames)))[1].description
    assert (data.context, data.horizon) == window


def test_a_window_that_was_asked_for_does_not(tmp_path):
    write_frames(tmp_path / "f", counting(24))
    with pytest.raises(UserError, match=r"has 24\. A clip needs 10.*one of 30"):
        initialised("f", "data.context=5", "data.horizon=5")


def test_a_likely_no_data_mark_is_asked_about():
    stored = RANDOM.random((30, 6, 6), "float32")
    stored[:, 0] = -9999
    np.save("a.npy", stored)
    with pytest.raises(UserError, match=r"data\.no_data=-9999"):
        initialised("a.npy", "data.axes=THW")
    recipe, splits = initialised("a.npy", "data.axes=THW", "data.no_data=-9999")
    assert recipe["data"]["range"] == [0, 1]
    assert np.isnan(splits.train[0]["frames"]).mean() == pytest.approx(1 / 6)


def test_the_users_own_split_folders_are_kept(tmp_path):
    for index, folder in enumerate(["test", "train", "train", "val"]):
        write_video(tmp_path / "v" / folder / f"{index}.mkv", sliding_bar(20 + index))
    recipe, splits = initialised("v")
    assert recipe["data"]["channels"] == 1
    lengths = [[span.stop for span in clips.spans] for clips in splits.by_name().values()]
    assert lengths == [[21, 22], [23], [20]]


@pytest.fixture(scope="module")
def still_scenes(tmp_path_factory):
    """Two classes of still videos, which a model of any task can train on."""
    folder = tmp_path_factory.mktemp("still")
    for number in range(6):
        still = np.random.default_rng(number).integers(0, 256, (1, 16, 16, 1), "uint8")
        write_video(folder / "ab"[number % 2] / f"{number}.mkv", still.repeat(16, axis=0))
    return folder


@pytest.mark.parametrize("name", registry.names("models"))
def test_every_model_gets_a_recipe_unless_it_needs_more_than_frames(still_scenes, name):
    if set(registry.load("models", name).needs) - {"frames", "valid", "label", "clean"}:
        with pytest.raises(UserError, match=r"centres|The model needs"):
            vp_keras.init(still_scenes, model=name)
        return
    draft = draft_recipe(still_scenes, [], name)
    model = Recipe(draft.values).build()[0].model
    data = draft.splits.description
    assert (type(model), data.task) == (registry.load("models", name), model.task)
    if model.task == "prediction" and "starts from nothing" not in draft.findings[0]:
        still = draft.splits.test[0]["frames"][None, :2]
        np.testing.assert_allclose(model(still, horizon=1), still[:, -1:], atol=1e-5)
    else:
        InUnits(model, data)


@pytest.mark.parametrize(("name", "bare"), [("savp", True), ("advected", False), ("mim", False)])
def test_a_model_that_starts_from_nothing_says_so(still_scenes, name, bare):
    draft = draft_recipe(still_scenes, ["train.optimizer.learning_rate.peak=0.5"], name)
    assert ("starts from nothing" in draft.text(Path())) == bare
    train = draft.values["train"]
    assert ("validate_first" in train) != bare
    assert train["optimizer"]["learning_rate"] == {"type": "one_cycle", "peak": 0.5, "warmup": 0.1}


def test_a_model_that_trains_on_crops_does_not_normalise_over_the_frame(still_scenes):
    np.save("large.npy", RANDOM.integers(0, 256, (40, 200, 200), "uint8"))

    def model(name, *overrides):
        values = draft_recipe(Path("large.npy"), ["data.axes=THW", *overrides], name).values
        assert values["train"]["augment"][0]["type"] == "crop"
        return values["model"]

    assert model(None)["norm"] == model("advected")["predictor"]["norm"] == "none"
    assert model(None, "model.norm=channel")["norm"] == "channel"
    assert draft_recipe(still_scenes, [], "convlstm").values["model"]["norm"] == "channel"


def test_a_model_that_needs_centres_gets_the_data_type_that_reads_them(tmp_path):
    for number in range(3):
        write_video(tmp_path / "v" / f"{number}.mkv", sliding_bar(9, number))
        rows = "".join(f"{t},bar,{t + 4},7\n" for t in range(9))
        write_text(tmp_path / "v" / f"{number}.csv", "frame,entity,x,y\n" + rows)
    draft = draft_recipe(tmp_path / "v", [], "cvp")
    assert [draft.data[key] for key in ("type", "context", "horizon")] == ["tracked", 1, 7]
    assert "centres" in draft.splits.description.fields


def drafted_for_a_plugin(data, name, recipe, *overrides):
    """Returns what `vpk init --model own` chooses, if the plugin has only the recipe `name`."""
    site, package = Path("site").resolve(), f"own_{name}_recipes"
    write_text(site / package / "__init__.py", "")
    write_text(site / package / "own" / f"{name}.yaml", recipe)
    entries = {"models": {"own": "vpk_predrnn.models:ConvLSTM"}, "recipes": {"own": package}}
    with installed(site, "own", {f"vp_keras.{k}": v for k, v in entries.items()}):
        return draft_recipe(data, overrides, "own").values


def test_a_plugins_tiny_recipe_is_made_residual_and_keeps_its_optimiser(still_scenes):
    tiny = "model: {type: own, layers: 1}\ntrain: {optimizer: {beta_1: 0.5, learning_rate: 9}}\n"
    values = drafted_for_a_plugin(still_scenes, "tiny", tiny)
    assert (values["model"]["layers"], values["model"]["residual"]) == (1, True)
    optimizer = values["train"]["optimizer"]
    assert (optimizer["beta_1"], optimizer["learning_rate"]["type"]) == (0.5, "one_cycle")


def test_a_plugins_start_recipe_is_followed_except_where_the_user_chose(still_scenes):
    start = (
        "data: {type: videos, size: [2, 2], context: 2, horizon: 3}\n"
        "model: {type: own, filters: 3, layers: 1}\n"
        "train: {batch_size: 5, optimizer: {type: adam, learning_rate: 0.25}}\n"
    )
    values = drafted_for_a_plugin(still_scenes, "start", start, "model.layers=2")
    assert values["model"] == {"type": "own", "filters": 3, "layers": 2}
    assert (values["data"]["context"], values["data"]["horizon"]) == (2, 3)
    assert values["data"]["size"] == [4, 4]
    assert (values["train"]["batch_size"], values["train"]["optimizer"]["learning_rate"]) == (
        5,
        0.25,
    )


def test_a_recipe_is_never_overwritten_and_mistakes_are_named(tmp_path):
    write_frames(tmp_path / "f", counting(24))
    (tmp_path / "mine.yaml").write_text("mine")
    assert vpk("init", "f", "-o", "mine.yaml").exit_code == 2
    assert (tmp_path / "mine.yaml").read_text() == "mine"
    assert "Did you mean 'no_data'" in vpk("init", "f", "data.nodata=3").stderr
    assert "Did you mean 'mim'" in vpk("init", "f", "--model", "mimm").stderr
    assert not (tmp_path / "recipe.yaml").exists()


def test_real_radar(real_data):
    folder = real_data / "radar"
    with pytest.raises(UserError, match=r"has 3\..*one of 6"):
        initialised(folder / "fmi_20170509")
    with pytest.raises(UserError, match=r"data\.no_data=255"):
        initialised(folder / "mch_20150515")
    data = initialised(folder / "radar_events_128.h5")[1].description
    assert (data.units, data.range, data.time_step) == ("dBZ", (0, 60), 300)
    np.testing.assert_equal(data.decode(np.array([0, 104, 255], "uint8")), [0, 20, np.nan])
