import keras
import numpy as np

from vp_keras.optimizers import Adam


def test_epsilon_is_added_after_the_bias_correction():
    gradients = np.random.default_rng(0).normal(size=(5, 3)) * [1, 1e-7, 1e-9]
    weight, optimizer = keras.Variable(np.zeros(3, "float32")), Adam(learning_rate=0.1).make(5)
    expected = mean = square = 0
    for step, gradient in enumerate(gradients, 1):
        optimizer.apply([keras.ops.convert_to_tensor(gradient, "float32")], [weight])
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        expected -= 0.1 * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
    np.testing.assert_allclose(weight, expected, rtol=1e-4)
