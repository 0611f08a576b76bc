import collections

import numpy as np
import pytest
import scipy.io
from PIL import Image

from vp_keras import UserError
from vp_keras.metrics import Case
from vpk_cvp import towers
from vpk_cvp.falling_stacks import FallingStacks
from vpk_cvp.location_error import LocationError
from vpk_cvp.penn_action import PennAction
from vpk_cvp.shapestacks import ShapeStacks

FEW = {"size": 32, "horizon": 3, "every": 3, "train_scenes": 4, "held_out_scenes": 2}


def at_centres(clip, step):
    """The colours under the entities' centres."""
    frame, centres = clip["frames"][step], clip["centres"][step]
    x, y = (centres[np.isfinite(centres[:, 0])] * frame.shape[0]).astype(int).T
    return frame[y, x]


def test_without_a_push_only_unstable_towers_fall():
    data, moves = FallingStacks(blocks=(3, 6), push=False), {True: [], False: []}
    for index in range(100):
        tower, _ = data.tower("train", index)
        centres = towers.in_frame(data.poses(tower))
        moves[tower.stable].append(np.linalg.norm(centres - centres[0], axis=-1).max())
    assert 15 <= len(moves[True]) <= 35
    assert max(moves[True]) < 0.001
    assert np.mean(np.array(moves[False]) > 0.05) >= 0.98


def test_opposite_pushes_share_the_first_frame_and_then_part():
    data = FallingStacks(**FEW)
    tower, _ = data.tower("test", 0)
    right, left = (data.poses(tower._replace(push=push)) for push in (2, -2))
    np.testing.assert_array_equal(*(towers.paint(tower, p, 32)[0] for p in (right, left)))
    assert right[1, -1, 0] > tower.places[-1, 0] + 0.2 > left[1, -1, 0] + 0.4


def test_one_seed_gives_the_same_bytes_and_splits_differ(tmp_path, monkeypatch):
    first = FallingStacks(**FEW).open()
    clip = first.test[1]
    monkeypatch.setenv("VPK_CACHE", str(tmp_path))
    np.testing.assert_equal(FallingStacks(**FEW).open().test[1], clip)
    for other in (first.train[1], first.validation[1], FallingStacks(seed=1, **FEW).open().test[1]):
        assert (other["centres"] != clip["centres"]).any()


def test_centres_and_boxes_are_where_the_blocks_are_painted():
    splits = FallingStacks(blocks=(2, 4), shuffle=False, **FEW | {"size": 64}).open()
    counts = set()
    for clip in map(splits.train.__getitem__, range(4)):
        colours = np.rint(255 * at_centres(clip, 0))
        counts.add(count := len(colours))
        assert len({tuple(c) for c in colours} & {tuple(c) for c in towers.PALETTE}) == count
        np.testing.assert_array_equal(np.rint(255 * at_centres(clip, -1)), colours)
        assert (np.diff(clip["centres"][0, :count, 1]) > 0).all()
        y, x = np.nonzero((np.rint(255 * clip["frames"][-1]) == colours[0]).all(-1))
        painted = x.min(), y.min(), x.max() + 1, y.max() + 1
        np.testing.assert_allclose(64 * clip["boxes"][-1, 0], painted, atol=2)
    assert len(counts) > 1


def test_shapestacks_reads_exported_stacks(tmp_path):
    made = FallingStacks(**FEW)
    made.save_as_shapestacks(folder := tmp_path / "shapestacks")
    assert (folder / "splits/env_ccs+blocks-hard+easy-h=3-vcom=1+2+3-vpsf=0/eval.txt").is_file()
    assert ShapeStacks.recognises(folder)
    splits = ShapeStacks(folder, size=(32, 32), horizon=2).open()
    assert list(map(len, splits.by_name().values())) == [3, 1, 2]
    clip, expected = splits.test[1], made.open().test[1]
    np.testing.assert_array_equal(clip["centres"], expected["centres"][:3])
    assert np.abs(clip["frames"] - expected["frames"][:3]).mean() < 0.01
    with pytest.raises(UserError, match=r"h=5-vcom=1\+2\+3\+4\+5\+6-vpsf=0.eval.txt does not"):
        ShapeStacks(folder, test_blocks=5).open()
    with pytest.raises(UserError, match="of the 16 frames that a clip spans"):
        ShapeStacks(folder).open()


def write_penn(root, number, action="squat", train=1):
    """Joint 0 is a red square that moves right. Joint 1 is never marked, and joint 2 leaves."""
    x, y = np.full((2, 5, 13), 50.0 + number)
    x[:, 0], y[:, 0] = 20 + 10 * np.arange(5), 20
    x[:, 1], y[:, 1], x[4, 2] = 1, 1, 130
    (folder := root / "frames" / f"{number:04d}").mkdir(parents=True)
    for step in range(5):
        frame = np.full((80, 120, 3), 128, "uint8")
        frame[14:26, 14 + 10 * step : 26 + 10 * step] = 255, 0, 0
        Image.fromarray(frame).save(folder / f"{step + 1:06d}.jpg", quality=95)
    labels = {"action": action, "x": x, "y": y, "train": train, "dimensions": [80, 120, 5]}
    (root / "labels").mkdir(exist_ok=True)
    scipy.io.savemat(root / "labels" / f"{number:04d}.mat", labels)


def test_penn_action(tmp_path):
    for number, options in enumerate([{}, {}, {"train": -1}, {"action": "golf_swing"}], start=1):
        write_penn(tmp_path, number, **options)
    options = {"actions": ["squat"], "every": 2, "size": (55, 55)}
    assert len(PennAction(tmp_path, horizon=1, **options).open().train) == 3
    splits = PennAction(tmp_path, horizon=2, **options).open()
    assert list(map(len, splits.by_name().values())) == [1, 1, 1]
    clip = splits.test[0]
    # The joints span 40 pixels, so the square has 110 and starts left of the picture.
    assert 110 * clip["centres"][:, 0, 0] == pytest.approx([35.5, 55.5, 75.5])
    assert np.isnan(clip["centres"][..., :3, 0]).tolist() == [[0, 1, 0], [0, 1, 0], [0, 1, 1]]
    for step in range(3):
        assert at_centres(clip, step)[0] == pytest.approx([1, 0, 0], abs=0.05)
    assert not clip["frames"][:, :, :6].any()
    with pytest.raises(UserError, match="Did you mean 'squat'"):
        PennAction(tmp_path, actions=["squats"]).open()
    (tmp_path / "labels/0002.mat").write_text("not MATLAB")
    with pytest.raises(UserError, match=r"0002\.mat does not hold"):
        PennAction(tmp_path, **options).open()


def test_location_error_sums_over_x_and_y_and_skips_what_the_data_lacks():
    truth = np.random.default_rng(0).random((4, 3, 2))
    guess = np.stack([truth[1:] + np.array([0.1, 0]), truth[1:] + np.array([0.1, 0.2])])
    truth[0, 2] = truth[1, 1] = truth[3] = guess[:, :, 2] = np.nan
    frames, metric = np.zeros((2, 3, 1, 1, 1)), LocationError()

    def scores():
        fields, outputs = {"centres": truth}, {"centres": guess}
        case = Case(
            frames[0, :1], frames[0], frames, (0, 1), collections.Counter(), fields, outputs
        )
        return [metric.from_sums(each)[metric.name] for each in metric.sample_sums(case)]

    assert [score.value for score in scores()] == pytest.approx([0.01, 0.05])
    assert scores()[0].by_lead[2] is None
    guess[0, 0, 0] = np.nan
    assert np.isnan(scores()[0].value)
