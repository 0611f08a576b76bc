"""Files of one frame each, as sources of frames."""

import collections
import decimal
import itertools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vp_keras.data import clock
from vp_keras.data.clock import Clock
from vp_keras.data.image_files import Frame, read_frame
from vp_keras.data.locations import kind
from vp_keras.data.stored import Stored
from vp_keras.errors import OptionError, UserError
from vp_keras.files import digest, fingerprint

NUMBER = re.compile(r"\d+(?:\.\d+)?")
YEAR_LAST = re.compile(r"(?<!\d)\d\d?([-._ ])\d\d?\1(19|20)\d\d(?!\d)")
COUNTS_FRAMES = re.compile(r"(frame|image|img|(?<![a-z])[ft])[-._ ]?$", re.IGNORECASE)
FEW_FRAMES = 10


class Series(NamedTuple):
    """The files of one sequence, in order."""

    name: str
    files: list[Path]
    clock: Clock | None = None


def series_of(files: list[Path], time_format: str | None = None) -> list[Series]:
    """Groups files by folder and orders them by the time, or else the number, in their names.

    Numbered files with different beginnings, such as `a_1.png` and `b_1.png`, are different series.
    """
    folders = collections.defaultdict(list)
    for file in files:
        folders[file.parent].append(file)
    found = []
    for folder, inside in folders.items():
        stems = [file.name[: -len(kind(file)) or None] for file in inside]
        times = clock.stamps(stems, time_format)
        if times and (time_format or not _counts_up(stems)):
            found.append(_ordered(str(folder), inside, times, dated=True))
        else:
            found += _numbered(folder, inside, stems)
    return found


def _counts_up(stems: list[str]) -> bool:
    """Whether names such as `20200101_0001` end in a counter that only looks like a time."""
    last = [re.findall(r"\d+", stem)[-1] for stem in stems]
    numbers = sorted(map(int, last))
    steps = [later - earlier for earlier, later in itertools.pairwise(numbers)]
    return (
        numbers[0] <= 1
        and numbers[-1] < 60
        and len(last[0]) > 2
        and steps.count(1) > len(steps) / 2
    )


def _numbered(folder: Path, files: list[Path], stems: list[str]) -> list[Series]:
    """The counter is the first number that, with all before it, tells the files apart."""
    fields = [
        [(stem[: match.start()], decimal.Decimal(match[0])) for match in NUMBER.finditer(stem)]
        for stem in stems
    ]
    if sum(map(bool, fields)) <= len(files) / 2:
        return [Series(str(folder), files)]
    for place in range(max(map(len, fields))):
        counters = [
            each[min(place, len(each) - 1)] if each else (stem, 0)
            for each, stem in zip(fields, stems, strict=True)
        ]
        if len(set(counters)) == len(files):
            break
    groups = collections.defaultdict(list)
    for file, (prefix, number) in zip(files, counters, strict=True):
        groups[prefix].append((file, number))
    _check_plausible(files[0], groups, {m[0] for stem in stems if (m := YEAR_LAST.search(stem))})
    found = []
    for prefix, members in groups.items():
        name = folder / prefix.rstrip("_-. ") if len(groups) > 1 else folder
        found.append(_ordered(str(name), *map(list, zip(*members, strict=True)), dated=False))
    return found


def _check_plausible(file: Path, groups: dict[str, list], dates: set[str]) -> None:
    """Refuses names in which the number that was found may well not be time."""
    longest = max(map(len, groups.values()))
    if len(dates) > 1 and not COUNTS_FRAMES.search(next(iter(groups))) and len(dates) >= longest:
        message = f"Say how {file.name} gives its date, as in data.time_format=%d-%m-%Y."
        raise OptionError("time_format", message)
    if longest < min(FEW_FRAMES, len(groups)) and not COUNTS_FRAMES.search(next(iter(groups))):
        raise UserError(
            f"Names such as {file} have several numbers, and it is not clear which is time. Set "
            "data.time_format, choose one series with data.pattern, or give each its own folder."
        )


def joined(every: list[Series]) -> list[Series]:
    """Joins folders that are named by numbers, such as days, where time runs on into the next."""
    clocks = [series.clock for series in every if series.clock and series.clock.dated]
    numeric = all(re.fullmatch(r"[\d_.-]+", series.files[0].parent.name) for series in every)
    if not numeric or len(clocks) < len(every) or len(every) == 1:
        return every
    ticks = np.concatenate([each.ticks for each in clocks])
    if (np.diff(ticks) <= 0).any():
        return every
    files = [file for series in every for file in series.files]
    names = dict(zip(np.cumsum([0, *(len(s.files) for s in every)]), every, strict=False))
    starts = [0, *(at for at in Clock(ticks).breaks(0, len(ticks)) if at in names), len(ticks)]
    return [
        Series(names[start].name, files[start:stop], Clock(ticks[start:stop], dated=True))
        for start, stop in itertools.pairwise(starts)
    ]


def _ordered(name: str, files: list[Path], ticks: list[Any], *, dated: bool) -> Series:
    # Counted from the first, since float64 cannot tell nanosecond stamps apart.
    order, first = sorted(range(len(files)), key=ticks.__getitem__), min(ticks)
    for one, other in itertools.pairwise(order):
        if ticks[one] == ticks[other]:
            raise UserError(
                f"{files[one]} and {files[other].name} have the same "
                f"{'time' if dated else 'number'}. Remove one, or choose with data.pattern."
            )
    shift = first if first >= 2**53 else 0
    times = np.array([ticks[index] - shift for index in order], "float64")
    return Series(name, [files[index] for index in order], Clock(times, dated))


def frame_source(
    series: Series,
    pictures: bool = True,
    channels: int | None = None,
    key: str | None = None,
    reader: Callable[[Path, str | None], Frame] = read_frame,
) -> Stored:
    """Reads the last file now, and the others when they are asked for.

    Args:
        pictures: Whether to take colours, or else what is stored: a palette's indices.
        channels: 1 or 3 turns pictures into grey or RGB.
        key: The array to read in each file.
    """

    def load(file: Path) -> tuple[np.ndarray, dict]:
        frame = reader(file, key)
        return frame.as_picture(channels) if pictures else frame.pixels, frame.stated or {}

    def summary(pixels: np.ndarray, stated: dict) -> str:
        return "×".join(map(str, pixels.shape)) + f" {pixels.dtype} {stated or ''}".rstrip()

    model, stated = load(series.files[-1])
    shape, expected = model.shape, summary(model, stated)

    def read(start: int, stop: int) -> np.ndarray:
        frames = []
        for file in series.files[start:stop]:
            pixels, its_own = load(file)
            if (found := summary(pixels, its_own)) != expected:
                raise UserError(f"{file} is {found}, but {series.files[-1].name} is {expected}.")
            frames.append(pixels)
        return np.stack(frames)

    def origin() -> str:
        return digest([*map(fingerprint, series.files), pictures, channels, key])

    whole = len(series.files), *shape
    return Stored(series.name, whole, model.dtype, read, origin, series.clock, stated, slow=True)
