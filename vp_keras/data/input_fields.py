"""The fields that a model needs beside an input's frames, such as a robot's actions."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vp_keras.data.tracks import CENTRES, MAX_ENTITIES, are_fractions
from vp_keras.description import Description, Field
from vp_keras.errors import UserError
from vp_keras.typing import MAX_FRAMES, Batch

OPTIONAL = "valid"  # Without it, every finite pixel is valid.


def wanted_fields(data: Description, needs: tuple[str, ...]) -> dict[str, Field]:
    return {
        name: data.fields[name] for name in needs if name != "frames" and data.fields[name].is_input
    }


def require(wanted: Mapping[str, Field], present: Any, name: str) -> None:
    """Raises a `UserError` that names what is not among `present`, and how to give it."""
    if missing := [key for key in wanted if key not in present and key != OPTIONAL]:
        listed = ", ".join(f"{key} {_shape_text(wanted[key].shape)}" for key in missing)
        table = " Or put a CSV of the same name beside it, or name one: data.centres=FILE.csv."
        raise UserError(
            f"{name} lacks what this model needs beside the frames: {listed}. Give a .npz or .h5 "
            "file, or in Python a mapping, that has those keys and `frames`."
            + (table if missing == [CENTRES] else "")
        )


def aligned(
    key: str, field: Field, stored: Any, frames: np.ndarray, skipped: int, name: str
) -> np.ndarray:
    """Returns a field from the first frame of the context on. Its step `i` goes with frame `i`.

    Args:
        stored: An array or an `ArrayFile`, with a batch axis if `frames` has one.
        frames: The context.
        skipped: How many frames the input has before those.
    """
    batch, length = frames.shape[:-4], skipped + frames.shape[-4]
    wanted = (*batch, *field.shape)
    if key == CENTRES and len(stored.shape) == len(wanted):  # Of any number of entities.
        if not 1 <= (count := stored.shape[-2]) <= MAX_ENTITIES:
            raise UserError(f"{name} has {count:,} entities. There can be 1 to {MAX_ENTITIES}.")
        wanted = (*wanted[:-2], count, wanted[-1])
    fits = len(stored.shape) == len(wanted) and all(
        size in (None, given) for size, given in zip(wanted, stored.shape, strict=True)
    )
    if not fits or stored.dtype.kind not in "biuf":
        raise UserError(
            f"{name} has {key} of {stored.dtype}, shaped {stored.shape}, but these frames need "
            f"numbers shaped {_shape_text(wanted)}."
        )
    index: tuple[Any, ...] = (...,)
    if is_timed(field):
        steps = stored.shape[len(batch)]
        if field.role == "observed" and steps != length:
            raise UserError(
                f"{name} has {steps:,} steps of {key}, but {length:,} frames. Give one step for "
                "each frame."
            )
        index = (*[slice(None)] * len(batch), slice(skipped, length + MAX_FRAMES))
    values = np.asarray(stored[index])
    with np.errstate(over="ignore", invalid="ignore"):
        cast = values.astype(field.dtype)
    if key == CENTRES:
        _check_centres(cast, name)
    elif not (np.isfinite(cast) if cast.dtype.kind == "f" else cast == values).all():
        raise UserError(f"{name} has values in {key} that are not finite {field.dtype}.")
    return cast


def _check_centres(centres: np.ndarray, name: str) -> None:
    if np.isinf(centres).any() or not are_fractions(centres):
        raise UserError(
            f"{name} has centres of up to {np.nanmax(np.abs(centres)):g}. Give x and y as "
            "fractions of the frame's width and height, and NaN for a missing entity."
        )
    if not np.isfinite(centres[..., -1, :, :]).all(-1).any(-1).all():
        raise UserError(f"{name} has no entity in its last frame, where a forecast starts.")


def for_horizon(
    wanted: Mapping[str, Field], fields: Batch, frames: np.ndarray, skipped: int, horizon: int
) -> Batch:
    """Cuts the fields that are known for the future, from `aligned`, to a forecast's length."""
    require(wanted, fields, "The input")
    axis, context = frames.ndim - 4, frames.shape[-4]
    found = dict(fields)
    for key, values in fields.items():
        if wanted[key].role != "known" or not is_timed(wanted[key]):
            continue
        if (ahead := values.shape[axis] - context) < horizon:
            given = skipped + context
            shorter = f" They allow a horizon of {ahead:,}." if ahead > 0 else ""
            raise UserError(
                f"The input's {key} are too short. They need {given + horizon:,} steps: one for "
                f"each of its {given:,} frames, and for each of the {horizon:,} to predict."
                + shorter
            )
        found[key] = values.take(range(context + horizon), axis)
    return found


def is_timed(field: Field) -> bool:
    return field.shape[:1] == (None,)


def _shape_text(shape: tuple[int | None, ...]) -> str:
    return f"({', '.join(str(size or 'T') for size in shape)})"
