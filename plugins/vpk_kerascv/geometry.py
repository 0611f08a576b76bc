"""KerasCV's changes of geometry. Masks and other maps move with the frames."""

import math
from typing import Annotated, Any, Literal

import tensorflow as tf
from annotated_types import Ge, Gt, Le, Lt

from vp_keras.backend import Noise
from vp_keras.description import Description
from vp_keras.typing import Batch, Fraction, Tensor
from vpk_kerascv.base import KerasCVTransform


class Flip(KerasCVTransform):
    """Mirrors clips, with KerasCV's RandomFlip.

    Args:
        axis: `horizontal` swaps left and right; `vertical`, top and bottom; `both` draws for each.
        rate: The share of clips that are mirrored on an axis.
    """

    falsifies = "actions", "states", "centres", "label"
    keeps_pairs = True

    def __init__(
        self, axis: Literal["horizontal", "vertical", "both"] = "horizontal", rate: Fraction = 0.5
    ) -> None:
        self.axis = axis
        self.rate = rate

    def __call__(self, batch: Batch, data: Description, noise: Noise) -> Batch:
        layer = self.layer("RandomFlip", rate=self.rate)
        draws = {
            f"flip_{axis}s": (1 - noise.fold(axis).uniform(1)) * float(self.axis in (axis, "both"))
            for axis in ("horizontal", "vertical")
        }
        return batch | {
            name: self.as_pictures(batch[name], lambda x: layer.augment_images(x, draws))
            for name in self.maps(data)
        }


class Resampling(KerasCVTransform):
    """Reads each pixel from another place in its frame. It has data if the nearest there has.

    Args:
        interpolation: `bilinear` smooths frames a little; `nearest` makes no new values.
    """

    falsifies = "actions", "states", "centres"
    keeps_pairs = True

    def __init__(self, interpolation: Literal["bilinear", "nearest"] = "bilinear") -> None:
        self.interpolation = interpolation

    def resample(
        self, pictures: Tensor, data: Description, noise: Noise, interpolation: str, outside: float
    ) -> Tensor:
        """Changes `(B, H, W, C)`. `outside` is the value beyond an empty edge."""
        raise NotImplementedError

    def __call__(self, batch: Batch, data: Description, noise: Noise) -> Batch:
        def move(x: Tensor, interpolation: str = self.interpolation, outside: float = 0) -> Tensor:
            return self.as_pictures(
                x, lambda x: self.resample(x, data, noise, interpolation, outside)
            )

        moved, smooth = dict(batch), []
        gaps = not data.pictures or "valid" in batch
        for name in self.maps(data):
            x = batch[name]
            is_mask = name == "valid" or not x.dtype.is_floating
            outside = math.nan if name == "frames" and not data.pictures else 0
            # Interpolating would blur a mask, and spread a gap to its neighbours.
            how = "nearest" if is_mask or gaps else self.interpolation
            moved[name] = tf.cast(move(tf.cast(x, "float32"), how, outside), x.dtype)
            if not is_mask and how != self.interpolation:
                smooth.append(name)
        for name in smooth:
            before, after = (
                self.observed(b) if name == "frames" else tf.math.is_finite(b[name])
                for b in (batch, moved)
            )
            values = self.averaged(tf.cast(batch[name], "float32"), before, move)
            values = tf.cast(values, moved[name].dtype)
            moved[name] = tf.where(after & tf.math.is_finite(values), values, moved[name])
        return moved


class CropAndResize(Resampling):
    """Enlarges one part of each clip to the whole frame, with KerasCV's RandomCropAndResize.

    Args:
        area: The least share of the frame that the part covers.
        aspect_ratio: The most that the part is stretched, either way.
    """

    def __init__(
        self,
        area: Annotated[float, Gt(0), Le(1)] = 0.5,
        aspect_ratio: Annotated[float, Ge(1)] = 1.25,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.area = area
        self.aspect_ratio = aspect_ratio

    def resample(
        self, pictures: Tensor, data: Description, noise: Noise, interpolation: str, outside: float
    ) -> Tensor:
        area = 1 - (1 - self.area) * noise.fold("area").uniform(1)
        ratio = self.aspect_ratio ** (2 * noise.fold("ratio").uniform(1) - 1)
        sides = tf.minimum(tf.sqrt(tf.concat([area / ratio, area * ratio], 1)), 1)
        corner = (1 - sides) * noise.fold("corner").uniform(2)
        # A box that rounding carried past the edge would get a black last row.
        boxes = tf.concat([corner, corner + sides], 1) * (1 - 1e-6)
        size = data.frame_shape[:2]
        layer = self.layer("RandomCropAndResize", size, (1, 1), (1, 1), interpolation)
        return tf.map_fn(
            lambda clip: layer.augment_image(*clip),
            (pictures, boxes[:, None]),
            fn_output_signature="float32",
        )


class Affine(Resampling):
    """A change that can bring in what lay beyond the frame's edge.

    Args:
        fill: What lies beyond the edge: `reflect`, `wrap`, `nearest`, or `empty`, which is black
            in pictures and no data otherwise. `auto` is `reflect` in pictures, else `empty`.
    """

    def __init__(
        self, fill: Literal["auto", "reflect", "wrap", "nearest", "empty"] = "auto", **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.fill = fill

    def draw(self, noise: Noise) -> tuple[str, dict[str, Tensor]]:
        """Returns the name of KerasCV's layer, and its `transformations` for each clip."""
        raise NotImplementedError

    def resample(
        self, pictures: Tensor, data: Description, noise: Noise, interpolation: str, outside: float
    ) -> Tensor:
        modes = {"empty": "constant", "auto": "reflect" if data.pictures else "constant"}
        name, draws = self.draw(noise)
        layer = self.layer(
            name,
            *[0.0] * len(draws),
            fill_mode=modes.get(self.fill, self.fill),
            fill_value=float(outside),
            interpolation=interpolation,
        )
        return layer.augment_images(pictures, draws)

    def column(self, noise: Noise, most: float) -> Tensor:
        """Draws `(B, 1)` evenly between `-most` and `most`."""
        return tf.reshape(self.either_way(noise, most), (-1, 1))


class Rotation(Affine):
    """Turns each clip about its centre, with KerasCV's RandomRotation.

    Args:
        degrees: The most that it turns, either way.
    """

    def __init__(self, degrees: Annotated[float, Ge(0), Le(180)] = 15, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.degrees = degrees

    def draw(self, noise: Noise) -> tuple[str, dict[str, Tensor]]:
        return "RandomRotation", {"angles": self.column(noise, math.radians(self.degrees))[:, 0]}


class Translation(Affine):
    """Shifts each clip, with KerasCV's RandomTranslation.

    Args:
        height: The most that it moves up or down, as a share of the frame's height.
        width: The most that it moves left or right, as a share of the frame's width.
    """

    def __init__(self, height: Fraction = 0.1, width: Fraction = 0.1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.height = height
        self.width = width

    def draw(self, noise: Noise) -> tuple[str, dict[str, Tensor]]:
        return "RandomTranslation", {
            "height_translations": self.column(noise.fold("height"), self.height),
            "width_translations": self.column(noise.fold("width"), self.width),
        }


class Zoom(Affine):
    """Zooms each clip in or out about its centre, with KerasCV's RandomZoom.

    Args:
        amount: The most that the side of the view grows or shrinks, as a share.
    """

    def __init__(self, amount: Annotated[float, Ge(0), Lt(1)] = 0.2, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.amount = amount

    def draw(self, noise: Noise) -> tuple[str, dict[str, Tensor]]:
        view = 1 + self.column(noise, self.amount)
        return "RandomZoom", {"height_zooms": view, "width_zooms": view}


class Shear(Affine):
    """Slants each clip about its top left corner, with KerasCV's RandomShear.

    Args:
        x: The most pixels that a row slides, left or right, for each row above it.
        y: The most pixels that a column slides, up or down, for each column to its left.
    """

    def __init__(self, x: Fraction = 0.1, y: Fraction = 0.1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.x = x
        self.y = y

    def draw(self, noise: Noise) -> tuple[str, dict[str, Tensor]]:
        return "RandomShear", {
            "shear_x": self.column(noise.fold("x"), self.x),
            "shear_y": self.column(noise.fold("y"), self.y),
        }
