"""Which task `vpk init` takes a folder to be for."""

import itertools

import numpy as np
import pytest

from tests.classification.toy import stamped
from tests.data.files import write_frames
from tests.plugins.benchmarks import layouts
from tests.samples import sliding_bar, write_video
from vp_keras import UserError
from vp_keras.starter import draft_recipe


def videos(folder, names, each=3, frames=6):
    for number, (name, n) in enumerate((name, n) for name in names for n in range(each)):
        stamped(folder / name / f"{n}.mkv", number, frames)
    return folder


@pytest.mark.parametrize(
    "names",
    [
        ["waving", "clapping"],
        ["class_0", "class_1"],
        ["train/a_cat", "train/dog", "val/a_cat", "val/dog"],
    ],
)
def test_named_folders_are_classes_unless_a_predictor_is_asked_for(tmp_path, names):
    draft = draft_recipe(videos(tmp_path, names), [], None)
    assert (draft.data["type"], draft.task) == ("classes", "classification")
    assert "add --model convlstm" in draft.findings[0]
    assert draft_recipe(tmp_path, [], "mim").data["type"] == "videos"
    assert draft_recipe(tmp_path, ["data.horizon=1"], None).task == "prediction"


@pytest.mark.parametrize("names", [["cam1", "cam2"], ["2020-05", "2020-06"], ["set_a", "set_b"]])
def test_numbered_folders_are_not_unless_a_classifier_is(tmp_path, names):
    draft = draft_recipe(videos(tmp_path, names), [], None)
    assert draft.task == "prediction"
    assert "add --model cpnet" in draft.findings[0]
    assert draft_recipe(tmp_path, [], "cpnet").splits.description.classes == tuple(names)


@pytest.mark.parametrize(("names", "each"), [(["train", "val", "test"], 3), (["sea", "sky"], 2)])
def test_splits_and_small_folders_are_not_classes(tmp_path, names, each):
    draft = draft_recipe(videos(tmp_path, names, each), [], None)
    assert draft.task == "prediction"
    assert not any("class" in finding for finding in draft.findings)


@pytest.mark.parametrize(
    ("name", "task"), [("{}.png", "classification"), ("2020050112{}5.png", "prediction")]
)
def test_folders_of_frames_can_be_classes_but_not_if_they_are_timed_scans(tmp_path, name, task):
    for number in range(6):
        folder = tmp_path / ("north", "south")[number % 2] / f"event {number}"
        write_frames(folder, np.full((6, 4, 4), number, "uint8"), list(map(name.format, range(6))))
    assert draft_recipe(tmp_path, [], None).task == task


def test_a_clip_spans_much_of_a_video_and_a_person_stays_in_one_split(tmp_path):
    for number in range(12):
        name = f"{('run', 'walk')[number % 2]}/take{number}_person{number // 2 % 3}.mkv"
        write_video(tmp_path / name, sliding_bar(24, number) // (number + 1))
    draft = draft_recipe(tmp_path, [], None)
    assert [draft.data[key] for key in ("context", "frame_stride", "channels")] == [8, 3, 1]
    assert [len(clips) for clips in draft.splits.by_name().values()] == [4, 4, 4]


@pytest.mark.parametrize(("tested", "counts"), [(9, [4, 4, 2]), (0, [6, 2, 2])])
def test_people_are_kept_apart_beside_a_test_folder_unless_it_mixes_them(tmp_path, tested, counts):
    takes = [*(("train", person) for person in (0, 1, 0, 1)), ("test", tested)]
    for number, (name, (split, person)) in enumerate(itertools.product(("run", "walk"), takes)):
        stamped(tmp_path / split / name / f"take{number}_person{person}.mkv", number)
    draft = draft_recipe(tmp_path, [], None)
    assert [len(clips) for clips in draft.splits.by_name().values()] == counts
    assert any("flatter" in finding for finding in draft.findings) == (tested == 0)


def test_kth_is_recognised_before_its_folders_are_taken_for_classes(tmp_path):
    layouts.kth_frames(tmp_path)
    assert draft_recipe(tmp_path, ["data.context=2", "data.horizon=2"], None).data["type"] == "kth"
    with pytest.raises(UserError, match="a class needs 3"):
        draft_recipe(tmp_path, [], "cpnet")
