"""TensorFlow I/O's Gaussian filter, over the pixels that have data."""

import math
from typing import Annotated

import tensorflow as tf
from annotated_types import Ge, Gt, Le

from vp_keras.backend import Noise
from vp_keras.description import Description
from vp_keras.typing import Batch, Tensor
from vpk_tfio.base import TFIOTransform, experimental

Sigma = Annotated[float, Gt(0), Le(16)]
LEAST_SIGMA = 1e-3  # Changes nothing, as 0 would if the kernel did not divide by it.


class Blur(TFIOTransform):
    """Blurs each clip, targets too, with TensorFlow I/O's Gaussian filter.

    Args:
        sigma: Each clip's standard deviation is drawn between 0 and this many pixels.
    """

    def __init__(self, sigma: Sigma = 1.0) -> None:
        self.sigma = sigma

    def __call__(self, batch: Batch, data: Description, noise: Noise) -> Batch:
        blurred = _blurred(batch, self.sigma * noise.uniform(1), self.sigma)
        return batch | {"frames": tf.where(self.observed(batch), blurred, batch["frames"])}


class Sharpen(TFIOTransform):
    """Adds to each clip the detail that TensorFlow I/O's Gaussian filter would take away.

    Args:
        amount: Each clip gains between 0 and this many times its detail.
        sigma: The filter's standard deviation, in pixels.
    """

    def __init__(self, amount: Annotated[float, Ge(0)] = 1.0, sigma: Sigma = 1.0) -> None:
        self.amount = amount
        self.sigma = sigma

    def __call__(self, batch: Batch, data: Description, noise: Noise) -> Batch:
        frames = batch["frames"]
        sigmas = tf.fill((frames.shape[0], 1), float(self.sigma))
        detail = frames - _blurred(batch, sigmas, self.sigma)
        sharp = frames + self.amount * noise.uniform(1, 1, 1, 1) * detail
        sharp = tf.clip_by_value(sharp, *data.range)
        return batch | {"frames": tf.where(self.observed(batch), sharp, frames)}


def _blurred(batch: Batch, sigmas: Tensor, most: float) -> Tensor:
    """Filters each clip's frames with its own sigma, `(B, 1)`. Beyond the edge is no data."""
    gaussian, size = experimental().filter.gaussian, 2 * math.ceil(3 * most) + 1

    def one_clip(clip: tuple[Tensor, Tensor]) -> Tensor:
        picture, sigma = clip
        return gaussian(gaussian(picture[None], (size, 1), sigma), (1, size), sigma)[0]

    def each_clip(pictures: Tensor) -> Tensor:
        clips = pictures, tf.maximum(sigmas, LEAST_SIGMA)
        return tf.map_fn(one_clip, clips, fn_output_signature="float32")

    return TFIOTransform.averaged(
        batch["frames"],
        TFIOTransform.observed(batch),
        lambda x: TFIOTransform.as_pictures(x, each_clip),
    )
