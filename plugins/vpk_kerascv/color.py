"""KerasCV's changes of colour, for pictures."""

from typing import Annotated

import tensorflow as tf
from annotated_types import Ge, Le

from vp_keras.backend import Noise
from vp_keras.description import Description
from vp_keras.typing import Batch, Fraction, Tensor
from vpk_kerascv.base import KerasCVTransform


class Recoloring(KerasCVTransform):
    """Changes RGB frames, each clip as one tall picture, so that its frames share their mean."""

    keeps_pairs = True

    def check(self, data: Description) -> Description:
        self.require_rgb(data)
        return super().check(data)

    def recolor(self, pictures: Tensor, noise: Noise) -> Tensor:
        """Changes `(B, T * H, W, 3)` on [0, 1]."""
        raise NotImplementedError

    def __call__(self, batch: Batch, data: Description, noise: Noise) -> Batch:
        def change(frames: Tensor) -> Tensor:
            clips, _, _, width, channels = frames.shape
            tall = tf.reshape(frames, (clips, -1, width, channels))
            return tf.reshape(self.recolor(tall, noise), frames.shape)

        return self.on_unit_range(batch, data, change)


class ColorJitter(Recoloring):
    """Changes each RGB clip's colours, with the four steps of KerasCV's RandomColorJitter.

    Args:
        brightness: The most that the clip is shifted, as a share of the range.
        contrast: The most that differences from the clip's mean colour change, as a share.
        saturation: The most that saturation changes, as a share.
        hue: The most degrees that hues turn, either way.
    """

    def __init__(
        self,
        brightness: Fraction = 0.1,
        contrast: Fraction = 0.2,
        saturation: Fraction = 0.2,
        hue: Annotated[float, Ge(0), Le(180)] = 15,
    ) -> None:
        self.brightness = brightness
        self.contrast = contrast
        self.saturation = saturation
        self.hue = hue

    def recolor(self, pictures: Tensor, noise: Noise) -> Tensor:
        def drawn(name: str) -> Tensor:
            return tf.reshape(self.either_way(noise.fold(name), getattr(self, name)), (-1,))

        def step(name: str, draws: Tensor, **options: object) -> Tensor:
            return self.layer(name, factor=0.0, **options).augment_images(pictures, draws)

        # RandomColorJitter takes no draws, and hands its steps values outside their range.
        each, unit = (-1, 1, 1, 1), {"value_range": (0, 1)}
        if self.brightness:
            pictures = step("RandomBrightness", tf.reshape(drawn("brightness"), each), **unit)
        if self.contrast:
            pictures = step("RandomContrast", tf.reshape(1 + drawn("contrast"), each), **unit)
        if self.saturation:
            gain = 1 + drawn("saturation")
            pictures = step("RandomSaturation", gain / (1 + gain))  # It takes a gain as odds.
        if self.hue:
            pictures = step("RandomHue", drawn("hue") / 360, **unit)
        return pictures


class ChannelShuffle(Recoloring):
    """Puts each clip's red, green and blue in a random order, with KerasCV's ChannelShuffle."""

    def recolor(self, pictures: Tensor, noise: Noise) -> Tensor:
        order = tf.argsort(noise.uniform(3))
        return self.layer("ChannelShuffle", groups=3).augment_images(pictures, order)


class JpegQuality(KerasCVTransform):
    """Compresses each clip's grey or RGB frames, with KerasCV's RandomJpegQuality.

    Args:
        least: Each clip's JPEG quality is drawn between this and 100.
    """

    def __init__(self, least: Annotated[int, Ge(1), Le(100)] = 50) -> None:
        self.least = least

    def check(self, data: Description) -> Description:
        if not data.pictures or data.frame_shape[-1] not in (1, 3):
            raise self.refusal("needs grey or RGB pictures")
        return super().check(data)

    def __call__(self, batch: Batch, data: Description, noise: Noise) -> Batch:
        layer = self.layer("RandomJpegQuality", (self.least, 100))
        quality = self.least + tf.cast(noise.uniform(1) * (101 - self.least), "int32")

        def compress(frames: Tensor) -> Tensor:
            compressed = tf.map_fn(
                lambda frame: layer.augment_image(*frame),
                (tf.reshape(frames, (-1, *data.frame_shape)), tf.repeat(quality, frames.shape[1])),
                fn_output_signature="float32",
            )
            return tf.reshape(compressed, frames.shape)

        return self.on_unit_range(batch, data, compress)
