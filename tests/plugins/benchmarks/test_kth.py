import numpy as np
import pytest

from tests.plugins.benchmarks.layouts import firsts, kth_frames
from tests.samples import write_video
from vp_keras import UserError
from vpk_benchmarks.kth import KTH

LIST = (
    "Training:   person11, 12\r\n\r\n"
    "person01_boxing_d1\t\tframes\t1-5, 8-11\r\n"
    "person13_handclapping_d3\t*missing*\r\n"
    "person16_boxing_d1\tframes\t2-10\r\n"
    "person17_running_d1\tframes\t3-12\r\n"
)


@pytest.fixture
def folder(tmp_path):
    """Each frame's brightness is its 1-based number, plus ten times its person's."""
    (tmp_path / "00sequences.txt").write_bytes(LIST.encode())
    for person, action in ((1, "boxing"), (16, "boxing"), (17, "running")):
        frames = np.broadcast_to(10 * person + np.arange(1, 13)[:, None, None, None], (12, 8, 8, 1))
        name = f"person{person:02}_{action}_d1_uncomp.avi"
        write_video(tmp_path / action / name, frames.astype("uint8"))
    return tmp_path


def test_windows_follow_the_persons_intervals_and_strides(folder):
    splits = KTH(path=folder, size=(8, 8), context=2, horizon=2).open()
    expected = {"train": [11, 12, 18], "validation": [163, 167], "test": [173, 176, 179]}
    assert firsts(splits) == expected


def test_a_test_person_cannot_validate():
    with pytest.raises(UserError, match="persons 1 to 16"):
        KTH(validation_persons=(17,))


def test_missing_persons_and_a_missing_list_are_reported(folder):
    with pytest.raises(UserError, match=r"no video of the validation persons, \[3\]"):
        KTH(path=folder, validation_persons=(3,), context=2, horizon=2).open()
    (folder / "00sequences.txt").unlink()
    with pytest.raises(UserError, match=r"00sequences\.txt is missing"):
        KTH(path=folder).open()


def test_the_real_list_has_four_intervals_for_each_video(real_data):
    splits = KTH(path=real_data / "kth", size=(32, 32)).open()
    assert [len(clips.spans) for clips in splits.by_name().values()] == [24, 4, 12]
    assert [span[1:] for span in splits.validation.spans][:2] == [(0, 120), (120, 208)]
    assert splits.notes == ("KTH videos found: 10 of 599.",)


def test_extracted_frames_break_at_a_missing_number_and_at_listed_edges(tmp_path):
    options = {"path": kth_frames(tmp_path), "size": (8, 8), "context": 2, "horizon": 2}
    assert firsts(KTH(**options).open()) == {
        "train": [11, 12, 17, 18, 19, 20, 21],
        "validation": [162, 167, 171],
        "test": [202, 208, 211],
    }
    (tmp_path / "00sequences.txt").write_text(LIST.replace("person17", "person20"))
    expected = {"train": [11, 12, 18], "validation": [162, 167], "test": [209]}
    assert firsts(KTH(**options).open()) == expected
