import h5py
import numpy as np
import pytest

from vp_keras import UserError
from vp_keras.data.arrays import Arrays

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
