import h5py
import netCDF4
import numpy as np
import pytest
import tifffile

from tests.data.files import corners, counting, whole
from vp_keras import UserError
from vp_keras.data.arrays import Arrays
from vp_keras.data.statistics import fitted

CLIPS = np.random.default_rng(0).random((5, 4, 6, 7, 2), "float32")


def opened(path, **options):
    return Arrays(path=path, context=2, horizon=2, **options).open()


def saved(folder, array):
    np.save(folder / "a.npy", array)
    return folder / "a.npy"


@pytest.mark.parametrize("axes", ["NTHWC", "NTCHW", "TNHWC", "NHWCT"])
@pytest.mark.parametrize("suffix", [".npy", ".npz", ".h5"])
def test_every_layout_and_format_gives_the_same_clips(tmp_path, axes, suffix):
    stored, path = CLIPS.transpose(["NTHWC".index(a) for a in axes]), tmp_path / f"a{suffix}"
    if suffix == ".h5":
        with h5py.File(path, "w") as file:
            file.create_dataset("a/b", data=stored, compression="gzip" if axes[0] == "T" else None)
    else:
        (np.save if suffix == ".npy" else np.savez_compressed)(path, stored)
    splits = opened(path, axes=axes)
    found = [clips[i]["frames"] for clips in splits.by_name().values() for i in range(len(clips))]
    assert np.array_equal(found, CLIPS)


def test_uint8_is_a_picture_unless_a_range_is_declared(tmp_path):
    stored = np.arange(12, dtype="uint8").reshape(12, 1, 1)
    path = saved(tmp_path, stored)
    assert opened(path, axes="THW").test[0]["frames"].ravel() * 255 == pytest.approx([8, 9, 10, 11])
    splits = opened(path, axes="THW", range=(0, 10))
    assert splits.test[0]["frames"].ravel().tolist() == [8, 9, 10, 11]
    assert "outside data.range" in splits.notes[0]


@pytest.mark.parametrize(
    ("array", "options", "message"),
    [
        (CLIPS, {}, r"shaped \(5, 4, 6, 7, 2\)\. Name its 5 axes"),
        (CLIPS, {"axes": "NTHW"}, "Name its 5 axes"),
        (CLIPS, {"axes": "NTHHC"}, "must have T, H and W"),
        (CLIPS * 255, {"axes": "NTHWC"}, r"float32 from .* data\.range"),
        ((CLIPS * 900).astype("uint16"), {"axes": "NTHWC"}, r"uint16 from .* data\.range"),
        (CLIPS * np.nan, {"axes": "NTHWC"}, "no data at any pixel"),
        (np.array([{"pickled": 1}]), {"axes": "THW"}, "cannot be read as an array"),
        (np.zeros((0, 4, 4)), {"axes": "THW"}, "holds no frames"),
    ],
)
def test_what_cannot_be_known_is_refused(tmp_path, array, options, message):
    with pytest.raises(UserError, match=message):
        opened(saved(tmp_path, array), **options)


def test_several_keys_are_listed(tmp_path):
    np.savez(tmp_path / "a.npz", video=CLIPS, times=np.arange(4))
    with pytest.raises(UserError, match="It holds: video, times"):
        opened(tmp_path / "a.npz", axes="NTHWC")
    splits = opened(tmp_path / "a.npz", axes="NTHWC", key="video")
    assert np.array_equal(splits.test[0]["frames"], CLIPS[4])


def test_a_truncated_file_is_named(tmp_path):
    path = saved(tmp_path, CLIPS)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(UserError, match=r"a\.npy cannot be read"):
        opened(path, axes="NTHWC")


@pytest.mark.parametrize("shift", [1, 3])
def test_rows_that_are_overlapping_windows_are_kept_apart(tmp_path, shift):
    windows = (shift * np.arange(30)[:, None] + np.arange(4)).astype("uint8")
    splits = opened(saved(tmp_path, windows[..., None, None]), axes="NTHW")
    train, validation, test = (
        np.ravel([clips[i]["frames"] for i in range(len(clips))]) * 255
        for clips in splits.by_name().values()
    )
    assert 0.5 < validation.min() - train.max() < shift + 0.5
    assert 0.5 < test.min() - validation.max() < shift + 0.5
    assert (
        "share frames" in opened(saved(tmp_path, windows[:3, :, None, None]), axes="NTHW").notes[0]
    )


@pytest.mark.parametrize("shift", [1, 2])
def test_shuffled_windows_are_split_as_if_they_were_in_order(tmp_path, shift):
    windows = (shift * np.arange(30)[:, None] + np.arange(4)).astype("uint8")[..., None, None]
    options = {"axes": "NTHW", "range": (0, 255)}
    expected = corners(opened(saved(tmp_path, windows), **options))
    splits = opened(saved(tmp_path, np.random.default_rng(0).permutation(windows)), **options)
    assert corners(splits) == expected
    assert "shuffled" in splits.notes[0]
    assert not any("flatter" in note for note in splits.notes)


@pytest.mark.parametrize("seed", range(5))
def test_windows_drawn_sparsely_from_a_series_share_no_change_between_splits(tmp_path, seed):
    starts = np.random.default_rng(seed).choice(250, 50, replace=False)
    windows = (starts[:, None] + np.arange(4)).astype("uint8")[..., None, None]
    splits = opened(saved(tmp_path, windows), axes="NTHW", range=(0, 255))
    changes = [
        {int(value) for i in range(len(clips)) for value in clips[i]["frames"].ravel()[:-1]}
        for clips in splits.by_name().values()
    ]
    assert sum(map(len, changes)) == len(set.union(*changes))


def test_windows_that_come_round_again_keep_their_order_and_their_overlap_is_counted(tmp_path):
    starts = np.random.default_rng(0).permutation(20)
    windows = ((starts[:, None] + np.arange(4)) % 20).astype("uint8")[..., None, None]
    splits = opened(saved(tmp_path, windows), axes="NTHW", range=(0, 255))
    assert [clip[0] for clip in corners(splits)[-2:]] == starts[-2:].tolist()
    assert "2 of 2. Their scores flatter" in splits.notes[-1]


@pytest.mark.parametrize(("scored", "shared"), [([2, 3, 4, 5], True), ([0, 0, 3, 9], False)])
def test_a_named_split_that_shares_more_than_a_still_is_reported(tmp_path, scored, shared):
    for name, values in {"a": [0, 0, 2, 3], "b": [6, 7, 8, 9], "test": scored}.items():
        np.save(tmp_path / f"{name}.npy", np.array(values, "uint8")[:, None, None])
    notes = opened(tmp_path, axes="THW", test="test").notes
    assert any("1 of 1. Their scores flatter" in note for note in notes) == shared


@pytest.mark.parametrize("size", [None, (3, 3)])
def test_a_repeated_row_is_used_once(tmp_path, size):
    splits = opened(saved(tmp_path, CLIPS[[0, 1, 2, 3, 0]]), axes="NTHWC", size=size)
    assert splits.notes == ("Sequences left out as copies of others: 1.",)


def write_netcdf(path, values, minutes, gain):
    with netCDF4.Dataset(path, "w") as file:
        for name, size in zip(("lat", "lon", "time"), values.shape, strict=True):
            file.createDimension(name, size)
        file.createVariable("time", "i4", ["time"])[:] = minutes
        file["time"].units = "minutes since 2020-01-01 02:00:00 +02:00"
        rain = file.createVariable("rain", "i2", ("lat", "lon", "time"), zlib=True, fill_value=-1)
        rain.setncatts({"scale_factor": gain, "add_offset": 1.0, "units": "mm"})
        rain[:] = np.ma.array(np.nan_to_num(values), mask=np.isnan(values))


def test_each_netcdf_file_is_unpacked_as_the_netcdf_library_does(tmp_path):
    values = np.random.default_rng(0).uniform(1, 9, (3, 4, 5))
    values[0, 1, 2] = np.nan
    for name, gain in (("a.nc", 0.01), ("b.nc", 0.25)):
        write_netcdf(tmp_path / name, values, 10 * np.arange(5), gain)
    dataset = Arrays(path=tmp_path, key="rain", range=(0, 10))
    for name, frames in zip(("a.nc", "b.nc"), whole(dataset), strict=True):
        with netCDF4.Dataset(tmp_path / name) as file:
            expected = file["rain"][:].filled(np.nan).transpose(2, 0, 1)
        np.testing.assert_allclose(frames[..., 0], expected, rtol=1e-6)
    sequences, data, *_ = dataset.find()
    assert (data.units, data.time_step) == ("mm", 600)
    assert sequences[0].clock.label(1) == "2020-01-01 00:10:00"


def test_repeated_times_are_refused(tmp_path):
    write_netcdf(tmp_path / "a.nc", np.ones((3, 4, 3)), [0, 5, 5], 1.0)
    with pytest.raises(UserError, match=r"00:05:00 to 2020-01-01 00:05:00 at frame 2"):
        Arrays(path=tmp_path, key="rain", range=(0, 1)).find()


def test_a_gap_in_a_time_coordinate_cuts_the_windows(tmp_path):
    kept = np.delete(np.arange(30), 11)
    np.savez(tmp_path / "a.npz", x=counting(30)[kept], time=np.datetime64("2020-01-01") + kept)
    splits = opened(tmp_path / "a.npz", key="x", range=(0, 30))
    assert {tuple(np.diff(clip)) for clip in corners(splits)} == {(1, 1, 1)}
    assert "after 2020-01-11" in splits.notes[0]


def test_groups_are_sequences_that_can_be_held_out_by_name(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for number, event in enumerate(("may", "june", "july")):
            file[f"{event}/dbz"] = counting(8) + 10 * number
    options = {"key": "*/dbz", "axes": "THW", "range": (0, 30), "split": "time"}
    clips = corners(opened(tmp_path / "a.h5", test="june", **options))
    assert [clip[0] for clip in clips] == [20, 0, 24, 4, 10, 14]
    with pytest.raises(UserError, match=r"named 'jun'.*a\.h5:july/dbz"):
        opened(tmp_path / "a.h5", test=["jun"], **options)


def test_a_held_out_name_matches_an_accent_in_either_form(tmp_path):
    for start, name in enumerate(["ao\N{LATIN SMALL LETTER U WITH CIRCUMFLEX}t", "juin", "mai"]):
        np.save(tmp_path / f"{name}.npy", counting(2) + 10 * start)
    options = {"axes": "THW", "range": (0, 99), "context": 1, "horizon": 1}
    splits = Arrays(path=tmp_path, test="aou\N{COMBINING CIRCUMFLEX ACCENT}t", **options).open()
    assert corners(splits) == [[10, 11], [20, 21], [0, 1]]


def test_hdf5_attributes_apply_once_units_are_declared(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", data=counting(2)).attrs["scale_factor"] = 3
    options = {"path": tmp_path / "a.h5", "axes": "THW", "range": (0, 9)}
    assert whole(Arrays(**options))[0].max() == 1
    assert "used as stored" in Arrays(**options).find().notes[0]
    assert whole(Arrays(**options, units="m"))[0].max() == 3


def test_a_tiff_stack_is_an_array(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", counting(5, "uint16") * 999, photometric="minisblack")
    (frames,) = whole(Arrays(path=tmp_path, axes="THW", range=(0, 5000)))
    assert np.array_equal(frames[..., 0], counting(5, "uint16") * 999)


@pytest.mark.parametrize("text", ["0\n1.5\nnan\n", "\ufeff# mm\r\n0\r\n1.5\r\nNaN\r\n\r\n"])
def test_a_lookup_file(tmp_path, text):
    (tmp_path / "table.txt").write_text(text, newline="")
    options = {"axes": "THW", "lookup": tmp_path / "table.txt", "range": (0, 2)}
    (frames,) = whole(Arrays(path=saved(tmp_path, counting(3)), **options))
    np.testing.assert_equal(frames[:, 0, 0, 0], [0, 1.5, np.nan])
    with pytest.raises(UserError, match="integers 0 to 2, but the data is uint8 from 0 to 3"):
        whole(Arrays(path=saved(tmp_path, counting(4)), **options))


def test_a_models_scale_comes_from_the_training_clips_alone(tmp_path):
    clips = CLIPS * [1, 1000] + [0, 500]
    clips[3:] *= 2
    clips[0, 0, 0, 0] = np.nan
    data = fitted(opened(saved(tmp_path, clips), axes="NTHWC", range=(0, 4000)))
    expected = [np.nanmin(clips[:3], (0, 1, 2, 3)), np.nanmax(clips[:3], (0, 1, 2, 3))]
    np.testing.assert_allclose(data.scale, expected, rtol=1e-6)


def test_months_are_in_time_order_and_declared_options_hold_for_all(tmp_path):
    for month, name in enumerate(("jan", "feb", "mar")):
        write_netcdf(
            tmp_path / f"{name}.nc", np.ones((3, 4, 4)), 99 * month + np.arange(4), month + 1
        )
        with netCDF4.Dataset(tmp_path / f"{name}.nc", "a") as file:
            file.set_auto_maskandscale(False)
            file["rain"][0, 0, 0] = -999
    dataset = Arrays(path=tmp_path, key="rain", range=(0, 1), no_data=-999)
    assert [each.name[-6:-3] for each in dataset.find().sequences] == ["jan", "feb", "mar"]
    assert [np.isnan(frames).sum() for frames in whole(dataset)] == [1, 1, 1]


def test_two_files_that_overlap_share_no_frame_between_splits(tmp_path):
    np.save(tmp_path / "a.npy", counting(150)[:100])
    np.save(tmp_path / "b.npy", counting(150)[50:])
    splits = opened(tmp_path, axes="THW", range=(0, 150))
    seen = [
        {value for i in range(len(clips)) for value in clips[i]["frames"].ravel()}
        for clips in splits.by_name().values()
    ]
    assert sum(map(len, seen)) == len(set.union(*seen))


def test_uneven_undated_times_cut_nothing(tmp_path):
    np.savez(tmp_path / "a.npz", x=counting(40), time=np.logspace(0, 9, 40))
    assert len(opened(tmp_path / "a.npz", key="x", axes="THW").train) == 29


def test_files_of_many_rows_are_held_out_by_name(tmp_path):
    (tmp_path / "train").mkdir()
    for number, name in enumerate(("train/test", "val", "test")):
        np.save(tmp_path / f"{name}.npy", counting(8).reshape(2, 4, 4, 5) + 10 * number)
    splits = opened(tmp_path, axes="NTHW", range=(0, 30), validation="val.npy", test="test")
    assert [clip[0] for clip in corners(splits)] == [0, 4, 10, 14, 20, 24]
