import struct

import numpy as np
import pytest

from tests.samples import sliding_bar, write_video
from vp_keras import UserError
from vp_keras.data import decoded, listing, video_files
from vp_keras.data.videos import Videos
from vp_keras.description import Layout


def read(path, size=None, channels=3):
    sequence = decoded([path], size, channels)[0].sequence
    return sequence.read(0, len(sequence))


def noise(*shape, dtype="uint8"):
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)


def test_colour_frames_of_odd_size_come_back_exactly(tmp_path):
    frames = noise(5, 13, 17, 3)
    assert read(write_video(tmp_path / "a b.mkv", frames)) == pytest.approx(frames / 255)


def test_sixteen_bits_are_kept(tmp_path):
    frames = noise(3, 8, 8, 1, dtype="uint16")
    path = write_video(tmp_path / "deep.mkv", frames, layout="gray16le")
    assert read(path, channels=1) == pytest.approx(frames / 65535, abs=1e-7)


def test_rotation_is_honoured_before_resizing(tmp_path):
    frames = noise(2, 8, 16, 1)
    path = write_video(tmp_path / "phone.mov", frames, codec="png")
    raw = path.read_bytes()
    upright = struct.pack(">9i", 1 << 16, 0, 0, 0, 1 << 16, 0, 0, 0, 1 << 30)
    clockwise = struct.pack(">9i", 0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30)
    at = raw.index(upright, raw.index(b"tkhd"))
    path.write_bytes(raw[:at] + clockwise + raw[at + len(upright) :])
    expected = np.rot90(frames, -1, axes=(1, 2)) / 255
    assert read(path, channels=1) == pytest.approx(expected)
    assert read(path, (16, 8), channels=1) == pytest.approx(expected)


def test_a_file_is_decoded_once_and_again_when_it_changes(tmp_path, monkeypatch):
    path = write_video(tmp_path / "a.mkv", sliding_bar(4))
    first = read(path)
    with monkeypatch.context() as patch:
        patch.setattr(video_files, "frames_in", None)
        assert np.array_equal(read(path), first)
    assert len(read(write_video(path, sliding_bar(6)))) == 6


def test_every_broken_file_is_named(tmp_path):
    for name in ("good.mkv", "half.mkv", "half.avi"):
        path = write_video(tmp_path / name, noise(40, 32, 32, 3))
        if name != "good.mkv":
            path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "text.mov").write_text("not a video")
    with pytest.raises(UserError) as caught:
        Videos(path=tmp_path).open()
    named = {path.name for path in tmp_path.iterdir() if path.name in str(caught.value)}
    assert named == {"half.mkv", "half.avi", "empty.mp4", "text.mov"}


def test_unequal_sizes_ask_for_a_size_and_then_work(tmp_path):
    write_video(tmp_path / "a.mkv", noise(6, 8, 8, 3))
    write_video(tmp_path / "b.mkv", np.full((6, 8, 12, 3), 51, "uint8"))
    with pytest.raises(UserError, match=r"a\.mkv is 8×8, but .*b\.mkv is 8×12"):
        Videos(path=tmp_path, context=1, horizon=1).open()
    splits = Videos(path=tmp_path, size=(4, 6), context=1, horizon=1).open()
    assert splits.test[1]["frames"] == pytest.approx(np.full((2, 4, 6, 3), 0.2), abs=0.005)
    assert splits.description.time_step == 0.1


def test_listing_is_natural_and_skips_hidden_and_other_files(tmp_path):
    a_run = "run/manifest.json", "run/recipe.yaml", "run/previews/1.mp4"
    for name in ("10.MP4", "2.mp4", "._2.mp4", "notes.txt", ".trash/1.mp4", "sub/1.mp4", *a_run):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = [path.relative_to(tmp_path).as_posix() for path in listing(tmp_path, {".mp4"})]
    assert found == ["2.mp4", "10.MP4", "sub/1.mp4"]


@pytest.mark.parametrize(
    ("name", "frames"),
    [
        ("carphone_pristine.mp4", 120),
        ("ucf101_sample.avi", 164),
        ("roadtrip-vp92-10bit.webm", 72),
        ("bbb_176x144_128kbps_15fps_h263.3gp", 15),
        ("small_input.y4m", 5),
        ("bair/bair_00000.gif", 30),
    ],
)
def test_real_files_give_all_their_frames_and_the_same_last_ones(real_data, name, frames):
    path = real_data / "clips" / name
    whole = read(path, (24, 32))
    assert whole.shape == (frames, 24, 32, 3)
    assert np.array_equal(video_files.last_frames(path, 3, (24, 32), 3, Layout()), whole[-3:])


def test_unreadable_videos_are_skipped_only_on_request_and_counted(tmp_path):
    for index in range(10):
        write_video(tmp_path / f"{index}.mkv", sliding_bar(40 + index))
    (tmp_path / "3.mkv").write_bytes(b"")
    (tmp_path / "6.mkv").write_bytes(
        (whole := (tmp_path / "6.mkv").read_bytes())[: len(whole) // 2]
    )
    with pytest.raises(UserError, match=r"(?s)3\.mkv.*6\.mkv.*skip_unreadable"):
        Videos(path=tmp_path).find()
    found = Videos(path=tmp_path, skip_unreadable=True).find()
    assert [len(each) - 40 for each in found.sequences] == [0, 1, 2, 4, 5, 7, 8, 9]
    assert "left out: 2" in found.notes[0]


@pytest.mark.parametrize(
    ("name", "options", "bits"),
    [("a_7x5_50.yuv", {}, 8), ("a_7x5_10bit.yuv", {}, 10), ("a.yuv", {"raw_size": (5, 7)}, 8)],
)
def test_grey_from_raw_yuv_is_the_stored_y_plane(tmp_path, name, options, bits):
    stored = np.random.default_rng(0).integers(0, 2**bits, (3, 35 + 2 * 3 * 4))
    stored.astype("u1" if bits == 8 else "<u2").tofile(tmp_path / name)
    (sequence,), data, *_ = Videos(path=tmp_path, channels=1, **options).find()
    luma = sequence.read(0, 3).reshape(3, 35) * (2**bits - 1)
    assert luma == pytest.approx(stored[:, :35], abs=0.05)
    assert data.time_step == (1 / 50 if "_50" in name else None)


@pytest.mark.parametrize(
    ("name", "message"), [("a.yuv", r"data\.raw_size"), ("a_4x4.yuv", "has 4 and 4 bytes more")]
)
def test_raw_yuv_must_be_whole_frames_of_a_known_size(tmp_path, name, message):
    (tmp_path / name).write_bytes(bytes(100))
    with pytest.raises(UserError, match=message):
        Videos(path=tmp_path).find()


def test_a_video_in_two_containers_is_used_once_and_a_lookalike_is_kept(tmp_path):
    clips = noise(4, 4, 8, 8, 3)
    clips[1, 1:] = clips[0, 1:]
    for number, frames in enumerate(clips):
        write_video(tmp_path / f"{number}.mkv", frames)
    write_video(tmp_path / "last.avi", clips[0])
    splits = Videos(path=tmp_path, context=2, horizon=2).open()
    found = [part[n]["frames"] for part in splits.by_name().values() for n in range(len(part))]
    np.testing.assert_allclose(found, clips / 255, atol=1e-6)
    assert splits.notes == ("Sequences left out as copies of others: 1.",)
