"""Telling a folder per class from other folders, and drafting a recipe that classifies it."""

import collections
import contextlib
import math
import re
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from vp_keras import components
from vp_keras.data import formats, image_files
from vp_keras.data.classes import Classes, places
from vp_keras.data.from_frames import series_of
from vp_keras.data.labelled import LabelledVideos
from vp_keras.data.recordings import Recording, recordings_of
from vp_keras.data.sequences import TooFewFrames
from vp_keras.description import Layout
from vp_keras.errors import UserError
from vp_keras.starter import looking, sizing
from vp_keras.starter.draft import Draft
from vp_keras.starter.modelling import DEFAULT_MODELS

FEWEST_VIDEOS = 3  # Of a class: one for each split.
NAMES_SHOWN = 6
CONTEXT = 8
LONGEST_STRIDE = 4
NUMBERED_CLASS = re.compile("class|label|categor|action|gesture", re.IGNORECASE)
# How file names often give the person, or the recording that several clips were cut from.
GROUPS = ("(?i)(person|subject|actor|signer)[-_]?[0-9]+", "(?<=_)g[0-9]+(?=_c[0-9])")


def has_classes(path: Path, draft: Draft) -> bool:
    """Whether the folders in `path` are plainly classes. Wherever they could be, a finding tells.

    They are if each has enough videos of pictures, and their names are not just a numbering.
    """
    if not path.is_dir() or draft.data.keys() - components.options(Classes).keys():
        return False
    with contextlib.suppress(UserError):  # Reading them for prediction names what is wrong.
        family, files, _ = formats.contents(path, _layout(draft))
        if family == "arrays" or (family == "frames" and not _are_pictures(files)):
            return False
        recordings = recordings_of(files, as_frames=family == "frames")
        found = places(recordings, path)
        counts = collections.Counter(place[0] for place in found if place)
        if len(counts) < 2 or max(counts.values()) < FEWEST_VIDEOS:
            return False
        loose = any(each.path.parent == path for each in recordings)
        if min(counts.values()) >= FEWEST_VIDEOS and not loose and not _is_numbering(counts):
            other = DEFAULT_MODELS["prediction"]
            draft.findings.append(
                f"Each folder is taken as a class. To predict frames instead, add --model {other}."
            )
            return True
        draft.findings.append(
            f"The folders ({_listed(sorted(counts))}) are not taken as classes. "
            f"If they are, add --model {DEFAULT_MODELS['classification']}."
        )
    return False


def open_classes(path: Path, draft: Draft, limits: sizing.Budget) -> None:
    """Chooses how clips are cut from the videos, and opens them."""
    draft.choose("data.type", "classes", "a folder for each class")
    dataset = draft.dataset()
    if not isinstance(dataset, LabelledVideos):
        draft.splits = dataset.open()
        return
    videos = dataset.listed().videos
    recordings = looking.spread([video.recording for video in videos], looking.FILES_SAMPLED)
    if sizes := _look(recordings, draft):
        size = sizing.shrunk(min(sizes, key=math.prod), limits.side)
        draft.choose("data.size", size, f"[height, width], sized for {limits.machine}")
    draft.choose("data.views", [4, 3], "[clips, crops] that testing and prediction average")
    _choose_clip(draft)
    if isinstance(dataset, Classes) and "group" not in draft.data:
        root = path.resolve()
        splits = {each.recording.path.relative_to(root).as_posix(): each.split for each in videos}
        _choose_group(splits, draft)
    draft.splits = draft.dataset().open()

    classes = draft.splits.description.classes
    draft.findings.append(
        f"Videos: {len(videos):,}. Classes: {len(classes):,} ({_listed(classes)})."
    )
    draft.choose("eval.metrics", ["top1", *["top5"] * (len(classes) > 5), "cross_entropy"])


def _layout(draft: Draft) -> Layout:
    return Layout(pattern=str(draft.data.get("pattern") or ""))


def _are_pictures(files: list[Path]) -> bool:
    """Scans are named by their time, or hold more than 8 bits, or a palette's indices."""
    series = series_of([file for file in files if file.parent == files[0].parent])[0]
    frame = image_files.read_frame(files[0])
    plain = frame.pixels.dtype == np.uint8 and frame.palette is None and not frame.stated
    return plain and not (series.clock and series.clock.dated)


def _is_numbering(names: Collection[str]) -> bool:
    """Whether names are such as `cam1`, `2020-05` or `set_b`, rather than `class1` or `waving`."""
    if all(map(NUMBERED_CLASS.match, names)):
        return False
    return len({re.sub(r"\d+|(?<![^\W_])[a-z]$", "", name.lower()) for name in names}) == 1


def _listed(names: Sequence[str]) -> str:
    return ", ".join([*names[:NAMES_SHOWN], *["..."] * (len(names) > NAMES_SHOWN)])


def _look(recordings: list[Recording], draft: Draft) -> looking.Sizes:
    """Chooses the channels, and returns the sizes of some frames."""
    frames = []
    for recording in recordings:
        with contextlib.suppress(UserError):  # Opening the data set names every such video.
            frames.append(recording.early_frame(looking.FRAMES_SAMPLED))
    looking.choose_channels(frames, draft)
    return {frame.shape[:2] for frame in frames}


def _choose_clip(draft: Draft) -> None:
    """Takes the longest stride at which three videos in four need no looping."""
    lengths = sorted(span.stop for span in draft.dataset().open().train.spans)
    length = lengths[len(lengths) // 4]
    context = min(draft.start.get("data", {}).get("context", CONTEXT), max(2, length))
    draft.choose("data.context", context, "frames in a clip")
    stride = min(max(1, (length - 1) // max(1, draft.data["context"] - 1)), LONGEST_STRIDE)
    draft.choose("data.frame_stride", stride, "how far apart they are")


def _choose_group(splits: dict[str, str], draft: Draft) -> None:
    """`splits` maps each video's path to the split that its folders give it."""
    fitting = (each for each in GROUPS if all(re.search(each, name) for name in splits))
    if not (pattern := next(fitting, None)):
        return
    found = {(m[0], split) for name, split in splits.items() if (m := re.search(pattern, name))}
    if len(dict(found)) < len(found):  # Setting it would drop some of the user's training videos.
        draft.findings.append(
            "The names give people or recordings, and your folders put some in two splits. "
            "The scores will flatter."
        )
        return
    try:
        draft.dataset(group=pattern).open()
    except TooFewFrames:
        draft.findings.append(
            "The names give people or recordings, but too few to keep each in one split. "
            "The scores will flatter."
        )
    else:
        draft.choose("data.group", pattern, "videos that share it stay in one split")
