"""TensorFlow's kernels that `keras.ops` does not reach. JAX is always in XLA, so calls none."""

from vp_keras.typing import Tensor


def batch_normalised(x: Tensor, gamma: Tensor, beta: Tensor, epsilon: float) -> tuple[Tensor, ...]:
    """Returns `(N, H, W, C)` normalised by its own mean and variance, and then those two."""
    import tensorflow as tf

    y, mean, unbiased = tf.compat.v1.nn.fused_batch_norm(x, gamma, beta, epsilon=epsilon)
    count = tf.cast(tf.reduce_prod(tf.shape(x, tf.int64)[:3]), x.dtype)
    return y, tf.stop_gradient(mean), tf.stop_gradient(unbiased) * (1 - 1 / count)
