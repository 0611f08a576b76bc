import shutil

import numpy as np
import pytest

from tests.classification.toy import moving_square, stamped, stamps
from tests.data.files import write_frames
from tests.samples import write_video
from vp_keras import UserError
from vp_keras.data.classes import Classes
from vp_keras.data.mirroring import named_pairs
from vp_keras.data.stream import training_batches
from vp_keras.data.transforms import Flip, Reverse, Turn


def opened(folder, **options):
    return Classes(path=folder, **{"context": 2, "size": (4, 4), "channels": 1} | options).open()


def write(folder, *names):
    for number, name in enumerate(names):
        stamped(folder / f"{name}.mkv", number)


def test_each_class_gives_its_last_videos_to_each_held_out_split(tmp_path):
    write(tmp_path, *(f"b/{n}" for n in range(11)), "a/x", "a/deep/y", "a/z", "train/alone")
    splits = opened(tmp_path, test=0.2)
    assert splits.description.classes == ("a", "b", "train")
    assert stamps(splits) == {
        "train": dict.fromkeys(range(8), "b") | {12: "a", 14: "train"},
        "validation": {11: "a", 8: "b"},
        "test": {13: "a", 9: "b", 10: "b"},
    }
    assert "Classes with no test video: 1, such as 'train'." in splits.notes


@pytest.mark.parametrize(
    "form", ["{split}/{name}/{number}", "{name}/{split}/{number}", "{split}_set/{name}/{number}"]
)
def test_split_folders_are_kept_and_the_missing_one_comes_from_training(tmp_path, form):
    places = [(split, name) for name in "ab" for split in ("Test", "train", "train")]
    write(tmp_path, *(form.format(split=s, name=c, number=n) for n, (s, c) in enumerate(places)))
    assert stamps(opened(tmp_path)) == {
        "train": {1: "a", 4: "b"},
        "validation": {2: "a", 5: "b"},
        "test": {0: "a", 3: "b"},
    }


def test_a_test_folder_without_classes_is_not_scored(tmp_path):
    write(tmp_path, "test/unknown", *(f"train/{name}/{n}" for name in "ab" for n in range(3)))
    splits = opened(tmp_path)
    assert stamps(splits)["test"] == {3: "a", 6: "b"}
    assert "have no class: 1" in splits.notes[0]


def test_a_video_in_another_container_is_a_copy_too(tmp_path):
    write(tmp_path, *(f"{name}/{n}" for name in "ab" for n in range(3)))
    expected = stamps(opened(tmp_path))
    stamped(tmp_path / "a/last.avi", 0)
    assert stamps(splits := opened(tmp_path)) == expected
    assert "copies of others: 1" in splits.notes[0]


def test_no_copy_of_a_video_is_in_two_splits_or_two_classes(tmp_path):
    write(tmp_path, "test/a/0", *(f"train/{name}/{n}" for name in "ab" for n in range(3)))
    shutil.copy(tmp_path / "test/a/0.mkv", tmp_path / "train/a/00 copy.mkv")
    shutil.copy(tmp_path / "train/a/0.mkv", tmp_path / "train/b/other.mkv")
    splits = opened(tmp_path)
    assert stamps(splits) == {
        "train": {2: "a", 4: "b", 5: "b"},
        "validation": {3: "a", 6: "b"},
        "test": {0: "a"},
    }
    assert [len(clips) for clips in splits.by_name().values()] == [3, 2, 1]
    assert sum("left out" in note for note in splits.notes) == 2


def test_a_group_stays_in_one_split_whatever_its_classes(tmp_path):
    names = [f"{c}/{take}_p{person}" for c in "ab" for take in "xy" for person in range(3)]
    write(tmp_path, *names)
    people = [{names[n][-1] for n in s} for s in stamps(opened(tmp_path, group="p[0-9]")).values()]
    assert people == [{"0"}, {"1"}, {"2"}]


def test_frame_folders_and_videos_give_the_same_clips_cached_or_not(tmp_path):
    for way in ("left", "right"):
        for number in range(3):
            video = moving_square(way, number, frames=11)
            write_video(tmp_path / "videos" / way / f"{number}.mkv", video)
            write_frames(tmp_path / "frames" / way / str(number), video[..., 0])
    options = {"size": (12, 12), "context": 3, "frame_stride": 4}
    every = [
        opened(tmp_path / kind, cache_gb=room, **options)
        for kind in ("videos", "frames")
        for room in (0, 1)
    ]
    drawn = [[splits.train.draw(n, seed=3)["frames"] for n in range(4)] for splits in every]
    assert np.ptp(drawn, axis=0).max() == 0
    assert not np.array_equal(drawn[0][0], every[0].train.draw(0, seed=4)["frames"])
    whole = opened(tmp_path / "frames", **options | {"size": (16, 20)}).test[0]["frames"]
    assert np.array_equal(np.rint(255 * whole), moving_square("left", 2, frames=11)[1::4])


def test_the_cache_keeps_within_its_limit_and_follows_a_changed_file(tmp_path, monkeypatch):
    monkeypatch.setenv("VPK_CACHE", str(tmp_path / "cache"))
    write(tmp_path / "v", *(f"{name}/{n}" for name in "ab" for n in range(3)))
    stamps(opened(tmp_path / "v", cache_gb=100e-9))
    assert len(list((tmp_path / "cache").glob("*.npy"))) == 2  # Of 48 bytes each.
    stamped(tmp_path / "v/a/0.mkv", 77)
    assert stamps(opened(tmp_path / "v"))["train"] == {77: "a", 3: "b"}


def test_faults_are_named(tmp_path):
    write(tmp_path, *(f"{name}/{n}" for name in "ab" for n in range(2)))
    with pytest.raises(UserError, match=r"validation split has no video.*needs 3"):
        opened(tmp_path)
    with pytest.raises(UserError, match="2 to 2,000 classes"):
        opened(tmp_path / "a")
    with pytest.raises(UserError, match="at most 1 GiB: 16 frames"):
        opened(tmp_path, size=(4096, 4096), context=17)
    stamped(tmp_path / "a/2.mkv", 9)
    (tmp_path / "b/broken.mp4").write_text("no video")
    with pytest.raises(UserError, match=r"(?s)broken\.mp4.*skip_unreadable"):
        opened(tmp_path)
    assert "Unreadable videos left out: 1" in opened(tmp_path, skip_unreadable=True).notes[0]
    write(tmp_path / "s", "train/cat/0", "train/dog/0", "val/Cat/0")
    with pytest.raises(UserError, match=r"'Cat', which has no training video. Did you mean 'cat'"):
        opened(tmp_path / "s")


@pytest.mark.parametrize(
    ("classes", "pairs"),
    [
        (["SwipeLeft", "swipe_right", "upright"], [("SwipeLeft", "swipe_right")]),
        (["left to right", "right to left"], [("left to right", "right to left")]),
        (["Clockwise", "counter-clockwise"], [("Clockwise", "counter-clockwise")]),
        (["left", "right", "wave left"], None),
        (["links", "rechts"], None),
    ],
)
def test_mirror_pairs_are_taken_from_names_only_when_all_directions_pair_up(classes, pairs):
    assert named_pairs(classes) == pairs


def test_a_flip_swaps_labels_and_no_transform_teaches_wrong_ones(tmp_path):
    for way, name in {"left": "west", "right": "east", "=down": "south"}.items():
        for number in range(3):
            write_video(tmp_path / name / f"{number}.mkv", moving_square(way, number))
    options = {"size": (16, 20), "crop_area": (1, 1), "crop_aspect": (1, 1)}
    with pytest.raises(UserError, match="mirror_pairs"):
        Flip().check(opened(tmp_path, **options).description)
    with pytest.raises(UserError, match="Did you mean 'east'"):
        opened(tmp_path, mirror_pairs=[("eastt", "west")])
    splits = opened(tmp_path, mirror_pairs=[("east", "west")], **options)
    data = splits.description
    plain, flipped = (
        next(training_batches(splits.train, data, 24, 0, augment=augment).as_numpy_iterator())
        for augment in ([], [Flip()])
    )
    assert (plain["label"] != flipped["label"]).any()
    moves = np.rint(np.diff(flipped["frames"], axis=1).sum((1, 2, 4)) @ np.arange(20) / 9)
    names = [{-1: "west", 0: "south", 1: "east"}[move] for move in moves]
    assert names == [data.classes[label] for label in flipped["label"]]
    for transform in (Reverse(), Turn(), Flip("vertical")):
        with pytest.raises(UserError, match="label wrong"):
            transform.check(data)
