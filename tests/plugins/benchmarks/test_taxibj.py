import itertools

import numpy as np
import pytest

from tests.plugins.benchmarks import layouts
from tests.plugins.benchmarks.layouts import firsts, shades
from vp_keras import UserError
from vpk_benchmarks.taxibj import TaxiBJ


def test_whole_days_are_split_in_time_and_the_range_is_trainings(tmp_path):
    splits = TaxiBJ(path=layouts.taxibj(tmp_path), test_clips=43).open()
    # July 7 has 41 windows, so the test set takes 2 from July 5, which use its last 9 frames.
    # Of the 89 + 41 + 32 windows before them, 16 validate.
    assert firsts(splits, scale=1) == {
        "train": [*range(101, 149), *range(201, 242), *range(401, 442), *range(501, 510)],
        "validation": list(range(517, 533)),
        "test": [540, 541, *range(701, 742)],
    }
    assert shades(splits.train[45], scale=1) == [146, 147, 148, 201, 202, 203, 204, 205]
    assert not splits.train[0]["frames"][..., 1].any()
    assert splits.description.range == (0, 516)


def test_too_few_windows_are_counted(tmp_path):
    with pytest.raises(UserError, match=r"test_clips: .* only 212 windows"):
        TaxiBJ(path=layouts.taxibj(tmp_path)).open()


def test_openstls_overlapping_rows_share_no_frame_across_splits(tmp_path):
    series = np.ones((50, 2, 32, 32), "float32") * np.linspace(-1, 0.96, 50)[:, None, None, None]
    series[:, 1] = 1
    rows = np.stack([series[start : start + 8] for start in range(42)])
    arrays = {"X_train": rows[:40, :4], "Y_train": rows[:40, 4:]}
    np.savez(tmp_path / "dataset.npz", X_test=rows[40:, :4], Y_test=rows[40:, 4:], **arrays)
    splits = TaxiBJ(path=tmp_path).open()
    used = [
        {shade for i in range(len(clips)) for shade in shades(clips[i], scale=50)}
        for clips in splits.by_name().values()
    ]
    assert used == [set(range(*ends)) for ends in itertools.pairwise((0, 30, 40, 49))]
    assert shades(splits.test[1], scale=50) == list(range(41, 49))
    assert (splits.test[1]["frames"][..., 1] == 1).all()
    assert TaxiBJ.recognises(tmp_path / "dataset.npz")
