"""Running a model for its own pictures, and lining them up with the frames."""

import math

import numpy as np

from vp_keras import backend
from vp_keras.errors import UserError
from vp_keras.models import InUnits, Picture
from vp_keras.pictures.maps import Maps
from vp_keras.pictures.overlays import Arrows, Boxes
from vp_keras.typing import Batch

OVERLAYS = {"boxes": Boxes, "arrows": Arrows}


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
        clip, prediction = inputs["frames"][0], np.asarray(outputs["prediction"])[0]
        context = len(clip)
        if self.data.task == "prediction":
            clip = np.concatenate([clip[-self.data.context :], prediction])
            context = len(clip) - len(prediction)
        # The padded frame's height and width, in frames.
        padded = np.array([(side + -side % self.multiple) / side for side in clip.shape[1:3]])
        found = {}
        for name, picture in self.pictures.items():
            if name not in outputs or name in ("context", "prediction"):
                raise _fault(name, "needs an output of its own from the model's `explain`.")
            values, steps = np.array(outputs[name], "float32"), len(clip) - picture.behind
            kind, extent = OVERLAYS.get(picture.style, Maps), None
            if kind is Maps:
                depth = clip.shape[-1] if picture.style == "frames" else 1
                values, count, extent = _maps(name, picture, values, steps, depth, padded)
            else:
                values, count = _overlay(name, picture, values, steps, padded)
            first = 0 if kind is Arrows else steps - len(values)
            about = picture.style, picture.caption, _labels(name, picture, count)
            found[name] = kind(*about, values, first, extent, clip, context, self.data, prediction)
        return found


def _maps(
    name: str, picture: Picture, values: np.ndarray, steps: int, depth: int, padded: np.ndarray
) -> tuple[np.ndarray, int, tuple[float, float] | None]:
    """Returns the maps less their padding, how many there are, and how far the frame reaches."""
    if values.ndim != 5 or not values.size or values.shape[1] > steps or values.shape[4] % depth:
        raise _fault(
            name,
            f"is shaped {values.shape}. It must be (B, T, h, w, K), with at most {steps} steps "
            f"and K a multiple of {depth}.",
        )
    values, count = values[0], values.shape[4] // depth
    if not picture.covers_frame:
        return values, count, None
    height, width = np.round(values.shape[1:3] / padded, 6).tolist()
    return values[:, : math.ceil(height), : math.ceil(width)], count, (height, width)


def _overlay(
    name: str, picture: Picture, values: np.ndarray, steps: int, padded: np.ndarray
) -> tuple[np.ndarray, int]:
    """Returns boxes or arrows in fractions of the frame itself, and how many things need labels."""
    down, across = padded
    if picture.style == "arrows":
        if values.ndim != 3 or values.shape[2] != 7:
            raise _fault(name, f"is shaped {values.shape}. It must be (B, A, 7).")
        return values[0] * np.array([1, across, down, 1, across, down, 1], "float32"), 1
    if values.ndim != 4 or not values.size or values.shape[1] > steps or values.shape[3] != 5:
        raise _fault(
            name, f"is shaped {values.shape}. It must be (B, T, N, 5), with at most {steps} steps."
        )
    return values[0] * np.array([across, down, across, down, 1], "float32"), values.shape[2]


def _labels(name: str, picture: Picture, count: int) -> tuple[str, ...]:
    labels = picture.labels or tuple(f"{name} {n + 1}" if count > 1 else name for n in range(count))
    if len(labels) != count:
        raise _fault(name, f"has {len(labels)} labels, but {count} things to label.")
    return labels


def _fault(name: str, text: str) -> UserError:
    return UserError(f"The model's picture {name!r} {text}")
