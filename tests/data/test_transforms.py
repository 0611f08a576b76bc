import dataclasses

import numpy as np
import pytest

from tests.data.augmenting import augmented, described
from vp_keras import UserError
from vp_keras.data.transforms import Crop, Flip, Lighting, Reverse, Turn
from vp_keras.description import Field

CLIP = np.random.default_rng(0).uniform(40, 60, (4, 3, 5, 2)).astype("float32")
SQUARE = CLIP[:, :, :3]


def frames(clip, *transforms, count=400):
    return augmented({"frames": clip}, *transforms, count=count, range=(0, 100))["frames"]


@pytest.mark.parametrize(
    ("clip", "transforms", "forms"),
    [
        (CLIP, [Flip(), Reverse()], [CLIP, CLIP[::-1], CLIP[:, :, ::-1], CLIP[::-1, :, ::-1]]),
        (CLIP, [Flip("vertical")], [CLIP, CLIP[:, ::-1]]),
        (CLIP, [Turn()], [CLIP, np.rot90(CLIP, 2, (1, 2))]),
        (SQUARE, [Turn()], [np.rot90(SQUARE, k, (1, 2)) for k in range(4)]),
        (CLIP, [Crop((2, 4))], [CLIP[:, y : y + 2, x : x + 4] for y in (0, 1) for x in (0, 1)]),
        (CLIP, [Crop((9, 4))], [CLIP[:, :, :4], CLIP[:, :, 1:]]),
        (SQUARE[:, :2], [Crop((2, 2)), Turn()], [
            np.rot90(CLIP[:, :2, x : x + 2], k, (1, 2)) for x in (0, 1) for k in range(4)
        ]),
    ],
)  # fmt: skip
def test_whole_clips_take_each_form_equally_often(clip, transforms, forms):
    clips = frames(clip, *transforms)
    counts = [sum(np.array_equal(clip, form) for clip in clips) for form in forms]
    assert sum(counts) == 400
    assert min(counts) > 0.7 * 400 / len(forms)


def test_masks_maps_and_missing_pixels_move_with_the_frames():
    clip = np.where(CLIP > 55, np.nan, CLIP)
    fields = {
        "frames": clip,
        "valid": np.isfinite(clip).astype("float32"),
        "regions": np.isnan(clip[..., :1]).astype("int32"),
        "terrain": np.nansum(clip, axis=0),
        "visibility": np.arange(4, dtype="float32")[:, None],
        "source": np.int32(7),
    }
    moves = Flip(), Flip("vertical"), Crop((3, 3)), Turn(), Reverse()
    batch = augmented(fields, *moves, count=32, pictures=False)
    np.testing.assert_array_equal(batch["valid"], np.isfinite(batch["frames"]))
    np.testing.assert_array_equal(batch["regions"], np.isnan(batch["frames"][..., :1]))
    np.testing.assert_allclose(batch["terrain"], np.nansum(batch["frames"], axis=1), rtol=1e-6)
    for moved, order in zip(batch["frames"], batch["visibility"][..., 0].astype(int), strict=True):
        assert np.isin(moved[0][np.isfinite(moved[0])], clip[order[0]]).all()
    assert (batch["source"] == 7).all()


@pytest.mark.parametrize("marked_by", ["nan", "valid"])
def test_crops_fall_in_proportion_to_their_data(marked_by):
    clip = np.broadcast_to(np.arange(6, dtype="float32")[:, None], (2, 3, 6, 1))
    fields = {"frames": np.where(clip < 3, np.nan, clip), "columns": clip}
    if marked_by == "valid":
        fields |= {"frames": clip, "valid": clip >= 3}
    lefts = augmented(fields, Crop((2, 2)), count=1000)["columns"][:, 0, 0, 0, 0].astype(int)
    shares = np.bincount(lefts) / 1000
    assert not shares[:2].any()
    assert shares[2:] == pytest.approx([0.2, 0.4, 0.4], abs=0.04)


def test_a_clip_with_no_data_stays_so():
    clips = frames(CLIP * np.nan, Crop((2, 2)), Lighting(), count=2)
    assert clips.shape == (2, 4, 2, 2, 2)
    assert np.isnan(clips).all()


def test_a_crop_describes_its_output():
    data = described({"frames": CLIP, "terrain": CLIP[0, ..., :1], "actions": CLIP[:, 0, 0]})
    shapes = {name: field.shape for name, field in Crop((2, 64)).check(data).fields.items()}
    assert shapes == {"frames": (None, 2, 5, 2), "terrain": (2, 5, 1), "actions": (None, 2)}


@pytest.mark.parametrize(
    ("transform", "field"),
    [(Flip(), "actions"), (Reverse(), "actions"), (Turn(), "states"), (Crop((2, 2)), "centres")],
)
def test_fields_that_would_be_falsified_are_refused(transform, field):
    data = described({"frames": CLIP})
    data = dataclasses.replace(data, fields=data.fields | {field: Field((None, 2), "known")})
    with pytest.raises(UserError, match=f"the data's {field} wrong. Remove it"):
        transform.check(data)


def test_lighting_is_one_gain_and_one_shift_for_each_clip():
    centred = CLIP.ravel() - CLIP[0].mean()
    clips = frames(CLIP, Lighting(0.5, 0.1)).reshape(400, -1)
    gains, levels = np.polyfit(centred, clips.T, 1)
    np.testing.assert_allclose(gains[:, None] * centred + levels[:, None], clips, atol=1e-3)
    assert (gains.min(), gains.max()) == pytest.approx((0.5, 1.5), abs=0.02)
    shifts = levels - CLIP[0].mean()
    assert (shifts.min(), shifts.max()) == pytest.approx((-10, 10), abs=0.4)
    assert frames(CLIP, Lighting(0, 1)).max() == 100


def test_lighting_pivots_on_the_first_data_and_keeps_missing_pixels():
    clip = np.where(CLIP > 55, np.nan, CLIP)
    clip[0] = np.nan
    clips = frames(clip, Lighting(0.5, 0), count=8)
    assert (np.isnan(clips) == np.isnan(clip)).all()
    means = np.nanmean(clips[:, 1], axis=(1, 2, 3))
    np.testing.assert_allclose(means, np.nanmean(clip[1]), rtol=1e-5)


def test_a_clips_draws_follow_from_the_seed_and_its_number():
    def clips(**settings):
        moves = Crop((3, 3)), Turn(), Flip(), Reverse(), Lighting()
        return augmented({"frames": CLIP}, *moves, range=(0, 100), **settings)["frames"]

    whole = clips(count=6)
    np.testing.assert_allclose(clips(count=2, step=2), whole[4:], rtol=1e-6)
    assert not np.allclose(clips(count=6, seed=1), whole)
