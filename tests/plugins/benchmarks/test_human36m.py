import numpy as np
import pytest

from tests.plugins.benchmarks import layouts
from tests.plugins.benchmarks.layouts import firsts, shades
from vp_keras import UserError
from vpk_benchmarks.human36m import Human36M


def test_mim_takes_every_tenth_frame_of_walking_from_the_centre(tmp_path):
    splits = Human36M(path=layouts.human36m(tmp_path), size=(8, 8), context=1, horizon=2).open()
    expected = {"train": [0, 2, 4, 6, 8, 10], "validation": [80, 90], "test": [120, 130]}
    assert firsts(splits) == expected
    assert np.unique(np.rint(255 * splits.test[1]["frames"])).tolist() == [130, 134, 138]
    assert splits.description.time_step == 0.2


def test_openstl_takes_the_listed_clips_whole(tmp_path):
    splits = Human36M("openstl", (32, 32), path=layouts.human36m(tmp_path)).open()
    centres = {
        name: [round(255 * clips[i]["frames"][0, 16, 16, 0]) for i in range(len(clips))]
        for name, clips in splits.by_name().items()
    }
    assert centres == {"train": [122, 44], "validation": [80], "test": [124]}
    assert shades(splits.test[0]) == [255] * 8
    assert "share subjects and frames" in splits.notes[-1]


def test_faults_in_the_lists_are_located(tmp_path):
    (layouts.human36m(tmp_path) / "images/S8_Walking_1.60457274_000016.jpg").unlink()
    with pytest.raises(UserError, match=r"S8_Walking_1.60457274 from frame 1 to 36"):
        Human36M("openstl", path=tmp_path).open()
    (tmp_path / "train.txt").write_text("\nS1_Walking\n")
    with pytest.raises(UserError, match=r"train.txt:2 is not like"):
        Human36M("openstl", path=tmp_path).open()
    with pytest.raises(UserError, match="one to four of"):
        Human36M(validation_subjects=(9,))
