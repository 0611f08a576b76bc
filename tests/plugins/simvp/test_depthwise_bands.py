import numpy as np
import pytest
import tensorflow as tf

from tests.layers.reference import assert_close
from vpk_simvp.convolutions import depthwise, depthwise_by_bands


@pytest.mark.parametrize("sides", [(5, 12), (11, 4)])
def test_banded_products_give_the_dilated_convolution_and_its_gradients(sides):
    random = np.random.default_rng(0)
    shapes = (2, *sides, 3), (7, 7, 3, 1)
    x, kernel = (tf.Variable(random.standard_normal(shape, "float32")) for shape in shapes)

    def results(convolve):
        with tf.GradientTape() as tape:
            y = convolve(x, kernel, 3)
            loss = tf.reduce_sum(y**2)
        return y, *tape.gradient(loss, [x, kernel])

    for actual, expected in zip(results(depthwise_by_bands), results(depthwise), strict=True):
        assert_close(actual, expected, 1e-5)
