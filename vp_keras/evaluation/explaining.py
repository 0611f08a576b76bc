"""Running a model for its own pictures, and lining them up with the frames."""

import math

import numpy as np

from vp_keras import backend
from vp_keras.errors import UserError
from vp_keras.models import InUnits
from vp_keras.pictures.maps import Maps
from vp_keras.typing import Batch


class Explainer:
    """Computes the `pictures` of a model, for one clip at a time."""

    def __init__(self, model: InUnits) -> None:
        self.data = model.data
        self.pictures = model.model.pictures
        self.multiple = model.model.multiple
        # For one clip now and then, XLA would take longer to compile than it could save.
        self.function = backend.compile_function(model.explain, xla=False)

    def __call__(self, inputs: Batch, horizon: int, seed: int) -> dict[str, Maps]:
        """Takes the inputs of one clip, with a batch axis."""
        outputs = self.function(inputs, horizon, np.array([seed], "int32"))
        context = inputs["frames"][0, -self.data.context :]
        clip = np.concatenate([context, np.asarray(outputs["prediction"])[0]])
        return {name: self._maps(name, outputs, clip, len(context)) for name in self.pictures}

    def _maps(self, name: str, outputs: Batch, clip: np.ndarray, context: int) -> Maps:
        picture, fault = self.pictures[name], f"The model's picture {name!r}"
        if name not in outputs or name in ("context", "prediction"):
            raise UserError(f"{fault} needs an output of its own from the model's `explain`.")
        values = np.asarray(outputs[name], "float32")
        steps = len(clip) - picture.behind
        depth = clip.shape[-1] if picture.style == "frames" else 1
        if (
            values.ndim != 5
            or not values.size
            or values.shape[1] > steps
            or values.shape[4] % depth
        ):
            raise UserError(
                f"{fault} is shaped {values.shape}. It must be (B, T, h, w, K), with at most "
                f"{steps} steps and K a multiple of {depth}."
            )
        values, count = values[0], values.shape[4] // depth
        labels = picture.labels or tuple(
            f"{name} {n + 1}" if count > 1 else name for n in range(count)
        )
        if len(labels) != count:
            raise UserError(f"{fault} has {len(labels)} labels, but {count} things to label.")
        extent = None
        if picture.covers_frame:
            height, width = (
                cells * side / (side + -side % self.multiple)
                for cells, side in zip(values.shape[1:3], clip.shape[1:3], strict=True)
            )
            values, extent = values[:, : math.ceil(height), : math.ceil(width)], (height, width)
        first = steps - len(values)
        return Maps(
            picture.style, picture.caption, labels, values, first, extent, clip, context, self.data
        )
