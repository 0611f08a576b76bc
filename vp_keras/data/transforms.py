"""Augmentations of training clips. Each makes one draw per clip."""

from keras import ops

from vp_keras.backend import Noise
from vp_keras.components import Component
from vp_keras.description import Description
from vp_keras.typing import Batch, Fraction, Tensor


class Transform(Component):
    """Changes a batch of whole clips, inside tf.data."""

    kind = "transforms"

    def __call__(self, batch: Batch, data: Description, noise: Noise) -> Batch:
        raise NotImplementedError


def _flip_half(batch: Batch, axis: int, noise: Noise) -> Batch:
    frames = batch["frames"]
    chosen = noise.uniform(1, 1, 1, 1) < 0.5
    return batch | {"frames": ops.where(chosen, ops.flip(frames, axis), frames)}


class Flip(Transform):
    """Mirrors half of the clips from left to right."""

    def __call__(self, batch: Batch, data: Description, noise: Noise) -> Batch:
        return _flip_half(batch, 3, noise)


class Reverse(Transform):
    """Plays half of the clips backwards."""

    def __call__(self, batch: Batch, data: Description, noise: Noise) -> Batch:
        return _flip_half(batch, 1, noise)


class Lighting(Transform):
    """Changes each clip's contrast and brightness, and clips it to the data's range.

    Args:
        contrast: The most that differences from the first frame's mean change, as a share.
        brightness: The most that the clip is shifted, as a share of the range.
    """

    def __init__(self, contrast: Fraction = 0.4, brightness: Fraction = 0.2) -> None:
        self.contrast = contrast
        self.brightness = brightness

    def __call__(self, batch: Batch, data: Description, noise: Noise) -> Batch:
        def either_way(name: str, most: float) -> Tensor:
            return most * (2 * noise.fold(name).uniform(1, 1, 1, 1) - 1)

        frames, (low, high) = batch["frames"], data.range
        mean = ops.mean(frames[:, :1], axis=(1, 2, 3, 4), keepdims=True)
        frames = frames + (frames - mean) * either_way("contrast", self.contrast)
        frames = frames + either_way("brightness", self.brightness * (high - low))
        return batch | {"frames": ops.clip(frames, low, high)}
