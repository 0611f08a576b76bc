import numpy as np
import pytest
from scipy import ndimage

from vp_keras import UserError
from vpk_benchmarks.missing_digits import MissingDigits, elastic_shifts, warped


def test_each_digit_misses_two_adjacent_frames_and_keeps_moving():
    clips, starts = MissingDigits().open().train, set()
    for index in range(40):
        clip, (apart, _) = clips[index], clips.apart(index)
        for visibility in clip["visibility"].T:
            first, second = np.flatnonzero(visibility == 0)
            assert second == first + 1
            starts.add(first)
        shown = apart * clip["visibility"].T[..., None, None]
        np.testing.assert_allclose(255 * clip["frames"][..., 0], shown.max(0), atol=1e-4)
        np.testing.assert_allclose(255 * clip["complete"][..., 0], apart.max(0), atol=1e-4)
    assert starts == {2, 3, 4, 5, 6}
    centres = [ndimage.center_of_mass(frame) for frame in apart[0]]
    assert np.median(np.hypot(*np.diff(centres, axis=0).T)) == pytest.approx(0.15 * 36, abs=0.8)


def test_the_occluder_hides_the_top_half_of_every_frame():
    clip = MissingDigits("occluded").open().test[0]
    assert not clip["frames"][:, :32].any()
    assert clip["complete"][:, :32].any()
    np.testing.assert_array_equal(clip["frames"][:, 32:], clip["complete"][:, 32:])


def test_the_warp_matches_scipy():
    field = np.random.default_rng(0).uniform(-1, 1, (2, 28, 28))
    shifts = elastic_shifts(28, np.random.default_rng(0))
    np.testing.assert_allclose(shifts, 100 * ndimage.gaussian_filter(field, (0, 4, 4)), atol=1e-9)
    digit = np.random.default_rng(1).integers(256, size=(28, 28), dtype="uint8")
    at = np.mgrid[:28, :28] + shifts
    expected = ndimage.map_coordinates(digit.astype(float), at, order=1, mode="reflect")
    np.testing.assert_allclose(warped(digit, *shifts), expected, atol=0.501)
    np.testing.assert_array_equal(warped(digit, *0 * shifts), digit)


def test_the_first_frames_warp_is_five_pixels():
    random = np.random.default_rng(0)
    shifts = [elastic_shifts(28, random) for _ in range(200)]
    assert np.sqrt(np.mean(np.square(shifts))) == pytest.approx(5.1, abs=0.4)


@pytest.mark.parametrize(("warp", "keeps_columns"), [("vertical", True), ("both", False)])
def test_a_varying_digit_comes_to_its_own_shape(warp, keeps_columns):
    clips = MissingDigits("varying", warp=warp, speed=0, horizon=11, digits_per_clip=1).open().train
    (frames,), (present,) = clips.apart(0)
    errors = np.abs(frames - frames[20].astype(int)).sum((1, 2))
    assert errors[0] > errors[15] > errors[19] > 0
    assert frames[20].sum() in clips.digits.sum((1, 2))
    assert frames[:, :, ~frames[20].any(0)].any() != keeps_columns
    assert np.count_nonzero(~present) == 1


def test_a_context_too_short_for_its_gap_is_refused():
    with pytest.raises(UserError, match="at least 6"):
        MissingDigits(context=5)
