import numpy as np
import pytest

from vp_keras.data import Sequence, Span, Windows
from vp_keras.data.stream import training_batches
from vp_keras.data.transforms import Flip, Lighting, Reverse
from vp_keras.description import Description

CLIP = np.random.default_rng(0).uniform(40, 60, (4, 3, 5, 2)).astype("float32")


def augmented(*transforms):
    clips = Windows("train", [Sequence("a", Span("a", 0, 4), lambda a, b: CLIP)], 4, 1)
    data = Description.of_frames((3, 5, 2), context=2, horizon=2, range=(0, 100))
    batches = training_batches(clips, data, 400, seed=0, augment=list(transforms))
    return next(batches.as_numpy_iterator())["frames"]


def test_whole_clips_are_mirrored_and_reversed_independently():
    clips = augmented(Flip(), Reverse())
    forms = CLIP, CLIP[::-1], CLIP[:, :, ::-1], CLIP[::-1, :, ::-1]
    counts = [sum(np.array_equal(clip, form) for clip in clips) for form in forms]
    assert sum(counts) == 400
    assert min(counts) > 70


def test_lighting_is_one_gain_and_one_shift_for_each_clip():
    centred, clips = CLIP.ravel() - CLIP[0].mean(), augmented(Lighting(0.5, 0.1)).reshape(400, -1)
    gains, levels = np.polyfit(centred, clips.T, 1)
    np.testing.assert_allclose(gains[:, None] * centred + levels[:, None], clips, atol=1e-3)
    assert (gains.min(), gains.max()) == pytest.approx((0.5, 1.5), abs=0.02)
    shifts = levels - CLIP[0].mean()
    assert (shifts.min(), shifts.max()) == pytest.approx((-10, 10), abs=0.4)
    assert augmented(Lighting(0, 1)).max() == 100
