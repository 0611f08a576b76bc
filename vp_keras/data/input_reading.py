"""Reading all that a model is given: a context with its other fields, or a whole input."""

import dataclasses
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from vp_keras.data import input_fields, tracks
from vp_keras.data.array_files import ArrayFile, shapes_in
from vp_keras.data.input_options import InputOptions
from vp_keras.data.inputs import Context, context_from_array, context_from_file, timelines_of
from vp_keras.data.tracks import CENTRES
from vp_keras.description import Description, Field
from vp_keras.errors import OptionError, UserError


def read_input(
    source: Any, data: Description, options: InputOptions, wanted: Mapping[str, Field]
) -> Context:
    """Reads a path, an array of frames, or a mapping of `frames` and the `wanted` fields."""
    stored: dict[str, Any]
    if options.table and not (CENTRES in wanted and isinstance(source, str | os.PathLike)):
        raise OptionError("centres", "It is for a file or folder, and a model that needs centres.")
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        context = context_from_file(path, data, options)
        keys = wanted.keys() & shapes_in(path).keys() if wanted and path.is_file() else ()
        stored = {key: ArrayFile(path, key, reread=False) for key in keys}
        if CENTRES in wanted and (options.table or CENTRES not in stored):
            context, stored = _with_tables(path, context, stored, data, options)
        return context.with_fields(wanted, stored, str(path))
    given = source if isinstance(source, Mapping) else {"frames": source}
    if "frames" not in given:
        raise UserError(f"The input has no `frames`. Its keys: {', '.join(map(str, given))}.")
    stored = {key: np.asarray(given[key]) for key in ("frames", *wanted) if key in given}
    name = "The input"
    context = context_from_array(stored["frames"], options.applied_to(data), name, options.packing)
    return context.with_fields(wanted, stored, name)


def read_whole(source: Any, data: Description, options: InputOptions, most_bytes: int) -> Context:
    """As `read_input`, but all the frames, if one sequence's take at most `most_bytes`."""
    if options.facts["context"]:
        raise OptionError("context", "All of this input is read.")
    end = read_input(source, dataclasses.replace(data, context=1), options, {})
    most = most_bytes // (4 * math.prod(end.frames.shape[-3:]))
    if end.skipped is None:
        lengths = {each.length for each in timelines_of(Path(source), data, options, most + 1)}
    else:
        lengths = {end.skipped + 1}
    if max(lengths) > most:
        raise UserError(f"The input is too long. At most {most:,} such frames can be read whole.")
    if len(lengths) > 1:
        raise UserError(f"The sequences in {source} must be of one length to be read together.")
    whole = read_input(source, dataclasses.replace(data, context=max(lengths)), options, {})
    return dataclasses.replace(whole, skipped=0)


def _with_tables(
    path: Path, context: Context, stored: dict[str, Any], data: Description, options: InputOptions
) -> tuple[Context, dict[str, Any]]:
    """Adds `centres` to `stored`, if each of the input's sequences has a CSV."""
    timelines = timelines_of(path, data, options)
    if options.table and len(timelines) > 1:
        raise OptionError("centres", f"{path} holds {len(timelines):,} sequences, not one.")
    if path.is_file():
        if len(timelines) > 1:
            return context, stored
        timelines = [timelines[0]._replace(path=path)]
    found, places = [], data.fields[CENTRES].shape[1] or 0
    for timeline in timelines:
        if not (table := options.table or tracks.table_of(timeline.path)):
            input_fields.require({CENTRES: data.fields[CENTRES]}, (), str(timeline.path))
            continue
        centres = tracks.read_tracks(table, timeline, options.first_frame).centres
        if np.isnan(centres[-1]).all():
            raise UserError(f"{table} has no entity in the last frame, where a forecast starts.")
        centres = centres[-context.frames.shape[-4] :]
        found.append(tracks.present_in(centres, -1) if centres.shape[1] > places else centres)
    most = max(each.shape[1] for each in found)
    centres = np.stack([tracks.padded_entities(each, most) for each in found])
    skipped = context.skipped or 0  # Every field starts at the input's first frame.
    centres = np.pad(centres, [(0, 0), (skipped, 0), (0, 0), (0, 0)], constant_values=np.nan)
    centres = centres if context.frames.ndim == 5 else centres[0]
    return dataclasses.replace(context, skipped=skipped), stored | {CENTRES: centres}
