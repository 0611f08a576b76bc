"""Users' tables of centres: read alone, as a data set, and beside a forecast's input."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests import samples
from vp_keras import UserError
from vp_keras.data import with_centres
from vp_keras.data.input_fields import wanted_fields
from vp_keras.data.input_options import InputOptions
from vp_keras.data.input_reading import read_input, read_whole
from vp_keras.data.tracked import Tracked
from vp_keras.data.tracks import Timeline, read_tracks
from vp_keras.description import Description

PLAIN = "frame,entity,x,y\n0,10,30,12.5\n0,2,10,5\n1,2,20,25\n"
EXPECTED = [[[0.1, 0.1], [0.3, 0.25]], [[0.2, 0.5], [np.nan, np.nan]]]
DATA = with_centres(Description.of_frames((8, 8, 3), context=1, horizon=2), 2)


def read(text, tmp_path, frames=2, first=None):
    (table := tmp_path / "a.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_tracks(table, Timeline(Path("a.mp4"), frames, (50, 100)), first).centres


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeffTracks of clip a\r\n\r\n" + PLAIN.replace("\n", ",\r\n") + ",,,,\r\n",
        PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace(",", "\t"),
        PLAIN + "1,10,,\n0,2,10,5\n",
        'Y (px), "Track ID", score, Frame, X (px)\n25,2.0,.9,2,20\n5,2,.9,1,1e1\n12.5,10,1,1,30',
        "frame,id,x,y\n0,10,0.3,0.25\n0,2,.1,.1\n1,2,0.2,0.5\n1,10,NaN,NA\n",
        "frame,id,x0,y0,x1,y1\n0,10,20,10,40,15\n0,2,0,0,20,10\n1,2,15,20,25,30\n",
        "frame,id,x1,y1,x2,y2\n0,10,20,10,40,15\n0,2,0,0,20,10\n1,2,15,20,25,30\n",
        "frame,id,bb_left,bb_top,bb_width,bb_height\n1,10,20,10,20,5\n1,2,0,0,20,10\n2,2,15,20,10,10",
        "frame,id,cx,cy,w,h\n0,10,30,12.5,4,4\n0,2,10,5,4,4\n1,2,20,25,4,4\n",
    ],
)
def test_ways_of_saving_one_table(text, tmp_path):
    np.testing.assert_allclose(read(text, tmp_path), EXPECTED, rtol=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,1,20,10,20,5,1,-1,-1,-1\n", "no header"),
        ("frame,entity,x,y\n", "no row"),
        (PLAIN.encode("utf-16"), "Save it as CSV UTF-8"),
        ("frame,id,x,y,w,h\n0,1,5,5,2,2\n", "centre or its corner"),
        ("frame,id,x,y,x\n0,1,5,5,2\n", "two columns named x"),
        (PLAIN + "1,10,ten,5\n", "line 5: x is 'ten'"),
        (PLAIN + '1,10,"1,234",5\n', "comma could mean two things"),
        (PLAIN + "1,10,12,5,7,5\n", "line 5: it has 6 cells"),
        (PLAIN + "1,10,12,\n", "only some of its coordinates"),
        (PLAIN + "1,,12,4\n", "entity is blank"),
        (PLAIN + "1,2,21,25\n", "lines 4 and 5 both place 2"),
        (PLAIN + "2,2,21,25\n", "line 5: a.mp4 has no frame '2'"),
        ("frame,x,y\n0,5,5\n0,9,9\n1,5,5\n", "needs a column `entity`"),
        ("x,y\n600,300\n", "outside the 100×50 pixels"),
        ("x,y\n" + "5,5\n" * 257, "The most is 256"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused(text, message, tmp_path):
    with pytest.raises(UserError, match=message):
        read(text, tmp_path)


@pytest.mark.parametrize("number", ["1,030.5", "1.030,5", "1\N{NO-BREAK SPACE}030,5"])
def test_thousands_and_respelt_names(number, tmp_path):
    centres = read(f"frame;id;x;y\n0;Red;10;5\n0;b;10;5\n1;red.;{number};5\n", tmp_path)
    assert centres[:, 1, 0] == pytest.approx([0.1, 10.305])


def test_frames_are_not_counted_from_a_guess(tmp_path):
    text = "frame,x,y\n1,10,5\n"
    with pytest.raises(UserError, match="from 0 or from 1"):
        read(text, tmp_path)
    for first in (0, 1):
        assert np.isfinite(read(text, tmp_path, first=first)[:, 0, 0]).tolist() == [
            first,
            1 - first,
        ]


def write_clip(path, ids, row=4, frames=4):
    """16×32 frames, in which entity `i` is a white 4×4 square on the row `row + 4 i`."""
    pixels, lines = np.zeros((frames, 16, 32, 3), "uint8"), ["frame,id,x,y"]
    for step in range(frames):
        for entity in ids:
            x, y = 2 + 4 * step, row + 4 * (entity % 3) - 2
            pixels[step, y - 2 : y + 2, x - 2 : x + 2] = 255
            lines.append(f"{step + (1 if path.suffix else 7)},{entity},{x},{y}")
    if path.suffix:
        samples.write_video(path, pixels)
    else:
        path.mkdir(parents=True)
        for step, frame in enumerate(pixels):
            Image.fromarray(frame).save(path / f"frame_{step + 7}.png")
    table = path.with_suffix(".csv") if path.suffix else path / "tracks.csv"
    table.write_text("\n".join(lines))
    return path


def assert_on_the_squares(frames, centres):
    for frame, places in zip(frames, centres, strict=True):
        x, y = (places[np.isfinite(places[:, 0])] * frame.shape[1::-1]).astype(int).T
        assert frame[y, x].min() > 0.4


@pytest.mark.parametrize("suffix", ["", ".mkv"])
def test_a_data_set_keeps_centres_on_their_entities(suffix, tmp_path):
    for name, ids in {"a": [0, 2], "b": [0, 1, 2], "c": [1]}.items():
        write_clip(tmp_path / (name + suffix), ids)
    splits = Tracked(path=tmp_path, size=(8, 16), horizon=1).open()
    assert splits.description.fields["centres"].shape == (None, 3, 2)
    assert np.isfinite(splits.train[0]["centres"][0, :, 0]).tolist() == [1, 0, 1]
    assert list(map(len, splits.by_name().values())) == [3, 2, 2]
    for clips in splits.by_name().values():
        for index in range(len(clips)):
            assert_on_the_squares(**clips[index])
    with pytest.raises(UserError, match="Some frame has 3 entities"):
        Tracked(path=tmp_path, entities=2).open()
    next(tmp_path.rglob("*.csv")).unlink()
    with pytest.raises(UserError, match="has no table of centres"):
        Tracked(path=tmp_path).open()


def test_entities_that_come_and_go_share_places(tmp_path):
    clip = write_clip(tmp_path / "a.mkv", [0], frames=6)
    rows = [f"{step},{step // 2},{2 + 4 * step},2" for step in range(6)]
    clip.with_suffix(".csv").write_text("\n".join(["frame,id,x,y", *rows]))
    test = Tracked(path=clip, horizon=1).open().test[0]
    np.testing.assert_array_equal(test["centres"] * (32, 16), [[[18, 2]], [[22, 2]]])


def given(source, **options):
    wanted = wanted_fields(DATA, ("frames", "centres"))
    return read_input(source, DATA, InputOptions(**options), wanted).inputs(wanted, 2)


@pytest.mark.parametrize("name", ["clip", "clip.mkv"])
def test_an_input_brings_its_last_centres(name, tmp_path):
    inputs = given(write_clip(tmp_path / name, [0, 1, 2]))
    assert inputs["frames"].shape == (1, 1, 8, 8, 3)
    np.testing.assert_array_equal(inputs["centres"][0, 0] * (32, 16), [[14, 2], [14, 6], [14, 10]])


def test_a_folder_of_inputs_is_padded(tmp_path):
    write_clip(tmp_path / "a.mkv", [0])
    write_clip(tmp_path / "b.mkv", [0, 1], frames=3)
    np.testing.assert_array_equal(
        32 * given(tmp_path)["centres"][:, 0, :, 0], [[14, np.nan], [10, 10]]
    )


def test_one_picture_and_a_named_table(tmp_path):
    Image.new("RGB", (40, 20)).save(picture := tmp_path / "scene.png")
    with pytest.raises(UserError, match=r"data\.centres=FILE\.csv"):
        given(picture)
    (table := tmp_path / "marks.csv").write_text("x,y\n10,10\n30,5\n")
    assert given(picture, centres=table)["centres"].tolist() == [[[[0.25, 0.5], [0.75, 0.25]]]]
    table.rename(tmp_path / "scene.csv")
    assert given(picture)["centres"].shape == (1, 1, 2, 2)


@pytest.mark.parametrize(
    ("value", "message"), [(20.0, "as fractions"), (np.inf, "as fractions"), (np.nan, "no entity")]
)
def test_arrays_of_centres_are_checked(value, message):
    with pytest.raises(UserError, match=message):
        given({"frames": np.zeros((1, 8, 8, 3)), "centres": np.full((1, 5, 2), value)})


@pytest.mark.parametrize("name", ["clip", "clip.mkv"])
def test_an_input_is_read_whole_within_a_limit(name, tmp_path):
    clip, frame_bytes = write_clip(tmp_path / name, [0]), 8 * 8 * 3 * 4
    frames = read_whole(clip, DATA, InputOptions(), 4 * frame_bytes).frames
    assert frames[:, 0, :, 0].argmax(1).tolist() == [0, 1, 2, 3]
    with pytest.raises(UserError, match="At most 3 such frames"):
        read_whole(clip, DATA, InputOptions(), 3 * frame_bytes)
