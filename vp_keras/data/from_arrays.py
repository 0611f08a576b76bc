"""Arrays in files, as sources of frames."""

import functools
from pathlib import Path

import numpy as np

from vp_keras.data import array_files, attributes
from vp_keras.data.array_files import ArrayFile
from vp_keras.data.clock import Clock
from vp_keras.data.stored import Stored
from vp_keras.description import Layout
from vp_keras.errors import OptionError, UserError


def checked_axes(axes: str | None) -> str | None:
    if axes and sorted(axes.upper()) != sorted(set("THW") | (set(axes.upper()) & set("NC"))):
        raise OptionError("axes", f"{axes!r} must have T, H and W, and may have N and C, once.")
    return axes.upper() if axes else None


def array_sources(path: Path, layout: Layout, reread: bool = True) -> list[Stored]:
    """Returns a source for each index of the N axis, in each array that `layout.key` matches."""
    sources, keys = [], array_files.shapes_in(path)
    matches = array_files.keys_matching(path, layout.key)
    first = ArrayFile(path, matches[0], reread)
    for array in (first, *(ArrayFile(path, key, reread, first) for key in matches[1:])):
        axes = layout.axes or attributes.named_axes(array, keys) or ""
        if len(axes) != len(array.shape):
            raise OptionError(
                "axes",
                f"{path} is shaped {array.shape}. Name its {len(array.shape)} axes in order, from "
                "N (sequences), T (time), H, W and C (channels), as in "
                f"data.axes={_example(array.shape)}."
                + " If each file is one frame, set data.type=frames."
                * (len(array.shape) <= 3),
            )
        size = dict(zip(axes, array.shape, strict=True))
        shape = tuple(size.get(axis, 1) for axis in "THWC")
        name = f"{path}:{array.key}" if matches != [layout.key] else str(path)
        stated = attributes.stated(array)
        clock = _clock(array, keys, layout, shape[0])
        for n in range(size.get("N", 1)):
            read = functools.partial(_read, array, axes, n)
            origin = functools.partial(_origin, array, axes, n)
            row = f"{name}[{n}]" if "N" in axes else name
            sources.append(Stored(row, shape, array.dtype, read, origin, clock, stated))
    return sources


def _clock(array: ArrayFile, keys: dict, layout: Layout, frames: int) -> Clock | None:
    if layout.time_key is False:
        return None
    if not (clock := attributes.times(array, keys, layout.time_key, frames)):
        return None
    # Plain numbers that are mostly uneven, such as a simulation's, say nothing of lost frames.
    if not (clock.dated or layout.time_key) and (
        clock.fault() or len(clock.breaks(0, frames)) > frames / 4
    ):
        return None
    if fault := clock.fault():
        raise UserError(f"{array.path} {fault}. To ignore its times, set data.time_key=false.")
    return clock


def _example(shape: tuple[int, ...]) -> str:
    if len(shape) == 5:
        return "NTHWC" if shape[-1] <= shape[2] else "NTCHW"
    if len(shape) == 4:
        return "THWC" if shape[-1] <= 4 else "TCHW" if shape[1] <= 4 else "NTHW"
    return "THW"


def _read(array: ArrayFile, axes: str, n: int, start: int, stop: int) -> np.ndarray:
    picks = {"N": n, "T": slice(start, stop)}
    part = array[tuple(picks.get(axis, slice(None)) for axis in axes)]
    axes = axes.replace("N", "")
    if "C" not in axes:
        part, axes = part[..., None], axes + "C"
    return part.transpose([axes.index(axis) for axis in "THWC"])


def _origin(array: ArrayFile, axes: str, n: int) -> str:
    return f"{array.fingerprint}:{array.key}:{axes}:{n}"
