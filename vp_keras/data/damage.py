"""Transforms that take data out of a clip's context. The frames to predict stay whole."""

import dataclasses
from typing import Annotated

import numpy as np
from annotated_types import Ge, Gt, Le

from vp_keras.backend import Noise
from vp_keras.data.transforms import Transform
from vp_keras.description import Description
from vp_keras.errors import UserError
from vp_keras.typing import Batch, Fraction, FrameCount

Share = Annotated[float, Gt(0), Le(1)]
Kept = Annotated[int, Ge(0)]


class Damage(Transform):
    """Lost pixels are black in pictures, and no data in physical fields.

    Args:
        chance: The share of clips that it damages.
    """

    def __init__(self, chance: Fraction = 1.0) -> None:
        self.chance = chance

    def lost(self, data: Description, random: np.random.Generator) -> tuple:
        """Draws an index into a clip's frames."""
        raise NotImplementedError

    def of_clip(self, clip: Batch, data: Description, random: np.random.Generator) -> Batch:
        """Damages a copy of one clip. An index of time alone also ends the objects' visibility."""
        if random.random() >= self.chance:
            return clip
        index = self.lost(data, random)
        clip = {name: np.array(value) for name, value in clip.items()}
        clip["frames"][index] = data.range[0] if data.pictures else np.nan
        if "visibility" in clip and len(index) == 1:
            clip["visibility"][index] *= 0  # NaN, for no such object, stays.
        return clip

    def __call__(self, batch: Batch, data: Description, noise: Noise) -> Batch:
        import tensorflow as tf

        def each_clip(frames: np.ndarray, keys: np.ndarray) -> np.ndarray:
            pairs = zip(frames, map(np.random.default_rng, keys), strict=True)
            return np.stack([self.of_clip({"frames": x}, data, r)["frames"] for x, r in pairs])

        frames = batch["frames"]
        changed = tf.numpy_function(each_clip, [frames, noise.keys], frames.dtype, stateful=False)
        return batch | {"frames": tf.ensure_shape(changed, frames.shape)}


class DropFrames(Damage):
    """Loses whole frames of the context.

    Args:
        count: How many.
        adjacent: Whether they are one gap, or each drawn alone.
        keep_first: Frames at the context's start that are never lost.
        keep_last: Likewise at its end.
    """

    def __init__(
        self,
        count: FrameCount = 1,
        adjacent: bool = True,
        keep_first: Kept = 1,
        keep_last: Kept = 0,
        **kwargs: Fraction,
    ) -> None:
        super().__init__(**kwargs)
        self.count, self.adjacent = count, adjacent
        self.keep_first, self.keep_last = keep_first, keep_last

    def __str__(self) -> str:
        return f"{self.count} of its frames dropped in {self.chance:.0%} of clips"

    def check(self, data: Description) -> Description:
        if (kept := max(1, self.keep_first + self.keep_last)) + self.count > data.context:
            raise UserError(
                f"drop_frames would lose {self.count} frames and keep at least {kept}, but "
                f"data.context is {data.context}."
            )
        return super().check(data)

    def lost(self, data: Description, random: np.random.Generator) -> tuple:
        free = np.arange(self.keep_first, data.context - self.keep_last)
        if self.adjacent:
            return (_stretch(free, self.count, random),)
        return (random.choice(free, self.count, replace=False),)


class Occlude(Damage):
    """Hides a rectangle of the context, at a random place that is the same in each frame.

    Args:
        share: `[height, width]` of the rectangle, as shares of the frame's.
        count: How many adjacent frames it hides. Default: the whole context.
    """

    def __init__(
        self,
        share: tuple[Share, Share] = (0.5, 0.5),
        count: FrameCount | None = None,
        **kwargs: Fraction,
    ) -> None:
        super().__init__(**kwargs)
        self.share, self.count = share, count

    def __str__(self) -> str:
        area, count = self.share[0] * self.share[1], self.count or "each"
        return f"{area:.0%} of {count} of its frames hidden in {self.chance:.0%} of clips"

    def check(self, data: Description) -> Description:
        count = self.count or data.context
        if count > data.context:
            raise UserError(f"occlude would hide {count} frames of a context of {data.context}.")
        if count == data.context and self._sides(data) == list(data.frame_shape[:2]):
            raise UserError("occlude would hide all of the context. Lower its share or its count.")
        return super().check(data)

    def lost(self, data: Description, random: np.random.Generator) -> tuple:
        lengths = self.count or data.context, *self._sides(data)
        axes = zip((data.context, *data.frame_shape[:2]), lengths, strict=True)
        return np.ix_(*(_stretch(np.arange(whole), length, random) for whole, length in axes))

    def _sides(self, data: Description) -> list[int]:
        return [max(1, round(a * b)) for a, b in zip(self.share, data.frame_shape, strict=False)]


def _stretch(places: np.ndarray, length: int, random: np.random.Generator) -> np.ndarray:
    start = random.integers(len(places) - length + 1)
    return places[start : start + length]


def with_complete(data: Description) -> Description:
    """Adds the field `complete`: the frames with nothing missing, for scoring only."""
    complete = dataclasses.replace(data.fields["frames"], role="scoring")
    return dataclasses.replace(data, fields=data.fields | {"complete": complete})


def damaged(clip: Batch, data: Description, damage: list[Damage], seed: list[int]) -> Batch:
    """Returns a clip of `with_complete(data)`, after each damage in turn."""
    clip = {"complete": clip["frames"]} | clip
    seed = [*seed, *b"damage"]  # A generated clip may have drawn from the bare numbers.
    for each, random in zip(damage, np.random.default_rng(seed).spawn(len(damage)), strict=True):
        clip = each.of_clip(clip, data, random)
    return clip
