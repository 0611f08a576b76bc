"""Diagonal Gaussians, each given by its mean and the logarithm of its variance."""

from keras import ops

from vp_keras.typing import Tensor


def gaussian_sample(mean: Tensor, log_variance: Tensor, epsilon: Tensor) -> Tensor:
    """Turns standard normal `epsilon` into a draw that gradients pass through."""
    return mean + ops.exp(log_variance / 2) * ops.cast(epsilon, mean.dtype)


def gaussian_kl(
    mean: Tensor,
    log_variance: Tensor,
    prior_mean: Tensor = 0.0,
    prior_log_variance: Tensor = 0.0,
) -> Tensor:
    """KL(N(mean, variance) ‖ prior) of each element, in nats and in float32."""
    shift = ops.cast(mean, "float32") - ops.cast(prior_mean, "float32")
    prior_log_variance = ops.cast(prior_log_variance, "float32")
    log_ratio = ops.cast(log_variance, "float32") - prior_log_variance
    return (ops.expm1(log_ratio) - log_ratio + ops.square(shift) * ops.exp(-prior_log_variance)) / 2
