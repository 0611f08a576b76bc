"""Reading the frames that a forecast continues."""

import dataclasses
import itertools
import logging
import math
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from vp_keras.data import attributes, formats, input_fields, video_files
from vp_keras.data.array_files import ArrayFile, shapes_in
from vp_keras.data.clock import usual_step
from vp_keras.data.from_arrays import array_sources
from vp_keras.data.from_frames import frame_source, joined, series_of
from vp_keras.data.input_options import RESCALING, InputOptions
from vp_keras.data.stored import Stored, resized
from vp_keras.data.tracks import Timeline
from vp_keras.description import Description, Field
from vp_keras.encoding import Encoding
from vp_keras.errors import UserError
from vp_keras.typing import Batch

# Pictures this bright are on another scale, such as 0-255, rather than overshooting 1.
BRIGHTEST = 10
MAX_INPUT_BYTES = 2**32


@dataclasses.dataclass(frozen=True)
class Context:
    """The last frames of an input, in the data's units.

    Attributes:
        frames: `(T, H, W, C)`, or `(B, T, H, W, C)` for an input of several sequences.
        time_step: Seconds between frames, where known.
        last_time: The last frame's Unix seconds, `()` or `(B,)`, where known.
        skipped: How many frames the input has before these, where known.
        fields: What else the model needs, such as `actions`, from the first of these frames on.
    """

    frames: np.ndarray
    time_step: float | None = None
    last_time: np.ndarray | None = None
    skipped: int | None = None
    fields: Batch = dataclasses.field(default_factory=dict)

    def with_fields(
        self, wanted: Mapping[str, Field], stored: Mapping[str, Any], name: str
    ) -> "Context":
        """Adds the `wanted` ones of the input's other arrays."""
        input_fields.require(wanted, stored, name)
        fields = {}
        for key in wanted.keys() & stored.keys():
            if self.skipped is None:
                raise UserError(f"The sequences in {name} must be of one length to go with {key}.")
            fields[key] = input_fields.aligned(
                key, wanted[key], stored[key], self.frames, self.skipped, name
            )
        return dataclasses.replace(self, fields=fields)

    def inputs(self, wanted: Mapping[str, Field], horizon: int) -> Batch:
        """Returns what inference takes, always with a batch axis."""
        found = {"frames": self.frames} | input_fields.for_horizon(
            wanted, self.fields, self.frames, self.skipped or 0, horizon
        )
        return found if self.frames.ndim == 5 else {k: v[None] for k, v in found.items()}

    def valid_times(self, horizon: int) -> np.ndarray | None:
        """The Unix seconds that forecast frames are for: `(horizon,)` or `(B, horizon)`."""
        if self.last_time is None or self.time_step is None:
            return None
        return self.last_time[..., None] + self.time_step * np.arange(1, horizon + 1)


def timelines_of(
    path: Path, data: Description, options: InputOptions, most: int | None = None
) -> list[Timeline]:
    """Describes what `context_from_file` reads. A video's frames are counted up to `most`."""
    data = options.applied_to(data)
    if array := _plain_array(path, data, options):
        *batch, count, height, width, _ = array.shape
        return [Timeline(path, count, (height, width))] * math.prod(batch)
    layout = data.layout
    family, files, _ = formats.contents(path, layout)
    if family == "videos":
        frames = (itertools.islice(video_files.frames_in(file, layout), most) for file in files)
        counts = (sum(1 for _ in each) for each in frames)
        return [Timeline.of_video(*each, layout) for each in zip(files, counts, strict=True)]
    sources = _sources(family, files, data, options)
    every = joined(series_of(files, layout.time_format)) if family == "frames" else []
    return [
        Timeline(Path(source.name), source.shape[0], source.shape[1:3], series)
        for source, series in itertools.zip_longest(sources, every)
    ]


def context_from_file(path: Path, data: Description, options: InputOptions) -> Context:
    """Reads the end of each sequence in a file or folder, as the training files were read."""
    if not path.exists():
        raise UserError(f"{path} does not exist. Give a video, an array or a folder of frames.")
    data = options.applied_to(data)
    if array := _plain_array(path, data, options):
        return context_from_array(array, data, str(path), options.packing)

    family, files, _ = formats.contents(path, data.layout)
    if family == "videos":
        ends = [_end_of_video(file, data) for file in files]
    else:
        sources = _sources(family, files, data, options)
        if 4 * data.context * sum(math.prod(s.shape[1:]) for s in sources) > MAX_INPUT_BYTES:
            raise UserError(f"The {len(sources):,} contexts in {path} are over 4 GiB. Give fewer.")
        ends = [_end_of(source, data) for source in sources]
    if len(shapes := {end.frames.shape for end in ends}) > 1:
        raise UserError(f"The sequences in {path} differ in shape: {sorted(shapes)}.")
    context = ends[0]
    if len(ends) > 1 or (family == "arrays" and sources[0].name.endswith("[0]")):
        times = [end.last_time for end in ends if end.last_time is not None]
        last_time = np.stack(times) if len(times) == len(ends) else None
        skipped = context.skipped if len({end.skipped for end in ends}) == 1 else None
        frames = np.stack([end.frames for end in ends])
        context = Context(frames, context.time_step, last_time, skipped)
    _check_values(context.frames, data, str(path))
    return context


def context_from_array(
    stored: np.ndarray | ArrayFile, data: Description, name: str, told: Collection[str] = ()
) -> Context:
    """Takes `(T, H, W, C)` or `(B, T, H, W, C)`. Floats are in the data's units.

    Args:
        told: The options of `data.encoding` that were set for this input. They apply to floats too.
    """
    check_shape(name, shape := stored.shape, data)
    _check_length(name, shape[-4], data)
    last = stored[..., -data.context :, :, :, :]
    if last.dtype.kind == "f" and RESCALING.isdisjoint(told):
        frames = _for_floats(data, "no_data" in told, name).decode(last)
    else:
        frames = data.decode(last)
    _check_values(frames, data, name)
    return Context(
        resized(frames, data.layout.size), data.time_step, None, shape[-4] - data.context
    )


def check_shape(name: str, shape: tuple[int, ...], data: Description) -> None:
    if not _is_plain(shape, data):
        channels = data.frame_shape[-1]
        raise UserError(
            f"{name} is shaped {shape}, not (T, H, W, {channels}) or (B, T, H, W, {channels})."
        )


def _plain_array(path: Path, data: Description, options: InputOptions) -> ArrayFile | None:
    """Returns a file's frames, unless the training files' axes or its own say how to read them."""
    if not path.is_file() or options.layout["axes"]:
        return None
    if path.suffix.lower() == ".npy":
        array = ArrayFile(path)
        plain = _is_plain(array.shape, data) or len(array.shape) != len(data.layout.axes or "")
        return array if plain else None
    shapes, key = shapes_in(path), options.layout["key"] or "frames"
    if data.layout.axes or not _is_plain(shapes.get(key, ()), data):
        return None
    array = ArrayFile(path, key, reread=False)
    return None if attributes.named_axes(array, shapes) else array


def _for_floats(data: Description, marked: bool, name: str) -> Encoding:
    """Rescales nothing, and masks only the values that cannot be a measurement."""
    encoding, (low, high) = data.encoding, data.range
    if "float" in (data.stored_as or ""):
        if (encoding.gain, encoding.offset) == (1, 0):
            return encoding
        logging.getLogger(__name__).warning(
            "%s is taken to be in the data's units. If it is stored as the training files were, "
            "add data.gain=%g data.offset=%g.",
            name,
            encoding.gain,
            encoding.offset,
        )
    marks = tuple(value for value in encoding.no_data if marked or not low <= value <= high)
    return Encoding(no_data=marks, floor=encoding.floor)


def _is_plain(shape: tuple[int, ...], data: Description) -> bool:
    return len(shape) in (4, 5) and shape[-1] == data.frame_shape[-1] and 0 not in shape


def _sources(
    family: formats.Family, files: list[Path], data: Description, options: InputOptions
) -> list[Stored]:
    layout = data.layout
    key = options.layout["key"] or formats.frames_key(files[-1], layout.key or "frames")
    if family == "frames":
        channels = data.frame_shape[-1] if data.pictures else None
        every = joined(series_of(files, layout.time_format))
        return [frame_source(series, data.pictures, channels, key) for series in every]
    # An input need not have the time coordinate that the training files had.
    has_times = any(name.endswith(layout.time_key or "") for name in shapes_in(files[-1]))
    time_key = layout.time_key if has_times else options.layout["time_key"]
    layout = dataclasses.replace(layout, key=key, time_key=time_key)
    return [source for file in files for source in array_sources(file, layout, reread=False)]


def _end_of_video(file: Path, data: Description) -> Context:
    height, width, channels = data.frame_shape
    if not data.pictures or channels not in (1, 3):
        raise UserError(f"This run was not trained on pictures, so it cannot continue {file}.")
    frames = video_files.last_frames(file, data.context, (height, width), channels, data.layout)
    _check_length(str(file), len(frames), data)
    return Context(frames, video_files.time_step(file))


def _end_of(source: Stored, data: Description) -> Context:
    count, clock = source.shape[0], source.clock
    _check_length(source.name, count, data)
    if source.shape[-1] != data.frame_shape[-1]:
        raise UserError(
            f"{source.name} has {source.shape[-1]} channels, but the run {data.frame_shape[-1]}."
        )
    if clock and clock.dated:
        clock = dataclasses.replace(clock, step=None if data.pictures else data.time_step)
    if clock and (breaks := clock.breaks(count - data.context, count)):
        step = f" {clock.step:g} s apart" if clock.step else ""
        raise UserError(
            f"{source.name} goes from {clock.label(breaks[-1] - 1)} to {clock.label(breaks[-1])}, "
            f"but a forecast needs its last {data.context} frames{step} without a gap. To use "
            f"only those after it, add data.context={count - breaks[-1]}."
        )
    frames = source.values(data, count - data.context, count)
    if data.pictures and source.slow:  # Picture files are brought to size as videos are.
        frames = resized(frames, data.frame_shape[:2])
    skipped = count - data.context
    if clock and clock.dated:
        return Context(frames, clock.step or usual_step([clock]), clock.ticks[-1], skipped)
    return Context(frames, data.time_step, None, skipped)


def _check_length(name: str, frames: int, data: Description) -> None:
    if frames < data.context:
        raise UserError(
            f"{name} has {frames} frames, but a forecast needs {data.context}. To forecast from "
            f"fewer than the run was trained on, add data.context={frames}."
        )


def _check_values(frames: np.ndarray, data: Description, name: str) -> None:
    missing = np.isnan(frames)
    if data.pictures and missing.any():
        raise UserError(f"{name} has NaN or infinity in its last {data.context} frames.")
    if missing.all():
        logging.getLogger(__name__).warning("%s has no data, so the forecast has none.", name)
        return
    low, high = np.nanmin(frames), np.nanmax(frames)
    slack = 1e-6 * (data.range[1] - data.range[0])
    if low < data.range[0] - slack or high > data.range[1] + slack:
        fault = f"{name} goes from {low:g} to {high:g}, but the run's range is {list(data.range)}."
        if data.pictures and high > BRIGHTEST:
            raise UserError(f"{fault} Give floats on [0, 1], or uint8.")
        logging.getLogger(__name__).warning(fault)
