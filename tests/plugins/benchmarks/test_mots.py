import shutil

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from vp_keras import UserError
from vp_keras.data.damage import DropFrames
from vpk_benchmarks.mots import MOTS

SHADES = {2001: 200, 2300: 100, 1001: 50, 10000: 25}  # Two pedestrians, a car, and a crowd.


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("MOTSChallenge")
    for video, frame in np.ndindex(3, 6):
        mask = np.zeros((32, 64), "uint16")
        for row, number in enumerate(SHADES):
            if (number, frame) != (2300, 3):
                mask[8 * row : 8 * row + 8, 16 + 2 * frame : 24 + 2 * frame] = number
        grey = np.vectorize(lambda number, rest=video: SHADES.get(number, rest))(mask)
        for kind, pixels in (("images", grey.astype("uint8")), ("instances", mask)):
            (place := root / f"train/{kind}/{2 + video:04}").mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(place / f"{frame + 1:06}.png")
    return root


def opened(folder, **options):
    return MOTS(**{"path": folder, "size": 64, "context": 4, "horizon": 1} | options).splits()


def test_a_clip_keeps_only_the_pedestrians_pixels(folder):
    splits = opened(folder, drift=0)
    clip, expected = splits.test[0], np.zeros((5, 64, 64, 1))
    for t in range(5):
        expected[t, 16:24, 16 + 2 * t : 24 + 2 * t] = 200
        expected[t, 24:32, 16 + 2 * t : 24 + 2 * t] = 100 * (t != 3)
    np.testing.assert_allclose(255 * clip["frames"], expected, atol=1e-4)
    np.testing.assert_array_equal(np.sort(clip["visibility"].sum(0)), [4, 5, np.nan])
    assert len({clips.spans[0].source for clips in splits.by_name().values()}) == 3
    assert MOTS.recognises(folder)
    assert len(np.unique(opened(folder, drift=0, pedestrians=1).test[0]["frames"])) == 2


def test_training_plays_clips_four_ways(folder):
    clips, ways = opened(folder, drift=0).train, set()
    for number in range(24):
        frames = clips.draw(number, seed=0)["frames"]
        first, last = (ndimage.center_of_mass(frames[t])[1] for t in (0, -1))
        ways.add((first < last, first + last < 63))
    assert len(ways) == 4


def test_the_complete_clip_drifts_as_the_damaged_one_does(folder):
    clip = opened(folder, damage=[DropFrames()]).test[0]
    (lost,) = np.flatnonzero(~clip["frames"].any((1, 2, 3)))
    assert 0 < lost < 4
    np.testing.assert_array_equal(*(np.delete(clip[k], lost, 0) for k in ("frames", "complete")))
    np.testing.assert_array_equal(clip["visibility"][lost], [0, 0, np.nan])
    rows = [ndimage.center_of_mass(clip["complete"][t])[0] for t in (0, 1, 4)]
    assert 0.1 < abs(rows[1] - rows[0]) <= 0.035 * 64
    assert rows[2] - rows[0] == pytest.approx(4 * (rows[1] - rows[0]), abs=0.01)


def test_faulty_folders_are_refused(folder, tmp_path):
    with pytest.raises(UserError, match="has no masks"):
        opened(tmp_path)
    with pytest.raises(UserError, match="stays for 7 frames"):
        opened(folder, horizon=3)
    mask = shutil.copytree(folder, tmp_path / "copy") / "train/instances/0003/000002.png"
    Image.new("L", (64, 32)).save(mask)
    with pytest.raises(UserError, match="16-bit mask"):
        opened(tmp_path / "copy")
    mask.unlink()
    with pytest.raises(UserError, match="Frame 2 of video 0003"):
        opened(tmp_path / "copy")
