import numpy as np
import pytest
from ruamel.yaml import YAML

import vp_keras
from tests.data.files import counting, write_frames
from tests.samples import sliding_bar, vpk, write_video
from vp_keras import UserError, registry
from vp_keras.recipes import Recipe

RANDOM = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def initialised(data, *overrides, **options):
    """Returns the recipe that was written, and its data as read from that file."""
    vp_keras.init(data, *overrides, output="recipes/r.yaml", **options)
    with open("recipes/r.yaml") as file:  # noqa: PTH123
        return YAML(typ="safe").load(file), Recipe("recipes/r.yaml").build()[0].data.open()


def test_axes_are_asked_for_and_then_followed(tmp_path):
    stored = RANDOM.integers(0, 256, (6, 53, 3, 100, 100), "uint8")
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


GENERATIVE = "savp", "sv2p", "svg_lp", "wavelet_gan"


@pytest.mark.parametrize("name", GENERATIVE)
def test_a_generative_model_says_that_it_starts_from_nothing(tmp_path, name):
    recipe, _ = initialised(write_frames(tmp_path / "f", counting(60)), model=name)
    assert "starts from nothing" in (tmp_path / "recipes" / "r.yaml").read_text()
    assert ("validate_first" in recipe["train"]) == (name == "wavelet_gan")
    assert ("beta_1" in recipe["train"]["optimizer"]) == (name == "savp")


@pytest.mark.parametrize("name", sorted(set(registry.names("models")) - set(GENERATIVE)))
def test_any_other_predictor_starts_as_persistence_on_a_still_scene(tmp_path, name):
    still = RANDOM.integers(0, 256, (16, 16), "uint8")
    recipe, splits = initialised(write_frames(tmp_path / "f", [still] * 24), model=name)
    assert recipe["model"]["type"] == name
    context = splits.test[0]["frames"][None, :3]
    forecast = Recipe("recipes/r.yaml").build()[0].model(context, horizon=1)
    np.testing.assert_allclose(forecast, context[:, -1:], atol=1e-5)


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
