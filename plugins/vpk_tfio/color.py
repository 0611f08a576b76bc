"""Colour jitter in another colour space. Frames come back as RGB, which is what inference gets."""

import math
from typing import Annotated, Literal

import tensorflow as tf
from annotated_types import Ge, Le

from vp_keras.backend import Noise, compile_function
from vp_keras.description import Description
from vp_keras.typing import Batch, Fraction, Tensor
from vpk_tfio.base import TFIOTransform, experimental


class ColorJitter(TFIOTransform):
    """Changes each RGB clip's light and colour apart, in one of TensorFlow I/O's colour spaces.

    Args:
        space: `lab` follows perception, `ycbcr` is that of video codecs, and `hsv` keeps the
            brightest channel while colours change.
        lightness: The most that L, Y or V is shifted, as a share of its range.
        saturation: The most that distance from grey changes, as a share.
        hue: The most degrees that colours turn about grey, either way.
        tint: The most that grey itself is shifted on each colour axis, as a wrong white balance
            would shift it. It is a share of the range of L, Y or V.
    """

    keeps_pairs = True

    def __init__(
        self,
        space: Literal["lab", "ycbcr", "hsv"] = "lab",
        lightness: Fraction = 0.1,
        saturation: Fraction = 0.2,
        hue: Annotated[float, Ge(0), Le(180)] = 15,
        tint: Fraction = 0.03,
    ) -> None:
        self.space = space
        self.lightness = lightness
        self.saturation = saturation
        self.hue = hue
        self.tint = tint

    def check(self, data: Description) -> Description:
        self.require_rgb(data)
        return super().check(data)

    def __call__(self, batch: Batch, data: Description, noise: Noise) -> Batch:
        def drawn(name: str, most: float) -> Tensor:
            return self.either_way(noise.fold(name), most)[..., 0]

        def jitter(frames: Tensor) -> Tensor:
            light, a, b = self._from_rgb(frames)
            gain = 1 + drawn("saturation", self.saturation)
            angle = drawn("hue", math.radians(self.hue))
            cos, sin = gain * tf.cos(angle), gain * tf.sin(angle)
            return self._to_rgb(
                light + drawn("lightness", self.lightness),
                cos * a - sin * b + drawn("a", self.tint),
                sin * a + cos * b + drawn("b", self.tint),
            )

        # XLA fuses the many passes over the frames that a conversion makes.
        return self.on_unit_range(batch, data, compile_function(jitter, xla=True))

    def _from_rgb(self, rgb: Tensor) -> list[Tensor]:
        """Returns light on [0, 1], and two colour axes that cross at grey."""
        color = experimental().color
        if self.space == "lab":
            return tf.unstack(color.rgb_to_lab(rgb) / 100, 3, axis=-1)
        if self.space == "ycbcr":
            # YPbPr is YCbCr before it is cut to 8 bits.
            return tf.unstack(color.rgb_to_ypbpr(rgb), 3, axis=-1)
        turns, saturation, value = tf.unstack(color.rgb_to_hsv(rgb), 3, axis=-1)
        return [value, saturation * tf.cos(math.tau * turns), saturation * tf.sin(math.tau * turns)]

    def _to_rgb(self, light: Tensor, a: Tensor, b: Tensor) -> Tensor:
        color = experimental().color
        if self.space == "lab":
            return color.lab_to_rgb(100 * tf.stack([light, a, b], axis=-1))
        if self.space == "ycbcr":
            return color.ypbpr_to_rgb(tf.stack([light, a, b], axis=-1))
        # Rounding can make a small negative angle a whole turn, which `hsv_to_rgb` leaves grey.
        turns = (tf.atan2(b, a) / math.tau + 1) % 1
        hsv = tf.stack([turns, tf.sqrt(a * a + b * b), light], axis=-1)
        return color.hsv_to_rgb(tf.clip_by_value(hsv, 0, 1))
