"""Forecasts that need no training."""

import math

import numpy as np
from keras import ops

from vp_keras.data import Clips
from vp_keras.description import Description
from vp_keras.errors import UserError
from vp_keras.models import filled
from vp_keras.recipes.sections import Baseline
from vp_keras.typing import Batch

MEAN_CLIPS = 256
MEAN_VALUES = 2**26


class Persistence(Baseline):
    """Repeats the last context frame. Where that has no data, it repeats the last observation."""

    observed: tuple[str, ...] = ()

    def fit(self, train_clips: Clips, description: Description) -> None:
        fields = description.fields
        self.observed = tuple(name for name in fields if fields[name].role == "observed")

    def __call__(self, inputs: Batch, horizon: int) -> np.ndarray:
        frames = inputs["frames"]
        if np.isnan(frames[:, -1]).any():
            frames = ops.convert_to_numpy(filled(frames, math.nan, frames.shape[1]))
        return frames[:, -1:].repeat(horizon, axis=1)

    def extras(self, inputs: Batch, horizon: int) -> Batch:
        """Whatever else was observed, such as centres, stands still too."""
        others = (name for name in self.observed if name != "frames")
        return {name: inputs[name][:, -1:].repeat(horizon, axis=1) for name in others}


class Constant(Baseline):
    """Forecasts one value everywhere. A model that does no better has collapsed.

    Args:
        value: In the data's units; the result is named like `constant_0`. Default: each channel's
            mean over at most 256 evenly spaced training clips, fewer if they are large.
    """

    def __init__(self, value: float | None = None) -> None:
        self.value = value
        self.level = np.array(value, "float32")
        if value is not None:
            self.name = f"constant_{value:g}"

    def fit(self, train_clips: Clips, description: Description) -> None:
        if self.value is not None:
            return
        fitting = MEAN_VALUES // math.prod(description.batch_shape("frames", 1))
        total, count = np.zeros((2, description.frame_shape[-1]))
        for index in train_clips.spread(min(max(fitting, 1), MEAN_CLIPS)):
            frames = train_clips[index]["frames"]
            total += np.nansum(frames, (0, 1, 2), "float64")
            count += np.isfinite(frames).sum((0, 1, 2))
        if not count.all():
            raise UserError(
                "The baseline constant found no training data to average in some channel. "
                "Give it a value in eval.baselines: {type: constant, value: 0}."
            )
        self.level = (total / count).astype("float32")

    def __call__(self, inputs: Batch, horizon: int) -> np.ndarray:
        clips, _, *frame = inputs["frames"].shape
        return self.other_frames((clips, horizon, *frame))

    def other_frames(self, shape: tuple[int, ...]) -> np.ndarray:
        return np.full(shape, self.level)
