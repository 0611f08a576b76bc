import numpy as np
import pytest

from tests.plugins.benchmarks import layouts
from vp_keras import UserError
from vpk_benchmarks.hko7 import HKO7
from vpk_benchmarks.sevir import SEVIR

SHORT = {"context": 1, "horizon": 2}


def test_sevir_is_split_by_date_with_time_last(tmp_path):
    events = np.moveaxis(layouts.sevir(tmp_path), -1, 1)[..., None]
    splits = SEVIR(path=tmp_path, size=(8, 12)).open()
    assert [len(clips) for clips in splits.by_name().values()] == [25, 3, 3]
    assert np.array_equal(splits.train[7]["frames"], events[0, 7:32])
    assert np.array_equal(splits.validation[1]["frames"], events[1, 12:37])
    assert np.array_equal(splits.test[2]["frames"], events[2, 24:])
    assert splits.notes == ("SEVIR events used: 3 of 7. Files found: 1 of 2.",)


def test_sevirs_missing_pixels_are_masked_before_resizing(tmp_path):
    events = layouts.sevir(tmp_path)
    frames = SEVIR(path=tmp_path, size=(2, 3), incomplete_events=True).open().test[4]["frames"]
    assert np.isnan(frames[..., 0]).mean(0).tolist() == [[1, 0, 0], [0, 0, 0]]
    observed = events[3, ..., 12:37]
    assert np.nanmean(frames) == pytest.approx(observed[observed < 255].mean(), abs=2)


def test_a_faulty_catalog_is_located(tmp_path):
    layouts.sevir(tmp_path)
    text = (catalog := tmp_path / "CATALOG.csv").read_text()
    for old, new, fault in (
        ("time_utc", "time", "no column 'time_utc'"),
        ("A.h5,2,", "A.h5,two,", r"CATALOG.csv:3 cannot be read"),
        ("A.h5,2,", "A.h5,6,", "does not fit CATALOG.csv"),
    ):
        catalog.write_text(text.replace(old, new))
        with pytest.raises(UserError, match=fault):
            SEVIR(path=tmp_path).open()


def test_hko7_clips_cross_midnight_but_no_gap_and_no_split(tmp_path):
    splits = HKO7(path=layouts.hko7(tmp_path), size=(8, 8), **SHORT).open()
    expected = {"train": [10, 11, 14], "validation": [19], "test": [22, 27]}
    for name, clips in splits.by_name().items():
        found = np.array([clips[i]["frames"][:, 0, 0, 0] for i in range(len(clips))])
        pixels = np.add.outer(expected[name], range(3))
        assert found == pytest.approx(70 * pixels / 255 - 10, abs=1e-5)
    assert splits.notes == ("HKO-7 days found: 4 of 5 listed.",)


@pytest.mark.parametrize("side", [8, 4])
def test_hko7s_masked_pixels_have_no_data_and_colour_no_neighbour(tmp_path, side):
    frame = HKO7(path=layouts.hko7(tmp_path), size=(side, side), **SHORT).open().test[0]["frames"]
    expected = np.full((side, side), 70 * 22 / 255 - 10)
    expected[side // 2 :, side // 2 :] = np.nan
    np.testing.assert_allclose(frame[0, ..., 0], expected, atol=0.02)


def test_hko7_refuses_a_day_in_two_lists_and_a_bad_mask(tmp_path):
    mask = layouts.hko7(tmp_path) / "radarPNG_mask/2015/01/01/RAD150101100000.mask"
    mask.write_bytes(b"no zlib")
    with pytest.raises(UserError, match=r"RAD150101100000.mask is not the mask"):
        HKO7(path=tmp_path, **SHORT).open()
    mask.unlink()
    with pytest.raises(UserError, match=r"RAD150101100000.mask is missing"):
        HKO7(path=tmp_path, **SHORT).open()
    (tmp_path / "hko7_rainy_test_days.txt").write_text("20090501, 1\n")
    with pytest.raises(UserError, match="20090501, which another list has too"):
        HKO7(path=tmp_path, **SHORT).open()
