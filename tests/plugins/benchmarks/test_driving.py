import shutil

import h5py
import numpy as np
import pytest

from tests.plugins.benchmarks import layouts
from tests.plugins.benchmarks.layouts import firsts, flat, shades
from vp_keras import UserError
from vpk_benchmarks.cityscapes import Cityscapes
from vpk_benchmarks.kitti import KITTI

SMALL = {"size": (8, 10), "context": 2}


def bordered(colour, width):
    """16 high, with white outside the 24 central columns."""
    pixels = flat(255, 16, width)
    pixels[:, width // 2 - 12 : width // 2 + 12] = colour
    return pixels


@pytest.mark.parametrize("version", [2, 4, 5])
def test_no_window_crosses_from_one_hickled_drive_to_the_next(tmp_path, version):
    splits = KITTI(path=layouts.kitti(tmp_path, version), **SMALL).open()
    assert firsts(splits) == {"train": [10, 11, 14], "validation": [51, 54], "test": [90]}
    assert splits.test[0]["frames"][2, 0, 0] == pytest.approx([92 / 255, 0, 1])
    assert "KITTI's own" in splits.notes[-1]


def test_hickled_frames_are_resized(tmp_path):
    clip = KITTI(path=layouts.kitti(tmp_path), size=(4, 4), context=2).open().train[2]
    assert (clip["frames"].shape, shades(clip)) == ((3, 4, 4, 3), [14, 15, 16])


def test_a_pickled_list_of_sources_is_refused(tmp_path):
    with h5py.File(layouts.kitti(tmp_path) / "kitti_hkl/sources_val.hkl", "w") as file:
        file["data_0"] = np.array([b"(lp0\nVcity-c\np1\na."])
    with pytest.raises(UserError, match=r"sources_val.hkl must name a drive for each of 7"):
        KITTI(path=tmp_path, **SMALL).open()


@pytest.mark.parametrize("padding", [0, 8])
def test_caltech_gives_every_third_frame_cropped_in_rgb(tmp_path, padding):
    frames = [bordered((10 * n, 100, 200), 40) for n in range(1, 11)]
    layouts.write_seq(layouts.kitti(tmp_path) / "caltech/set10/V000.seq", frames, padding)
    splits = KITTI(path=tmp_path / "kitti_hkl", **SMALL).open()
    expected = np.stack([flat((red, 100, 200), 8, 10) for red in (30, 60, 90)])
    assert len(splits.test) == 1
    assert np.abs(255 * splits.test[0]["frames"] - expected).max() < 4


def test_caltech_can_be_hickled_and_a_short_file_is_named(tmp_path):
    layouts.write_hickles(layouts.kitti(tmp_path) / "other", "test", 200, ["set10-V000"] * 3)
    assert firsts(KITTI(tmp_path / "other", path=tmp_path, **SMALL).open())["test"] == [200]
    layouts.write_seq(file := tmp_path / "caltech/V000.seq", [flat(0)] * 12)
    file.write_bytes(file.read_bytes()[:4000])
    with pytest.raises(UserError, match=r"V000.seq is cut short, at \d of 12"):
        KITTI(path=tmp_path, **SMALL).open()


def test_raw_drives_are_split_as_prednet_does_and_cropped(tmp_path):
    for drive in (1, 5, 104):
        for camera, n in ((camera, n) for camera in (2, 3) for n in range(3)):
            place = f"2011_09_26/2011_09_26_drive_{drive:04}_sync/image_0{camera}/data/{n:010}.png"
            layouts.save(tmp_path / place, bordered(drive + n if camera == 3 else 0, 52))
    splits = KITTI(path=tmp_path, **SMALL).open()
    assert firsts(splits) == {"train": [1], "validation": [5], "test": [104]}
    assert np.unique(np.rint(255 * splits.test[0]["frames"])).tolist() == [104, 105, 106]
    assert KITTI.recognises(tmp_path)


def test_cityscapes_is_cut_at_gaps_and_every_30_frames(tmp_path):
    splits = Cityscapes(path=layouts.cityscapes(tmp_path), size=(4, 4), horizon=27).open()
    expected = {"train": [0, 1, 30, 31, 100, 101], "validation": [140], "test": [200]}
    assert firsts(splits) == expected
    assert shades(splits.train[3]) == list(range(31, 60))


def test_cityscapes_can_be_scored_on_val_without_validating_on_it(tmp_path):
    root = layouts.cityscapes(tmp_path) / "leftImg8bit_sequence"
    shutil.rmtree(root / "test")
    with pytest.raises(UserError, match="no test snippets"):
        Cityscapes(path=root).open()
    splits = Cityscapes(path=root, size=(4, 4), test="val").open()
    assert firsts(splits) == {"train": [0, 30], "validation": [100], "test": [140]}
