import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.layers.reference import normal, patch
from vp_keras.layers import Patch, Unpatch

small = st.integers(1, 4)


def test_a_patch_is_read_row_by_row():
    patches = Patch(2)(np.arange(16.0).reshape(1, 4, 4, 1)).numpy()
    assert patches[0, 0].tolist() == [[0, 1, 4, 5], [2, 3, 6, 7]]


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.lists(small, max_size=2), small, small, small, small)
def test_patch_is_space_to_depth_and_unpatch_its_inverse(leading, rows, columns, channels, p):
    x = normal(*leading, rows * p, columns * p, channels)
    np.testing.assert_array_equal(Patch(p)(x), patch(x, p), strict=True)
    np.testing.assert_array_equal(Unpatch(p)(patch(x, p)), x, strict=True)


def test_sizes_may_be_unknown_when_traced():
    @tf.function(input_signature=[tf.TensorSpec((None, None, None, None, 3))])
    def there_and_back(x):
        patches = Patch(2)(x)
        return patches, Unpatch(2)(patches)

    x = normal(2, 3, 4, 6, 3)
    patches, restored = there_and_back(x)
    np.testing.assert_array_equal(patches, patch(x, 2))
    np.testing.assert_array_equal(restored, x)


@pytest.mark.parametrize(("height", "width"), [(5, 4), (4, 5)])
def test_a_size_that_does_not_divide_the_frame_is_refused(height, width):
    with pytest.raises(ValueError, match=f"do not divide frames of {height}×{width}"):
        Patch(2)(normal(2, height, width, 1))
