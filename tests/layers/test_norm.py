import pytest

from tests.layers.reference import assert_close, normal, normalise, randomise
from vp_keras.layers import FrameNorm


# At a spread of 0.003 the variance is about epsilon, so a wrong epsilon shows.
@pytest.mark.parametrize("spread", [5, 0.003])
@pytest.mark.parametrize(("per_pixel", "shape"), [(False, (2,)), (True, (4, 5, 2))])
def test_statistics_cover_each_whole_frame(per_pixel, shape, spread):
    x = spread * (normal(3, 4, 5, 2) + normal(3, 1, 1, 2, seed=1))
    norm = FrameNorm(per_pixel)
    norm.build(x.shape)
    gamma, beta = randomise(norm).get_weights()
    assert gamma.shape == beta.shape == shape
    assert norm.fixes_frame_size == per_pixel
    assert_close(norm(x), normalise(x, gamma, beta))


def test_a_new_norm_neither_scales_nor_shifts():
    x = normal(2, 4, 5, 3) + 7
    assert_close(FrameNorm()(x), normalise(x, 1, 0))


def test_half_precision_statistics_do_not_overflow():
    x = (1000 * normal(2, 4, 5, 3)).astype("float16")
    assert_close(FrameNorm(dtype="mixed_float16")(x), normalise(x, 1, 0), 2e-3)
