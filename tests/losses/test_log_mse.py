import numpy as np

from tests.layers.reference import assert_close
from vp_keras.losses import LogSquaredError


def test_it_is_the_weighted_logarithm_of_each_clips_error_and_zero_when_exact():
    truth = np.zeros((3, 2, 4, 4, 1), "float32")
    estimate = truth + np.array([0, 0.01, 0.1], "float32").reshape(3, 1, 1, 1, 1)
    assert_close(LogSquaredError(weight=2)(truth, estimate), 2 * np.log([1, 101, 10001]))
