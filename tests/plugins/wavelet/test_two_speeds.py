import numpy as np
import pytest
from scipy.ndimage import center_of_mass

from vp_keras.errors import OptionError
from vpk_wavelet.two_speeds import TwoSpeedDigits


def test_each_digit_keeps_its_ink_and_its_speed():
    clips = TwoSpeedDigits(context=8, horizon=8).open().test
    for index in range(10):
        digits = clips.apart(index)
        np.testing.assert_array_equal(clips[index]["frames"], digits.max(0))
        for frames, speed in zip(digits, (1, 3), strict=True):
            assert np.ptp(frames.sum((1, 2, 3))) < 1e-3 and frames.max() > 0.9
            steps = np.abs(np.diff([center_of_mass(f) for f in frames], axis=0)).round(3)
            assert steps.max() == np.median(steps.max(1)) == speed


def test_splits_share_no_glyph_and_a_longer_horizon_only_extends_a_clip():
    splits = TwoSpeedDigits(context=4, horizon=2).open()
    glyphs = [glyph.tobytes() for clips in splits.by_name().values() for glyph in clips.glyphs]
    assert len(set(glyphs)) == len(glyphs)
    longer = TwoSpeedDigits(context=4, horizon=5).open()
    np.testing.assert_array_equal(longer.test[3]["frames"][:6], splits.test[3]["frames"])
    assert (splits.train.draw(3, seed=0)["frames"] != splits.train.draw(3, seed=1)["frames"]).any()


def test_options_that_cannot_work_are_refused():
    with pytest.raises(OptionError, match="must fit"):
        TwoSpeedDigits(size=(16, 16))
    with pytest.raises(OptionError, match="no files"):
        TwoSpeedDigits(path="mnist")
