import numpy as np
import pytest
import tensorflow as tf
from scipy import ndimage

from vp_keras.layers import crop_boxes, paste_boxes

RANDOM = np.random.default_rng(0)
FRAMES = RANDOM.random((2, 1, 9, 12, 3), "float32")
PATCHES = RANDOM.random((2, 3, 4, 5, 3), "float32")
CENTRES = RANDOM.uniform(-0.1, 1.1, (2, 3, 2)).astype("float32")
HALVES = RANDOM.uniform(0.1, 0.6, (2, 3, 2)).astype("float32")


def read(image, y, x):
    """Reads an image at fractions of its height and width, with SciPy."""
    at = np.meshgrid(y * image.shape[0] - 0.5, x * image.shape[1] - 0.5, indexing="ij")
    planes = np.moveaxis(image, -1, 0)
    return np.dstack(
        [ndimage.map_coordinates(p, at, order=1, mode="grid-constant") for p in planes]
    )


def pixels(count):
    return (np.arange(count) + 0.5) / count


def test_crops_and_pastes_match_scipy():
    crops = crop_boxes(FRAMES, CENTRES, HALVES, (4, 5)).numpy()
    pasted = paste_boxes(PATCHES, CENTRES, HALVES, (9, 12)).numpy()
    for box in np.ndindex(2, 3):
        (x, y), (width, height) = CENTRES[box] - HALVES[box], 2 * HALVES[box]
        crop = read(FRAMES[box[0], 0], y + height * pixels(4), x + width * pixels(5))
        np.testing.assert_allclose(crops[box], crop, atol=1e-5)
        frame = read(PATCHES[box], (pixels(9) - y) / height, (pixels(12) - x) / width)
        np.testing.assert_allclose(pasted[box], frame, atol=1e-5)


def test_a_box_on_the_grid_copies_pixels_and_still_has_a_gradient():
    patch, centre = tf.constant(RANDOM.random((8, 8, 1), "float32")), tf.Variable([0.5, 0.25])
    with tf.GradientTape() as tape:
        frame = paste_boxes(patch, centre, 0.125, (32, 32))
        place = tf.reduce_sum(frame[..., 0] * (np.arange(32) + 2 * np.arange(32)[:, None]))
    np.testing.assert_array_equal(frame, np.pad(patch, [(4, 20), (12, 12), (0, 0)]))
    np.testing.assert_array_equal(crop_boxes(frame, centre, 0.125, (8, 8)), patch)
    expected = 32 * np.sum(patch) * np.array([1, 2])
    np.testing.assert_allclose(tape.gradient(place, centre), expected, rtol=1e-4)


@pytest.mark.parametrize(("warp", "images"), [(crop_boxes, FRAMES), (paste_boxes, PATCHES)])
def test_sizes_may_be_unknown_at_tracing(warp, images):
    signature = [tf.TensorSpec((None, None, None, None, 3)), tf.TensorSpec((2,), "int32")]
    traced = tf.function(
        lambda images, size: warp(images, CENTRES, HALVES, (size[0], size[1])),
        input_signature=signature,
    )
    result = traced(images, [6, 7])
    np.testing.assert_allclose(result, warp(images, CENTRES, HALVES, (6, 7)), atol=1e-5)
    assert traced.get_concrete_function().outputs[0].shape[-1] == 3
