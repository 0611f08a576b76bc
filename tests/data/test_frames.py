import gzip

import h5py
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from tests.data.files import corners, counting, whole, write_frames
from vp_keras import UserError
from vp_keras.data import series_of
from vp_keras.data.frames import Frames

RANDOM = np.random.default_rng(0)
DEEP = RANDOM.integers(0, 2**16, (6, 7, 3)).astype("uint16")
AS_STORED = {"range": (0, 65535), "context": 1, "horizon": 2}


def test_frames_1_to_120_are_in_natural_order_whatever_else_is_there(tmp_path):
    write_frames(tmp_path, counting(120))
    (tmp_path / "7.png").rename(tmp_path / "7.PNG")
    for other in ("._3.png", ".DS_Store", "notes.txt", "Thumbs.db"):
        (tmp_path / other).write_text("not a frame")
    (frames,) = whole(Frames(path=tmp_path))
    assert frames[:, 0, 0, 0] * 255 == pytest.approx(np.arange(120))


def pgm(pixels, greatest):
    header = f"P5\n# obstime 1\n# {{ 5 5\n{pixels.shape[1]} {pixels.shape[0]}\n{greatest}\n"
    return header.encode() + pixels.astype(">u2" if greatest > 255 else "u1").tobytes()


@pytest.mark.parametrize(
    ("name", "pixels", "write"),
    [
        ("1.png", DEEP[..., 0], lambda path, x: Image.fromarray(x).save(path)),
        ("1.png", DEEP, lambda path, x: path.write_bytes(imagecodecs.png_encode(x))),
        ("1.tif", DEEP, lambda path, x: tifffile.imwrite(path, x, compression="lzw")),
        ("1.tiff", DEEP[..., 0] / np.float32(7), lambda path, x: Image.fromarray(x).save(path)),
        ("1.tif", DEEP, lambda p, x: tifffile.imwrite(p, x.transpose(2, 0, 1), photometric="rgb")),
        ("1.pgm", DEEP[..., 0], lambda path, x: path.write_bytes(pgm(x, 65535))),
        ("1.pgm", DEEP[..., 0] % 1024, lambda path, x: path.write_bytes(pgm(x, 1023))),
        ("1.pgm", DEEP[..., 0] % 101, lambda path, x: path.write_bytes(pgm(x, 100))),
        ("1.pgm.gz", DEEP[..., 0] % 256, lambda p, x: p.write_bytes(gzip.compress(pgm(x, 255)))),
        ("1.npy", DEEP, np.save),
    ],
)
def test_values_keep_their_depth(tmp_path, name, pixels, write):
    write(tmp_path / name, pixels)
    assert np.array_equal(whole(Frames(path=tmp_path, **AS_STORED))[0][0], np.atleast_3d(pixels))


@pytest.mark.parametrize("suffix", ["png", "gif", "tif"])
def test_a_palette_gives_indices_to_physical_data_and_colours_to_pictures(tmp_path, suffix):
    indices = np.array([[0, 3], [2, 255]], "uint8")
    palette = RANDOM.integers(0, 256, (256, 3)).astype("uint8")
    image = Image.fromarray(indices)
    image.putpalette(palette.tobytes())
    image.save(tmp_path / f"1.{suffix}", optimize=False)
    table = {"lookup": [0.0, 0.1, 2.5, None], "no_data": 255, "range": (0, 9)}
    np.testing.assert_equal(
        whole(Frames(path=tmp_path, **table))[0].ravel(), [0, np.nan, 2.5, np.nan]
    )
    assert whole(Frames(path=tmp_path))[0][0] * 255 == pytest.approx(palette[indices])


def test_pictures_lose_their_alpha_and_are_turned_upright(tmp_path):
    pixels = (DEEP >> 8).astype("uint8")
    exif = Image.Exif()
    exif[0x0112] = 6  # To be shown a quarter turn clockwise.
    Image.fromarray(pixels).convert("RGBA").save(tmp_path / "1.png", exif=exif)
    assert whole(Frames(path=tmp_path))[0][0] * 255 == pytest.approx(np.rot90(pixels, -1))
    grey = np.rot90(Image.fromarray(pixels).convert("L"), -1)
    assert whole(Frames(path=tmp_path, channels=1))[0][0, ..., 0] * 255 == pytest.approx(
        grey, abs=1
    )


@pytest.mark.parametrize(
    ("stem", "first"),
    [
        ("202002292355_fmi.radar_SUOMI1", "2020-02-29T23:55"),
        ("RAD_NL25_RAP_5min_202002292355", "2020-02-29T23:55"),
        ("AQC200602355F_00005.801", "2020-02-29T23:55"),
        ("RAD200229235500", "2020-02-29T23:55"),
        ("scan 2020-02-29T23-55-00Z", "2020-02-29T23:55"),
        ("20200229_2355", "2020-02-29T23:55"),
    ],
)
def test_usual_time_stamps_are_read_as_utc(tmp_path, stem, first):
    (series,) = series_of([tmp_path / f"{stem}.png"])
    assert series.clock.dated
    assert series.clock.ticks[0] == np.datetime64(first, "s").astype(int)


@pytest.mark.parametrize(
    "form", ["{}", "frame_{:06}", "{:010}", "20200101_{:04}", "clip7_{:03}", "{:04}_v2", "a{:08}"]
)
def test_counters_are_not_taken_for_times(tmp_path, form):
    files = [tmp_path / f"{form.format(number)}.png" for number in range(1, 50)]
    (series,) = series_of(files[::-1])
    assert not series.clock.dated
    assert series.files == files
    assert series.clock.breaks(0, 49) == []


def test_prefixes_in_one_folder_are_separate_sequences(tmp_path):
    names = [f"clip{clip}_{t}.png" for clip in (1, 2) for t in range(3)]
    sequences = whole(Frames(path=write_frames(tmp_path, counting(6), names), **AS_STORED))
    assert [each[:, 0, 0, 0].tolist() for each in sequences] == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize("lost", [9, 18, 21])
def test_no_clip_spans_a_missing_frame(tmp_path, dated, lost):
    # The series runs over midnight, where its names jump as numbers.
    times = np.datetime64("2020-12-31T23:00") + 5 * np.arange(24)
    names = [f"{t.item():%Y%m%d%H%M}.png" if dated else f"{i}.png" for i, t in enumerate(times)]
    (write_frames(tmp_path, counting(24), names) / names[lost]).unlink()
    splits = Frames(path=tmp_path, **AS_STORED).open()
    assert {tuple(np.diff(clip)) for clip in corners(splits)} == {(1, 1)}
    assert splits.description.time_step == (300 if dated else None)
    assert "Gaps in time: 1" in splits.notes[0]
    assert "Windows lost: 2" in splits.notes[0]


def test_a_time_format_of_the_users_own(tmp_path):
    names = [f"x {day:02}.{month:02}.2021.png" for day, month in ((30, 1), (31, 1), (1, 2))]
    dataset = Frames(path=write_frames(tmp_path, counting(3), names), time_format="%d.%m.%Y")
    assert (whole(dataset)[0][:, 0, 0, 0] * 255).tolist() == [0, 1, 2]
    assert dataset.find().description.time_step == 86400


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("2.png", lambda path: Image.new("L", (9, 9)).save(path), r"2\.png is 9×9×1 uint8"),
        ("2.png", lambda path: Image.new("RGB", (5, 4)).save(path), r"2\.png is 4×5×3"),
        ("2.png", lambda path: path.write_bytes(b""), r"2\.png cannot be decoded"),
        ("2.png", lambda p: p.write_bytes(p.read_bytes()[:45]), r"2\.png cannot be decoded"),
        ("02.png", lambda path: Image.new("L", (5, 4)).save(path), "have the same number"),
    ],
)
def test_the_odd_frame_is_named(tmp_path, name, write, message):
    write(write_frames(tmp_path, counting(4)) / name)
    with pytest.raises(UserError, match=message):
        Frames(path=tmp_path).find()


def test_16_bit_frames_are_not_scaled_by_guesswork(tmp_path):
    with pytest.raises(UserError, match=r"uint16 from 0 to 3.*data\.range"):
        Frames(path=write_frames(tmp_path, counting(4, "uint16"))).find()


def test_no_data_is_masked_before_resizing(tmp_path):
    frame = np.full((8, 8), 104, "uint8")
    frame[:, 5:] = 255
    options = {"gain": 0.5, "offset": -32, "no_data": 255, "range": (0, 60), "size": (4, 4)}
    (frames,) = whole(Frames(path=write_frames(tmp_path, [frame]), **options))
    np.testing.assert_allclose(frames[0, 0, :, 0], [20, 20, 20, np.nan], rtol=1e-6)


def test_odim_files_tell_undetected_from_unobserved(tmp_path):
    with h5py.File(tmp_path / "T_PAAH21_202001011200.h5", "w") as file:
        file["dataset1/data1/data"] = np.array([[0, 255], [100, 70]], "uint8")
        what = {"gain": 0.5, "offset": -32.0, "nodata": 255.0, "undetect": 0.0}
        file.create_group("dataset1/data1/what").attrs.update(
            what | {"quantity": np.bytes_("DBZH")}
        )
    dataset = Frames(path=tmp_path, range=(-10, 70))
    np.testing.assert_equal(whole(dataset)[0].ravel(), [-10, np.nan, 18, 3])
    assert dataset.find().description.units == "dBZ"


def test_real_radar_files_agree_with_their_formulas(real_data):
    folder = real_data / "radar" / "fmi_20170509"
    options = {"gain": 0.5, "offset": -32, "no_data": 255, "range": (-32, 70)}
    stored = np.frombuffer(gzip.decompress(min(folder.iterdir()).read_bytes())[-1226 * 760 :], "u1")
    expected = np.where(stored == 255, np.nan, (stored - 64.0) / 2)
    np.testing.assert_equal(whole(Frames(path=folder, **options))[0][0].ravel(), expected)

    folder = real_data / "radar" / "knmi_20100826"
    with h5py.File(max(folder.iterdir())) as file:
        stored = file["image1/image_data"][:]
    (frames,) = whole(Frames(path=folder, key="image1/image_data", range=(0, 9)))
    expected = np.where(stored == 65535, np.nan, stored / 100)
    np.testing.assert_allclose(frames[-1, ..., 0], expected, rtol=1e-6)


@pytest.mark.parametrize(
    "stems",
    [
        ["u_0.0", "u_0.25", "u_0.5", "u_0.75", "u_1.0"],
        [f"{1305031102 + tenth / 10:.6f}" for tenth in range(25)],
        [f"20200101_{minute // 60:02}{minute % 60:02}" for minute in range(130)],
    ],
)
def test_decimals_and_minutes_from_midnight_are_one_unbroken_series(tmp_path, stems):
    files = [tmp_path / f"{stem}.png" for stem in stems]
    (series,) = series_of(files[::-1])
    assert series.files == files
    assert series.clock.breaks(0, len(files)) == []


@pytest.mark.parametrize(
    "stems",
    [
        [f"{day.item():%d-%m-%Y}" for day in np.datetime64("2021-01-01") + np.arange(365)],
        [f"{t:04}_cam{camera}" for t in range(50) for camera in range(4)],
    ],
)
def test_names_whose_time_is_unclear_are_asked_about(tmp_path, stems):
    with pytest.raises(UserError, match=r"data\.time_format"):
        series_of([tmp_path / f"{stem}.png" for stem in stems])


def test_day_folders_are_joined_where_time_runs_on(tmp_path):
    for day in (1, 2, 5):
        names = [f"202001{day:02}{hour:02}00.png" for hour in (0, 6, 12, 18)]
        write_frames(tmp_path / "2020" / f"{day:02}", counting(4), names)
    assert [len(each) for each in whole(Frames(path=tmp_path))] == [8, 4]
