import numpy as np
import pytest
from scipy import ndimage, optimize
from skimage import color

import vp_keras
from tests.data.augmenting import augmented, extra
from vpk_tfio.color import ColorJitter
from vpk_tfio.filters import Blur, Sharpen

pytestmark = extra("tensorflow_io")

RGB = np.random.default_rng(0).uniform(0.45, 0.6, (3, 6, 9, 3)).astype("float32")
GAPPED = np.where(RGB > 0.57, np.nan, 100 * RGB)
PHYSICAL = {"pictures": False, "range": (0, 100)}


def frames(clip, *transforms, **settings):
    return augmented({"frames": clip}, *transforms, **settings)["frames"]


def light_and_colour(rgb, space):
    """By scikit-image; the colour is a complex number, with grey at 0."""
    if space == "hsv":
        turns, saturation, value = np.moveaxis(color.rgb2hsv(rgb), -1, 0)
        return value, saturation * np.exp(2j * np.pi * turns)
    converted = color.rgb2lab(rgb) / 100 if space == "lab" else color.rgb2ypbpr(rgb)
    return converted[..., 0], converted[..., 1] + 1j * converted[..., 2]


@pytest.mark.parametrize("space", ["lab", "ycbcr", "hsv"])
def test_jitter_is_one_shift_turn_and_gain_for_each_clip(space):
    clips = frames(RGB, ColorJitter(space, 0.1, 0.3, 40, 0.02), count=200)
    light, colour = light_and_colour(RGB.reshape(-1, 3), space)
    lights, colours = light_and_colour(clips.reshape(200, -1, 3), space)
    np.testing.assert_allclose(np.ptp(lights - light, axis=1), 0, atol=1e-3)
    gains, tints = np.polyfit(colour, colours.T, 1)
    np.testing.assert_allclose(gains[:, None] * colour + tints[:, None], colours, atol=1e-3)
    shifts, degrees = (lights - light)[:, 0], np.angle(gains, deg=True)
    for drawn in shifts / 0.1, (abs(gains) - 1) / 0.3, degrees / 40, tints.real / 0.02:
        assert (drawn.min(), drawn.max()) == pytest.approx((-1, 1), abs=0.06)


@pytest.mark.parametrize("space", ["lab", "ycbcr", "hsv"])
def test_the_round_trip_keeps_colours_and_jitter_keeps_the_range(space):
    corners = np.moveaxis(np.indices((3, 3, 3), "float32"), 0, -1) * 50
    kept = frames(corners, ColorJitter(space, 0, 0, 0, 0), count=1, range=(0, 100))
    np.testing.assert_allclose(kept[0], corners, atol=0.05)
    wild = frames(corners, ColorJitter(space, 1, 1, 180, 1), count=32, range=(0, 100))
    assert (wild.min(), wild.max()) == (0, 100)


def smoothed(clip, sigma):
    def gaussian(x):
        return ndimage.gaussian_filter(x, sigma, mode="constant", radius=3, axes=(1, 2))

    seen = np.isfinite(clip)
    weights = np.where(seen, gaussian(seen.astype(float)), np.nan)
    return gaussian(np.nan_to_num(clip.astype(float))) / weights


def test_blur_is_one_gaussian_for_each_clip_over_the_pixels_with_data():
    sigmas = []
    for clip in frames(GAPPED, Blur(1.0), count=48, **PHYSICAL):
        fit = optimize.minimize_scalar(
            lambda sigma, clip=clip: np.nansum((smoothed(GAPPED, sigma) - clip) ** 2),
            bounds=(0.1, 1.5),
        )
        np.testing.assert_allclose(clip, smoothed(GAPPED, fit.x), atol=2e-3)
        sigmas.append(fit.x)
    assert min(sigmas) < 0.3 < 0.8 < max(sigmas) <= 1


def test_sharpen_adds_one_share_of_the_detail_to_each_clip():
    detail = GAPPED - smoothed(GAPPED, 0.9)
    added = frames(GAPPED, Sharpen(2, 0.9), count=100, **PHYSICAL) - GAPPED
    shares = np.nansum(added * detail, axis=(1, 2, 3, 4), keepdims=True) / np.nansum(detail**2)
    np.testing.assert_allclose(added, shares * detail, atol=1e-3)
    assert (shares.min(), shares.max()) == pytest.approx((0, 2), abs=0.1)
    assert frames(RGB, Sharpen(100)).max() == 1


def test_a_clips_draws_follow_from_the_seed_and_its_number():
    transforms = ColorJitter(), Blur(), Sharpen()
    whole = frames(RGB, *transforms, count=6)
    np.testing.assert_allclose(frames(RGB, *transforms, count=2, step=2), whole[4:], atol=1e-5)
    assert not np.allclose(frames(RGB, *transforms, count=6, seed=1), whole, atol=0.01)


def test_the_packaged_recipe_trains_on_filtered_clips(tmp_path):
    def forecast(folder, *overrides):
        short = "train.steps=2", "data.held_out_clips=2", "model.layers=1"
        run = vp_keras.train("augment/tfio", *short, *overrides, output=tmp_path / folder)
        return run.predict(RGB[..., :1].repeat(2, 0))

    assert abs(forecast("filtered") - forecast("plain", "train.augment=[]")).max() > 1e-5
