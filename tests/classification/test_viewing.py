import numpy as np
import pytest

from vp_keras.data.viewing import Reel, Viewing


def ruler(frames, height, width):
    """A video whose three channels are each pixel's frame, row and column."""
    video = np.moveaxis(np.indices((frames, height, width)), 0, -1).astype("uint8")
    return Reel(frames, lambda numbers: video[numbers])


def stored(clip):
    return np.rint(255 * clip).astype(int)


def test_views_are_evenly_spaced_in_time_and_along_the_long_side():
    viewing = Viewing(3, (4, 4), 3, frame_stride=2, views=(3, 3))
    corners = [stored(view)[:, 0, 0].tolist() for view in viewing.spaced(ruler(15, 4, 10))]
    assert corners == [
        [[start + step, 0, left] for step in (0, 2, 4)]
        for start in (0, 5, 10)
        for left in (0, 3, 6)
    ]
    tops = [stored(view)[0, 0, 0, 1] for view in viewing.spaced(ruler(5, 10, 4))]
    assert tops == [0, 3, 6]


def test_a_short_video_is_looped_and_no_view_is_repeated():
    (view,) = Viewing(6, (4, 4), 3, frame_stride=2, views=(8, 6)).spaced(ruler(5, 4, 4))
    assert stored(view)[:, 0, 0, 0].tolist() == [0, 2, 4, 1, 3, 0]


@pytest.mark.parametrize(("size", "zoom"), [((8, 8), 5), ((80, 80), 0.5), ((8, 20), 5)])
def test_frames_are_scaled_to_cover_the_clip_and_not_squashed(size, zoom):
    view = 255 * Viewing(1, size, 3).middle(ruler(1, 40, 120))[0]
    assert view.shape == (*size, 3)
    for channel, centre in ((1, 19.5), (2, 59.5)):
        line = np.moveaxis(view[..., channel], channel - 1, 0)[1:-1, 0]
        assert line.mean() == pytest.approx(centre, abs=0.6)
        assert np.diff(line).mean() == pytest.approx(zoom, rel=0.05)


def test_training_draws_every_start_and_one_crop_of_the_asked_area_for_a_whole_clip():
    viewing = Viewing(3, (40, 40), 3, 2, crop_area=(0.5, 1), crop_aspect=(0.9, 1.1))
    reel, random = ruler(8, 40, 60), np.random.default_rng(0)
    clips = np.stack([stored(viewing.drawn(reel, random)) for _ in range(100)])
    assert {tuple(times) for times in clips[:, :, 0, 0, 0]} == {(t, t + 2, t + 4) for t in range(4)}
    assert (clips[..., 1:] == clips[:, :1, ..., 1:]).all()
    heights, widths = (np.ptp(clips[..., axis], axis=(1, 2, 3)) + 1 for axis in (1, 2))
    areas = heights * widths / 40**2
    assert 0.48 < areas.min() < 0.55 < 0.95 < areas.max() < 1.03
    assert 0.87 < (widths / heights).min() < 0.95 < 1.05 < (widths / heights).max() < 1.13
    assert (clips[..., 2].min(), clips[..., 2].max()) == (0, 59)
