"""Everything that can be found wrong with a request before the model sees it."""

import dataclasses
import math

import numpy as np

from vp_keras.data.inputs import context_from_array
from vp_keras.description import Description
from vp_keras.errors import UserError
from vp_keras.models.feed import LAST_SEEN
from vp_keras.serving.forms import JSON, Asked
from vp_keras.serving.limits import Limits, Refusal
from vp_keras.typing import Batch

FRAMES = "frames", "frame"
WHOLE_FRAMES = 8  # Of the largest size, where a model holds the features of a whole clip.


@dataclasses.dataclass(frozen=True)
class Work:
    """Inputs that fit their signature.

    Attributes:
        horizon: The one that was asked for, if any.
        batch: How many such clips one call of the model may take.
        values: About how many the prediction will have.
    """

    inputs: Batch
    clips: int
    horizon: int | None
    batch: int
    values: int


def checked(asked: Asked, data: Description | None, limits: Limits) -> Work:
    given, specs = asked.inputs, asked.signature.inputs
    for name, array in given.items():
        _check_shape(name, array.shape, specs[name][0])
    clips, *others = {len(array) for array in given.values()}
    if others:
        lengths = ", ".join(f"{name} {len(array)}" for name, array in given.items())
        raise UserError(f"The inputs differ in their number of clips: {lengths}.")
    if clips > limits.clips:
        raise Refusal(413, f"A request may have {limits.clips} clips, not {clips:,}.")
    limits.check_body(4 * sum(array.size for array in given.values()))

    inputs, pixels, frame_values = {}, 1, 0
    for name, array in given.items():
        if name in (*FRAMES, LAST_SEEN):
            pixels, frame_values = math.prod(array.shape[-3:-1]), math.prod(array.shape[-3:])
            most = max(limits.pixels, math.prod(data.frame_shape[:2]) if data else 0)
            if pixels > most:
                raise Refusal(413, f"A frame may have {most:,} pixels, not {pixels:,}.")
        if name in FRAMES:
            array = _in_units(name, array, asked.media, data)
        inputs[name] = _cast(name, array, specs[name][1])

    horizon = _horizon(inputs["horizon"], limits) if "horizon" in inputs else None
    whole = data and asked.signature.name == "serving_default"
    values = clips * frame_values * (horizon or (data.horizon if data and whole else 1))
    if data and (data.task != "prediction" or asked.signature.name == "impute"):
        # These read every frame that they are given.
        length = inputs["frames"].shape[1]
        fitting = min(limits.horizon, WHOLE_FRAMES * limits.pixels // pixels)
        if length > (most := max(fitting, data.context)):
            raise Refusal(413, f"A clip of this size may have {most:,} frames, not {length:,}.")
        pixels *= -(-length // WHOLE_FRAMES)
        values = clips * (len(data.classes) or length * frame_values)
    return Work(inputs, clips, horizon, max(1, min(limits.batch, limits.pixels // pixels)), values)


def _check_shape(name: str, shape: tuple[int, ...], wanted: tuple[int | None, ...]) -> None:
    fits = len(shape) == len(wanted) > 0
    if not fits or any(size not in (None, got) for size, got in zip(wanted, shape, strict=True)):
        sizes = ", ".join("any" if size is None else str(size) for size in wanted)
        raise UserError(f"{name} is shaped {shape}, not ({sizes}). The first axis counts clips.")


def _horizon(horizons: np.ndarray, limits: Limits) -> int:
    if (horizons != horizons[0]).any() or not 1 <= horizons[0] <= limits.horizon:
        raise UserError(f"horizon must be from 1 to {limits.horizon}, and the same for every clip.")
    return int(horizons[0])


def _in_units(name: str, frames: np.ndarray, media: str, data: Description | None) -> np.ndarray:
    """Reads frames as `vpk predict` reads an array. JSON has no types, so none of it is decoded."""
    if frames.dtype.kind in "iu":
        stored = media != JSON or frames.max() > 1
        if stored and not data:
            raise UserError(
                f"{name} holds integers, and this version does not say how to decode them. Give "
                "floats in the data's units, which for pictures is [0, 1], or export the run again."
            )
        if media == JSON:
            if stored and data and data.pictures:
                raise UserError(
                    f"{name} holds integers up to {frames.max()}. Give floats on [0, 1], or "
                    "uint8 as .npy."
                )
            frames = frames.astype("float32")
    if not data:
        return frames
    if frames.dtype.kind != "f" or frames.itemsize == 4:
        frames = frames.astype(frames.dtype.newbyteorder("="), copy=False)
    else:
        frames = _cast(name, frames, np.dtype("float32"))
    # The signature decides how many frames it reads.
    return context_from_array(
        frames, dataclasses.replace(data, context=frames.shape[-4]), name
    ).frames


def _cast(name: str, array: np.ndarray, dtype: np.dtype) -> np.ndarray:
    if array.dtype == dtype:
        return array
    if array.dtype.kind in {"b": "b", "i": "iu", "u": "iu"}.get(dtype.kind, "iuf"):
        with np.errstate(over="ignore"):
            cast = array.astype(dtype)
        lost = cast != array if dtype.kind in "iu" else np.isinf(cast) != np.isinf(array)
        if not lost.any():
            return cast
    raise UserError(f"{name} has values that are not {dtype.name}.")
