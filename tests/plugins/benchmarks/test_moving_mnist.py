import gzip
import itertools
import struct

import numpy as np
import pytest

from tests.plugins.benchmarks import layouts
from vp_keras import UserError
from vpk_benchmarks.moving_mnist import MovingMNIST, bounce, scatter

SHORT = {"context": 2, "horizon": 2}


def write_digits(path, shades):
    """Each digit is a square of one shade."""
    pixels = np.repeat(np.array(shades, "uint8"), 28 * 28).tobytes()
    path.write_bytes(gzip.compress(struct.pack(">4I", 2051, len(shades), 28, 28) + pixels))


def shades(clips):
    return {round(255 * v) for i in range(30) for v in np.unique(clips[i]["frames"])} - {0}


def test_a_wall_clamps_the_position_and_reverses_the_velocity():
    path = bounce(np.array([0.5, 0.85]), angle=0.0, steps=4)
    assert path == pytest.approx(np.array([[0.5, 0.95], [0.5, 1.0], [0.5, 0.9], [0.5, 0.8]]))


def test_digits_move_3_6_pixels_a_frame(tmp_path):
    write_digits(tmp_path / "t10k-images-idx3-ubyte.gz", [255] * 20)
    clips = MovingMNIST(path=tmp_path, digits_per_clip=1).open().train
    corners = [[np.argwhere(frame).min(0) for frame in clips[i]["frames"]] for i in range(20)]
    assert np.max(corners) == 36
    speeds = np.linalg.norm(np.diff(corners, axis=1), axis=-1)
    assert np.median(speeds) == pytest.approx(3.6, abs=0.1)


def test_splits_share_no_digit_and_digits_combine_by_maximum(tmp_path):
    write_digits(tmp_path / "train-images-idx3-ubyte.gz", range(1, 21))
    write_digits(tmp_path / "t10k-images-idx3-ubyte.gz", [100, 101])
    splits = MovingMNIST(path=tmp_path).open()
    found = [shades(clips) for clips in splits.by_name().values()]
    assert found[0] <= set(range(1, 19))
    assert found[1:] == [{19, 20}, {100, 101}]


def test_training_clips_are_new_and_depend_on_the_seed_alone():
    clips = MovingMNIST(size=(32, 48)).open().train
    drawn = [clips.draw(*key)["frames"] for key in ((0, 0), (0, 1), (len(clips), 0))]
    assert not any(np.array_equal(*pair) for pair in itertools.combinations(drawn, 2))
    assert np.array_equal(MovingMNIST(size=(32, 48)).open().train.draw(0, 1)["frames"], drawn[1])


def test_the_standard_test_file_is_time_major(tmp_path):
    write_digits(tmp_path / "train-images-idx3-ubyte.gz", range(1, 21))
    stored = np.random.default_rng(0).integers(0, 255, (20, 3, 64, 64), "uint8")
    np.save(tmp_path / "mnist_test_seq.npy", stored)
    test = MovingMNIST(path=tmp_path).open().test
    assert len(test) == 3
    assert np.allclose(test[1]["frames"][..., 0], stored[:, 1] / 255)


def test_mnist_is_never_silently_replaced_by_drawn_digits(tmp_path):
    with pytest.raises(UserError, match="not set"):
        MovingMNIST(digits="mnist").open()
    with pytest.raises(UserError, match="has no train- or t10k"):
        MovingMNIST(path=tmp_path).open()


def test_real_digits(real_data):
    splits = MovingMNIST(path=real_data / "mnist").open()
    assert [len(clips.digits) for clips in splits.by_name().values()] == [8100, 900, 1000]
    # MNIST's mean brightness is 0.13, and two digits cover 2 × 28² of 64² pixels.
    mean = np.mean([splits.test[i]["frames"].mean() for i in range(50)])
    assert mean == pytest.approx(0.13 * 2 * 28**2 / 64**2, rel=0.15)


@pytest.mark.parametrize(("apart", "targets"), [(False, [96, 97]), (True, [196, 197])])
def test_predrnns_clips_are_where_its_index_says(tmp_path, apart, targets):
    splits = MovingMNIST(path=layouts.predrnn_digits(tmp_path, apart), size=(8, 8), **SHORT).open()
    assert layouts.firsts(splits) == {"train": [14, 10], "validation": [54, 50], "test": [94, 90]}
    assert layouts.shades(splits.test[0]) == [94, 95, *targets]
    with pytest.raises(UserError, match=r"size: .* is shaped \(8, 1, 8, 8\)"):
        MovingMNIST(path=tmp_path).open()


def test_validating_on_the_test_digits_trains_on_all_the_others(tmp_path):
    write_digits(tmp_path / "train-images-idx3-ubyte.gz", range(1, 21))
    write_digits(tmp_path / "t10k-images-idx3-ubyte.gz", [100, 101])
    splits = MovingMNIST(path=tmp_path, validate_on_test=True).open()
    assert (len(splits.train.digits), shades(splits.validation)) == (20, {100, 101})


def test_a_stochastic_digit_keeps_its_velocity_until_a_wall_redraws_it():
    path = scatter(np.random.default_rng(1), np.array([32, 32]), 4000)
    moves, at_wall = np.diff(path, axis=0), np.isin(path, (0, 31)).any(axis=1)
    assert (path.min(), path.max()) == (0, 31)
    assert set(moves.ravel()) == set(range(-4, 5))
    free = ~(at_wall[1:-1] | at_wall[2:])
    assert np.array_equal(moves[:-1][free], moves[1:][free])
    # Stopped short by the top wall, away from the corners.
    hit = [t for t in range(2, 3999) if 2 * path[t - 1, 0] < path[t - 2, 0] and not at_wall[t - 1]]
    leaving = {tuple(moves[t]) for t in hit if 4 <= path[t, 1] < 28}
    assert {down for down, _ in leaving} == {1, 2, 3, 4}
    assert {across for _, across in leaving} == set(range(-4, 5))


def test_stochastic_digits_are_larger_add_up_and_ignore_the_standard_test_file(tmp_path):
    write_digits(tmp_path / "t10k-images-idx3-ubyte.gz", [100] * 20)
    np.save(tmp_path / "mnist_test_seq.npy", np.zeros((20, 3, 64, 64), "uint8"))
    test = MovingMNIST(path=tmp_path, stochastic=True).open().test
    assert 255 * test[0]["frames"].sum((1, 2, 3)) == pytest.approx(2 * 100 * 32**2, rel=1e-4)
    crowded = MovingMNIST(path=tmp_path, stochastic=True, digits_per_clip=3).open().test
    assert shades(crowded) == {100, 200, 255}
    with pytest.raises(UserError, match="clips are fixed"):
        MovingMNIST(path=tmp_path, stochastic=True, digits="predrnn")


def test_a_longer_stochastic_clip_begins_as_the_shorter_one():
    short, long = (MovingMNIST(stochastic=True, horizon=n).open().test[3] for n in (10, 40))
    assert np.array_equal(short["frames"], long["frames"][:20])
