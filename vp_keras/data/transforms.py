"""Augmentations of training clips. Each makes one draw per clip."""

import dataclasses
from collections.abc import Callable
from typing import Literal

from keras import ops

from vp_keras.backend import Noise
from vp_keras.components import Component
from vp_keras.description import Description
from vp_keras.errors import UserError
from vp_keras.typing import Batch, Fraction, Side, Tensor

Change = Callable[[Tensor], Tensor]


class Transform(Component):
    """Changes a batch of whole clips, inside tf.data.

    Attributes:
        falsifies: The fields that would no longer describe the changed frames.
        keeps_pairs: Whether it changes `clean` exactly as it does `frames`. If not, it refuses
            data for restoration, where a model would learn to undo it.
    """

    kind = "transforms"
    falsifies: tuple[str, ...] = ()
    keeps_pairs = False

    def check(self, data: Description) -> Description:
        """Describes the changed clips, or raises `UserError` for data that it cannot handle."""
        if names := [name for name in self.falsifies if name in data.fields]:
            raise self.refusal(f"would leave the data's {' and '.join(names)} wrong")
        if "clean" in data.fields and not self.keeps_pairs:
            raise self.refusal("cannot change degraded and clean frames alike")
        return data

    def __call__(self, batch: Batch, data: Description, noise: Noise) -> Batch:
        """Changes `batch`, which `data` describes. `noise` is the only source of chance."""
        raise NotImplementedError

    def refusal(self, reason: str) -> UserError:
        return UserError(f"{type(self).__name__} {reason}. Remove it from train.augment.")

    def require_rgb(self, data: Description) -> None:
        channels = data.frame_shape[-1]
        if not data.pictures:
            raise self.refusal("needs RGB pictures, but the data holds physical values")
        if channels != 3:
            raise self.refusal(f"needs the 3 channels of RGB, but the frames have {channels}")

    @staticmethod
    def maps(data: Description) -> list[str]:
        """Names the fields that lie on the frame's grid: `(T, H, W, C)`, or `(H, W, C)`."""
        grid = data.frame_shape[:2]
        return [name for name, field in data.fields.items() if field.shape[-3:-1] == grid]

    @staticmethod
    def observed(batch: Batch) -> Tensor:
        """Returns booleans shaped as `frames`: where they hold data."""
        finite = ops.isfinite(batch["frames"])
        return finite & ops.cast(batch["valid"], "bool") if "valid" in batch else finite

    @staticmethod
    def either_way(noise: Noise, most: float) -> Tensor:
        """Draws `(B, 1, 1, 1, 1)` evenly between `-most` and `most`."""
        return most * (2 * noise.uniform(1, 1, 1, 1) - 1)

    @staticmethod
    def as_pictures(x: Tensor, change: Change) -> Tensor:
        """Applies a change of `(B, H, W, C)` to a map, with a clip's frames as more channels."""
        import tensorflow as tf

        if x.ndim == 4:
            return tf.ensure_shape(change(x), x.shape)
        clips, length, height, width, channels = x.shape
        pictures = tf.reshape(tf.transpose(x, (0, 2, 3, 1, 4)), (clips, height, width, -1))
        changed = tf.reshape(change(pictures), (clips, height, width, length, channels))
        return tf.transpose(changed, (0, 3, 1, 2, 4))

    @staticmethod
    def on_unit_range(batch: Batch, data: Description, change: Change) -> Batch:
        """Applies a change of frames on [0, 1], and clips its result to the data's range.

        `clean` frames go through it too, as more frames of the same clip.
        """
        (low, high), names = data.range, _pictures(batch)
        frames = ops.concatenate([batch[name] for name in names], axis=1)
        changed = change((frames - low) / (high - low)) * (high - low) + low
        parts = ops.split(ops.clip(changed, low, high), len(names), axis=1)
        return batch | dict(zip(names, parts, strict=True))

    @staticmethod
    def averaged(x: Tensor, observed: Tensor, average: Change) -> Tensor:
        """Takes a weighted average of neighbours over the observed ones alone; NaN if none is."""
        return average(ops.where(observed, x, 0.0)) / average(ops.cast(observed, x.dtype))


def _pictures(batch: Batch) -> list[str]:
    return [name for name in ("frames", "clean") if name in batch]


def _some(batch: Batch, names: list[str], chosen: Tensor, change: Change) -> Batch:
    """Changes the named fields in the clips that `chosen`, `(B,)`, marks."""
    import tensorflow as tf

    def mixed(x: Tensor) -> Tensor:
        # This older `where` copies whole clips, and so is several times as fast.
        return tf.compat.v1.where(chosen, change(x), x)

    return batch | {name: mixed(batch[name]) for name in names}


def _half(noise: Noise) -> Tensor:
    return noise.uniform(1)[:, 0] < 0.5


class Flip(Transform):
    """Mirrors half of the clips.

    Args:
        axis: `horizontal` swaps left and right; `vertical`, top and bottom.
    """

    falsifies: tuple[str, ...] = "actions", "states", "centres", "label"
    keeps_pairs = True

    def __init__(self, axis: Literal["horizontal", "vertical"] = "horizontal") -> None:
        self.axis = -2 if axis == "horizontal" else -3
        if axis == "horizontal":
            self.falsifies = tuple(name for name in self.falsifies if name != "label")

    def check(self, data: Description) -> Description:
        if "label" in super().check(data).fields and data.mirrored is None:
            raise self.refusal(
                "could teach wrong labels: it is not known which classes a mirror swaps. List "
                "them as data.mirror_pairs=[[left,right]], or [] if none"
            )
        return data

    def __call__(self, batch: Batch, data: Description, noise: Noise) -> Batch:
        chosen = _half(noise)
        if "label" in data.fields:
            batch = _some(batch, ["label"], chosen, lambda label: ops.take(data.mirrored, label))
        return _some(batch, self.maps(data), chosen, lambda x: ops.flip(x, self.axis))


class Reverse(Transform):
    """Plays half of the clips backwards."""

    # With `complete`, what the context lost would move into the frames to predict.
    falsifies = "actions", "states", "label", "complete"
    keeps_pairs = True

    def __call__(self, batch: Batch, data: Description, noise: Noise) -> Batch:
        timed = [name for name, field in data.fields.items() if field.shape[:1] == (None,)]
        return _some(batch, timed, _half(noise), lambda x: ops.flip(x, 1))


class Turn(Transform):
    """Turns each clip by 0 to 3 quarter turns; by 0 or 2 if its frames are not square."""

    falsifies = Flip.falsifies
    keeps_pairs = True

    def __call__(self, batch: Batch, data: Description, noise: Noise) -> Batch:
        names, (height, width, _) = self.maps(data), data.frame_shape
        half, quarter = ops.unstack(noise.uniform(2) < 0.5, axis=1)
        batch = _some(batch, names, half, lambda x: ops.flip(x, (-3, -2)))
        if height != width:
            return batch
        return _some(batch, names, quarter, lambda x: ops.flip(ops.swapaxes(x, -3, -2), -3))


class Crop(Transform):
    """Trains on one part of each clip. Scoring and prediction still use whole frames.

    A place's chance is in proportion to the pixels with data that it holds.

    Args:
        size: `[height, width]` of the part. A side longer than the frame's is cut down to it.
    """

    falsifies = ("centres",)
    keeps_pairs = True

    def __init__(self, size: tuple[Side, Side]) -> None:
        self.size = size

    def check(self, data: Description) -> Description:
        fields = dict(super().check(data).fields)
        for name in self.maps(data):
            *time, _, _, channels = fields[name].shape
            shape = (*time, *self._size(data), channels)
            fields[name] = dataclasses.replace(fields[name], shape=shape)
        return dataclasses.replace(data, fields=fields)

    def __call__(self, batch: Batch, data: Description, noise: Noise) -> Batch:
        import tensorflow as tf

        height, width = self._size(data)
        top, left = self._corners(batch, height, width, noise)

        def cut(x: Tensor) -> Tensor:
            x = tf.gather(x, top + ops.arange(height), axis=x.ndim - 3, batch_dims=1)
            return tf.gather(x, left + ops.arange(width), axis=x.ndim - 2, batch_dims=1)

        return batch | {name: cut(batch[name]) for name in self.maps(data)}

    def _size(self, data: Description) -> tuple[int, int]:
        return min(self.size[0], data.frame_shape[0]), min(self.size[1], data.frame_shape[1])

    def _corners(self, batch: Batch, height: int, width: int, noise: Noise) -> tuple[Tensor, ...]:
        """Draws each clip's top and left, both `(B, 1)`."""
        import tensorflow as tf

        seen = tf.reduce_sum(tf.cast(self.observed(batch), "float32"), axis=(1, 4))  # (B, H, W)
        # Sums over a large frame are past what float32 counts exactly.
        sums = tf.pad(tf.cast(seen, "float64"), [(0, 0), (1, 0), (1, 0)])
        sums = tf.cumsum(tf.cumsum(sums, axis=1), axis=2)
        rows = sums[:, height:] - sums[:, :-height]
        held = rows[:, :, width:] - rows[:, :, :-width]  # (B, tops, lefts)
        _, tops, lefts = held.shape
        ends = tf.cumsum(tf.reshape(held, (-1, tops * lefts)), axis=1)
        drawn = tf.cast(noise.uniform(1), "float64") * ends[:, -1:]
        # A clip with no data at all is past every end.
        place = tf.minimum(tf.searchsorted(ends, drawn, side="right"), tops * lefts - 1)
        return place // lefts, place % lefts


class Lighting(Transform):
    """Changes each clip's contrast and brightness, and clips it to the data's range.

    Args:
        contrast: The most that differences from the first frame's mean change, as a share.
        brightness: The most that the clip is shifted, as a share of the range.
    """

    keeps_pairs = True

    def __init__(self, contrast: Fraction = 0.4, brightness: Fraction = 0.2) -> None:
        self.contrast = contrast
        self.brightness = brightness

    def __call__(self, batch: Batch, data: Description, noise: Noise) -> Batch:
        low, high = data.range
        mean = _first_mean(batch["frames"], self.observed(batch))
        gain = self.either_way(noise.fold("contrast"), self.contrast)
        shift = self.either_way(noise.fold("brightness"), self.brightness * (high - low))

        def lit(x: Tensor) -> Tensor:
            return ops.where(ops.isnan(x), x, ops.clip(x + (x - mean) * gain + shift, low, high))

        return batch | {name: lit(batch[name]) for name in _pictures(batch)}


def _first_mean(frames: Tensor, observed: Tensor) -> Tensor:
    """The mean of each clip's first frame with data."""
    import tensorflow as tf

    first = ops.argmax(ops.cast(ops.any(observed, axis=(2, 3, 4)), "int32"), axis=1)[:, None]
    frame, seen = (tf.gather(x, first, batch_dims=1) for x in (frames, observed))
    total, count = (
        ops.sum(ops.where(seen, x, 0.0), axis=(1, 2, 3, 4), keepdims=True) for x in (frame, 1.0)
    )
    return total / ops.maximum(count, 1.0)
