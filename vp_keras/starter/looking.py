"""Choosing the options that say how a user's files are read."""

import itertools
from pathlib import Path

import numpy as np

from vp_keras import components, registry
from vp_keras.data import LabelledVideos, PairDataset, formats, image_files, video_files
from vp_keras.data.array_files import ArrayFile, keys_matching, shapes_in
from vp_keras.data.attributes import named_axes
from vp_keras.data.classes import SPLIT_FOLDERS
from vp_keras.data.from_arrays import array_sources, checked_axes
from vp_keras.data.from_frames import frame_source, series_of
from vp_keras.data.locations import kind
from vp_keras.data.stored import Stored
from vp_keras.description import Layout, Task
from vp_keras.errors import OptionError, UserError
from vp_keras.starter.draft import Draft

FAMILIES = ("videos", "frames", "arrays")
PHYSICAL = {"range", "gain", "offset", "lookup", "no_data", "dry", "floor", "units"}
FEWEST_FRAMES = 6  # With fewer, nothing trains whatever the answers.
FILES_SAMPLED = 16
FRAMES_SAMPLED = 12
GREY = 3 / 255  # Compression leaves this much colour in a grey video.
Sizes = set[tuple[int, int]]


def published_set(path: Path) -> str | None:
    """Names the installed data set that recognises `path` as its own."""
    for name in registry.names("datasets"):
        try:
            dataset = registry.load("datasets", name)
        except UserError:
            continue  # A broken plugin fails only its own users.
        if dataset.recognises(path):
            return name
    return None


def task_of(name: str) -> Task:
    dataset = registry.load("datasets", name)
    if issubclass(dataset, LabelledVideos):
        return "classification"
    return "restoration" if issubclass(dataset, PairDataset) else "prediction"


def look(path: Path, draft: Draft) -> tuple[Sizes, bool]:
    """Fills in the draft's way of reading `path`.

    Returns:
        The sizes of some frames, and whether the values are physical rather than pictures.
    """
    given = draft.data
    told = {name: str(given[name]) for name in ("axes", "key", "pattern") if given.get(name)}
    layout = Layout.from_json(told | {"per_frame": given.get("type") == "frames"})
    family, files, others = formats.contents(path, layout)
    if "axes" in given and family == "frames":
        family = "arrays"
    draft.choose("data.type", family)
    kinds = sorted({kind(file) for file in files})
    draft.findings.append(f"Files: {len(files):,} ({', '.join(kinds)}), read as {given['type']}.")
    if others:
        draft.findings.append(f"Files of other kinds, which are not read: {others:,}.")
        if len(kinds) == 1:
            draft.choose("data.pattern", f"*{kinds[0]}", "the folder has other files too")
    _split_by_folder(path, files, draft)
    if given["type"] == "videos":
        return _look_at_videos(files, draft), False

    if not given.get("key") and (key := formats.frames_key(files[-1])):
        draft.choose("data.key", key, "the only array of frames")
    if given["type"] == "frames":
        sources, plain = _look_at_frames(files, draft)
    else:
        sources, plain = _look_at_arrays(files, draft), True
    for option, value in sources[0].stated.items():
        replaced = option in ("gain", "offset") and "lookup" in given
        if not replaced and all(source.stated.get(option) == value for source in sources):
            draft.choose(f"data.{option}", value, "as the files state")
    sample = _sample(sources[0])
    physical = bool(PHYSICAL & given.keys() or sources[0].stated) or not plain
    settled = {"no_data", "lookup"} & (given.keys() | sources[0].stated.keys())
    if not settled and sum(source.shape[0] for source in sources) >= FEWEST_FRAMES:
        _ask_about_marks(sample, physical)
    physical = physical or not (sample.dtype.kind in "bf" or sample.dtype == np.uint8)
    return {(source.shape[1], source.shape[2]) for source in sources}, physical


def _split_by_folder(path: Path, files: list[Path], draft: Draft) -> None:
    tops = {file.relative_to(path).parts[0] for file in files if file != path}
    by_stem = {Path(top).stem.lower(): top for top in tops}
    for split in ("test", "validation"):
        trains, held = (by_stem.keys() & set(SPLIT_FOLDERS[each]) for each in ("train", split))
        if trains and held:
            names = [by_stem[name] for name in sorted(held)]
            draft.choose(f"data.{split}", names, "your own split")


def spread(items: list, most: int) -> list:
    return items[:: -(-len(items) // most)]


def _look_at_videos(files: list[Path], draft: Draft) -> Sizes:
    options = components.options(registry.load("datasets", "videos"))
    raw = {name: draft.data.get(name, options[name].default) for name in ("raw_size", "raw_bits")}
    frames = []
    for file in spread(files, FILES_SAMPLED):
        try:
            frames += video_files.first_frames(file, FRAMES_SAMPLED, Layout(**raw))[-1:]
        except UserError:
            continue  # Opening the data set names every such file.
    choose_channels(frames, draft)
    return {frame.shape[:2] for frame in frames}


def choose_channels(frames: list[np.ndarray], draft: Draft) -> None:
    """Judges by some RGB frames on [0, 1]."""
    grey = all(np.ptp(frame, axis=-1).max() <= GREY for frame in frames)
    # A black or white opening says nothing about colour.
    grey = grey and any(np.ptp(frame) > 10 * GREY for frame in frames)
    draft.choose("data.channels", 1 if grey else 3, "the videos are grey" if grey else "RGB")


def _look_at_frames(files: list[Path], draft: Draft) -> tuple[list[Stored], bool]:
    """Also tells whether the files hold anything but a palette's indices."""
    key = draft.data.get("key")
    every = spread(series_of(files, draft.data.get("time_format")), FILES_SAMPLED)
    first = ", ".join(file.name for file in every[0].files[:3])
    draft.findings.append(f"The first sequence begins: {first}.")
    frames = [image_files.read_frame(file, key) for file in spread(every[0].files, FRAMES_SAMPLED)]
    # Pictures that were reduced to a palette each get their own.
    palettes = {None if frame.palette is None else frame.palette.tobytes() for frame in frames}
    indexed = "channels" not in draft.data and len(palettes) == 1 and None not in palettes
    if indexed and not {"lookup", "gain"} & draft.data.keys():
        draft.findings += [
            "The frames share one palette, so its indices are taken as the values.",
            "Give data.lookup to turn them into physical ones, or data.channels=3 for the colours.",
        ]
    as_stored = indexed or bool(PHYSICAL & draft.data.keys())
    return [frame_source(series, not as_stored, None, key) for series in every], not indexed


def _look_at_arrays(files: list[Path], draft: Draft) -> list[Stored]:
    key = draft.data.get("key")
    first = ArrayFile(files[0], keys_matching(files[0], key)[0], reread=False)
    if axes := named_axes(first, shapes_in(files[0])):
        draft.choose("data.axes", axes, "from the file's coordinates")
    layout = Layout(checked_axes(draft.data.get("axes")), key, draft.data.get("time_key"))
    every = (array_sources(file, layout) for file in spread(files, FILES_SAMPLED))
    return list(itertools.chain.from_iterable(every))


def _sample(source: Stored) -> np.ndarray:
    times = spread(list(range(source.shape[0])), FRAMES_SAMPLED)
    return np.concatenate([source.read(t, t + 1) for t in times])


def _ask_about_marks(sample: np.ndarray, physical: bool) -> None:
    """A value such as 255 or -9999, far from all others, may well stand for no data."""
    values = np.unique(sample[np.isfinite(sample)]).astype("float64")
    picture = sample.dtype == np.uint8 and not physical
    if len(values) < 8 or (picture and sample.shape[-1] != 1):
        return
    for mark, others in ((values[-1], values[:-1]), (values[0], values[1:])):
        usual = round(abs(mark)) in (255, 999, 1000, 9999, 32767, 32768, 65535) or abs(mark) > 1e9
        apart = np.abs(others - mark).min() > 0.25 * np.ptp(others)
        # In a picture it may just be white, unless it covers the same part of every frame.
        if usual and apart and (not picture or (sample == mark).all(axis=0).mean() > 0.01):
            raise OptionError(
                "no_data",
                f"{100 * np.mean(sample == mark):.3g}% of the pixels are {mark:g}, and the others "
                f"{others[0]:g} to {others[-1]:g}. If it marks no data, add "
                f"data.no_data={mark:.9g}. If it is a value, add data.no_data=null.",
            )
