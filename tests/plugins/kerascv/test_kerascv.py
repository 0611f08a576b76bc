import itertools

import numpy as np
import pytest
from scipy import ndimage
from skimage import color

import vp_keras
from tests.data.augmenting import augmented, extra
from vpk_kerascv.color import ChannelShuffle, ColorJitter, JpegQuality
from vpk_kerascv.geometry import CropAndResize, Flip, Rotation, Shear, Translation, Zoom

pytestmark = extra("keras_cv")

RGB = np.random.default_rng(0).uniform(0.35, 0.65, (3, 16, 24, 3)).astype("float32")
PLACES = np.moveaxis(np.indices((16, 24), "float32"), 0, -1)
INNER = np.s_[6:10, 9:15]


def frames(clip, *transforms, **settings):
    return augmented({"frames": clip}, *transforms, **settings)["frames"]


def matrices(transform):
    """Fits each clip's map from output to input pixels, about the frame's centre."""
    centre = PLACES.mean((0, 1))
    moved = frames(np.stack([PLACES] * 2), transform, count=200)[:, 0][:, *INNER] - centre
    inputs = np.c_[(PLACES[INNER] - centre).reshape(-1, 2), np.ones(24)]
    fitted = np.linalg.pinv(inputs) @ moved.reshape(200, -1, 2)
    np.testing.assert_allclose(inputs @ fitted, moved.reshape(200, -1, 2), atol=1e-3)
    return fitted[:, :2].mT, fitted[:, 2]


def spans(values, low, high):
    assert (values.min(), values.max()) == pytest.approx((low, high), abs=0.03 * (high - low))


def test_rotation_turns_about_the_centre():
    linear, shift = matrices(Rotation(30))
    np.testing.assert_allclose(linear @ linear.mT, [np.eye(2)] * 200, atol=1e-4)
    np.testing.assert_allclose(shift, 0, atol=1e-4)
    spans(np.degrees(np.arcsin(linear[:, 0, 1])), -30, 30)


def test_translation_is_a_share_of_each_side():
    linear, shift = matrices(Translation(0.25, 0.125))
    np.testing.assert_allclose(linear, [np.eye(2)] * 200, atol=1e-4)
    spans(shift[:, 0], -4, 4)
    spans(shift[:, 1], -3, 3)


def test_zoom_keeps_shapes():
    linear, _ = matrices(Zoom(0.3))
    np.testing.assert_allclose(linear, linear[:, :1, :1] * np.eye(2), atol=1e-4)
    spans(linear[:, 0, 0], 0.7, 1.3)


def test_shear_slides_rows_and_columns():
    linear, _ = matrices(Shear(0.2, 0.1))
    spans(linear[:, 1, 0], -0.2, 0.2)
    spans(linear[:, 0, 1], -0.1, 0.1)


def test_crop_and_resize_stays_inside_the_frame():
    linear, _ = matrices(CropAndResize(0.3, 1))
    spans(np.linalg.det(linear), 0.3, 1)
    linear, _ = matrices(CropAndResize(0.05, 2))
    spans(np.log2(linear[:, 0, 0] / linear[:, 1, 1]), -1, 1)
    assert frames(RGB, CropAndResize(0.9, 2), count=200).min() >= RGB.min()


def test_flip_mirrors_its_share_of_whole_clips():
    clips = frames(RGB, Flip("both", 0.25), Flip("vertical", 1), count=400)
    forms = RGB[:, ::-1], RGB, RGB[:, ::-1, ::-1], RGB[:, :, ::-1]
    counts = [sum(np.array_equal(clip, form) for clip in clips) for form in forms]
    assert sum(counts) == 400
    assert counts == pytest.approx([225, 75, 75, 25], abs=25)


@pytest.mark.parametrize("transform", [Rotation(90, fill="nearest"), CropAndResize()])
def test_every_frame_and_map_is_read_from_the_same_places(transform):
    labels = (100 * PLACES[..., :1] + PLACES[..., 1:]).astype("int32")
    batch = augmented({"frames": RGB, "places": PLACES, "labels": labels}, transform, count=4)
    for clip, places in zip(batch["frames"], batch["places"], strict=True):
        for t, c in np.ndindex(3, 3):
            wanted = ndimage.map_coordinates(RGB[t, ..., c], places.T, order=1, mode="nearest").T
            np.testing.assert_allclose(clip[t, ..., c], wanted, atol=1e-4)
    nearest = np.concatenate(np.divmod(batch["labels"], 100), axis=-1)
    assert abs(nearest - batch["places"]).max() < 0.501


@pytest.mark.parametrize("transform", [Rotation(45), Shear(0.3, 0.3), CropAndResize()])
def test_gaps_move_without_spreading_or_filling(transform):
    valid = RGB[..., :1] < 0.6
    clip = {"frames": np.where(valid, np.float32(30), np.nan), "mask": valid}
    batch = augmented(clip, transform, pictures=False, range=(0, 60))
    np.testing.assert_array_equal(np.isfinite(batch["frames"]), batch["mask"])
    np.testing.assert_allclose(batch["frames"][batch["mask"]], 30, rtol=1e-5)
    assert 0.4 < batch["mask"].mean() < 0.9


def test_pixels_that_a_mask_hides_stay_out_of_their_neighbours():
    valid = (RGB[..., :1] < 0.6).astype("float32")
    batch = augmented({"frames": valid / 2, "valid": valid}, Rotation(45))
    assert set(np.unique(batch["valid"])) == {0, 1}
    np.testing.assert_allclose(batch["frames"], batch["valid"] / 2, atol=1e-6)


def test_what_lies_beyond_the_edge():
    def values(fill, **facts):
        turned = frames(
            np.ones_like(RGB), Rotation(45, fill=fill, interpolation="nearest"), **facts
        )
        return np.unique(turned)

    np.testing.assert_array_equal(values("auto"), [1])
    np.testing.assert_array_equal(values("empty"), [0, 1])
    np.testing.assert_array_equal(values("auto", pictures=False), [1, np.nan])


def test_brightness_and_contrast_are_shared_by_a_clips_frames():
    clip = RGB + np.float32([-0.1, 0, 0.1])[:, None, None, None]
    mean = clip.mean((0, 1, 2))
    clips = frames(100 * clip, ColorJitter(0.1, 0.4, 0, 0), count=200, range=(0, 100)) / 100
    centred, changed = (clip - mean).ravel(), (clips - mean).reshape(200, -1)
    gains, shifts = np.polyfit(centred, changed.T, 1)
    np.testing.assert_allclose(gains[:, None] * centred + shifts[:, None], changed, atol=1e-4)
    spans(gains, 0.6, 1.4)
    spans(shifts, -0.1, 0.1)


def test_saturation_and_hue_change_as_in_hsv():
    clip = np.float32([[0.8, 0.6, 0.4], [0.3, 0.4, 0.5]]).reshape(2, 1, 1, 3)
    before = color.rgb2hsv(clip)[:, 0, 0]
    after = color.rgb2hsv(frames(clip, ColorJitter(0, 0, 0.5, 20), count=200))[:, :, 0, 0]
    degrees, gains = 360 * (after - before)[..., 0], (after / before)[..., 1]
    for drawn, low, high in (degrees, -20, 20), (gains, 0.5, 1.5):
        np.testing.assert_allclose(drawn[:, 0], drawn[:, 1], atol=1e-3)
        spans(drawn, low, high)


def test_channels_take_every_order():
    clips = frames(RGB, ChannelShuffle(), count=60)
    orders = itertools.permutations(range(3))
    counts = [sum(np.array_equal(clip, RGB[..., order]) for clip in clips) for order in orders]
    assert sum(counts) == 60
    assert min(counts) > 0


def test_a_clip_has_one_jpeg_quality():
    still = np.stack([RGB[0, ..., :1]] * 3)
    clips = frames(still, JpegQuality(10), count=32)
    assert (clips == clips[:, :1]).all()
    errors = abs(clips - still).mean((1, 2, 3, 4))
    assert errors.min() < 0.015 < 0.04 < errors.max() < 0.08


def test_a_clips_draws_follow_from_the_seed_and_its_number():
    kinds = Flip, CropAndResize, Rotation, Translation, Zoom, Shear, ColorJitter, ChannelShuffle
    transforms = [kind() for kind in kinds]
    whole = frames(RGB, *transforms, count=6)
    np.testing.assert_allclose(frames(RGB, *transforms, count=2, step=2), whole[4:], atol=1e-4)
    assert not np.allclose(frames(RGB, *transforms, count=6, seed=1), whole, atol=0.01)


def test_the_packaged_recipe_trains_and_resumes_exactly(tmp_path):
    def trained(folder, *steps):
        for count in steps:
            short = f"train.steps={count}", "data.held_out_clips=2", "model.layers=1"
            run = vp_keras.train("augment/kerascv", *short, output=tmp_path / folder)
        return run.predict(RGB[..., :1].repeat(2, 0))

    forecast = trained("whole", 2)
    assert np.isfinite(forecast).all()
    np.testing.assert_array_equal(trained("resumed", 1, 2), forecast)
