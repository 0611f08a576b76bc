"""Telling videos, frames and arrays apart."""

import collections
import contextlib
from pathlib import Path
from typing import Literal, NamedTuple

from vp_keras.data import array_files, image_files, video_files
from vp_keras.data.array_files import ArrayFile
from vp_keras.data.locations import chosen, kind
from vp_keras.description import Layout
from vp_keras.errors import OptionError, UserError

Family = Literal["videos", "frames", "arrays"]
SUFFIXES = video_files.SUFFIXES | image_files.SUFFIXES
MOST_CHANNELS = 4  # A longer last axis could as well be time.
THUMBNAILS = 3  # Up to this many pictures for each video are not taken for frames.


class Contents(NamedTuple):
    """The files of the kind that a path mostly holds, and how many it has of other kinds."""

    family: Family
    files: list[Path]
    others: int


def contents(path: Path, layout: Layout) -> Contents:
    by_kind = collections.defaultdict(list)
    for file in (files := chosen(path, SUFFIXES, layout.pattern)):
        by_kind[kind(file)].append(file)
    by_family: dict[Family, list[list[Path]]] = collections.defaultdict(list)
    for alike in by_kind.values():
        by_family[_family(alike, layout)].append(alike)

    def weight(family: Family) -> float:
        return sum(map(len, by_family[family])) / (THUMBNAILS + 1 if family == "frames" else 1)

    family = max(by_family, key=weight)
    groups = by_family[family]
    if family == "frames":  # Pictures may be in mixed formats, but not among arrays.
        pictures = kind(max(groups, key=len)[0]) in image_files.IMAGE_SUFFIXES
        groups = [g for g in groups if (kind(g[0]) in image_files.IMAGE_SUFFIXES) == pictures]
    kinds = {kind(group[0]) for group in groups}
    kept = [file for file in files if kind(file) in kinds]
    return Contents(family, kept, len(files) - len(kept))


def videos_or_frames(path: Path, layout: Layout) -> Contents:
    if (found := contents(path, layout)).family == "arrays":
        raise OptionError("path", f"{path} holds arrays. Give videos or folders of pictures.")
    return found


def _family(files: list[Path], layout: Layout) -> Family:
    """Judges by the last file that opens. Naming those that do not is the reader's job."""
    for file in files[:0:-1]:
        with contextlib.suppress(UserError):
            return _family_of(file, len(files), layout)
    return _family_of(files[0], len(files), layout)


def _family_of(file: Path, count: int, layout: Layout) -> Family:
    suffix = kind(file)
    if suffix == ".gif":
        return "videos" if image_files.holds_several(file) else "frames"
    if suffix in array_files.TIFF_SUFFIXES:
        return "arrays" if image_files.holds_several(file) else "frames"
    if suffix in image_files.IMAGE_SUFFIXES:
        return "frames"
    if suffix not in array_files.SUFFIXES:
        return "videos"
    if count == 1:
        return "arrays"
    shapes = array_files.shapes_in(file) or {"": ArrayFile(file).shape}
    shape = shapes.get(layout.key or "") or max(shapes.values(), key=len)
    sides = [size for size in shape if size > 1]
    has_channels = layout.per_frame or (not layout.axes and sides[-1:] <= [MOST_CHANNELS])
    one_frame = len(sides) == 2 or (len(sides) == 3 and has_channels)
    return "frames" if one_frame else "arrays"


def frames_key(file: Path, preferred: str | None = None) -> str | None:
    """Returns the key of a file's frames: `preferred` if it is there, or else the only candidate.

    Arrays of one name in several groups are one candidate, such as `*/dbz`.
    """
    shapes = array_files.shapes_in(file)
    if not shapes or (preferred and array_files.matching(shapes, preferred)):
        return preferred if shapes else None
    ranks = {key: sum(size > 1 for size in shape) for key, shape in shapes.items()}
    # Beside a series, arrays of two axes are coordinates or masks.
    keys = [key for key, rank in ranks.items() if rank >= min(3, max(2, *ranks.values()))]
    if len(keys) == 1:
        return keys[0]
    ends = {key.partition("/")[2] for key in keys}
    if len(ends) == 1 and "" not in ends and all(ranks[key] >= 3 for key in keys):
        return f"*/{ends.pop()}"
    listed = ", ".join(f"{key} {shapes[key]}" for key in (keys or list(shapes))[:20])
    raise OptionError("key", f"{file} holds {listed}. Name the frames, as in data.key=NAME.")
