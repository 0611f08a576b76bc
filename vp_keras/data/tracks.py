"""The field `centres`: where each entity is in each frame.

It is `(T, N, 2)`: x and y as fractions of the frame's width and height, with y down. NaN marks an
entity that is missing from a frame, or a place that is only padding.
"""

import dataclasses
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

import numpy as np
from natsort import natsorted

from vp_keras.data import video_files
from vp_keras.data.from_frames import Series
from vp_keras.data.track_tables import Row, read_rows
from vp_keras.description import Description, Field, Layout
from vp_keras.errors import OptionError, UserError

CENTRES = "centres"
MAX_ENTITIES = 256  # In one frame.
MAX_PLACES = 2**26  # Frames × entities of one sequence.
SUFFIXES = ".csv", ".tsv"
WHOLE = re.compile(r"(\d{1,18})(?:[.,]0*)?")


class Timeline(NamedTuple):
    """The frames that a table refers to.

    Attributes:
        path: The video, the array or the folder.
        size: `(H, W)` as stored, which a table's pixels are of.
        series: The frames' files, if each has one.
    """

    path: Path
    length: int
    size: tuple[int, ...]
    series: Series | None = None

    @classmethod
    def of_video(cls, file: Path, length: int, layout: Layout) -> "Timeline":
        return cls(file, length, video_files.first_frames(file, 1, layout)[0].shape[:2])


class Tracks(NamedTuple):
    """The entities' names in natural order, and their centres in every frame."""

    names: list[str]
    centres: np.ndarray


def with_centres(data: Description, entities: int, **others: Field) -> Description:
    """Adds `centres` and `others`, and has a forecast's input brought to the frames' size."""
    fields = data.fields | {CENTRES: Field((None, entities, 2), "observed")} | others
    layout = dataclasses.replace(data.layout, size=data.frame_shape[:2])
    return dataclasses.replace(data, fields=fields, layout=layout)


def padded_entities(values: np.ndarray, entities: int) -> np.ndarray:
    """Lengthens `(T, N, K)` to that many entities with NaN, in float32."""
    margins = (0, 0), (0, entities - values.shape[1]), (0, 0)
    return np.pad(values.astype("float32"), margins, constant_values=np.nan)


def are_fractions(centres: np.ndarray) -> bool:
    """Fractions can leave [0, 1], but pixels do not crowd into the frame's first two."""
    known = np.abs(centres[np.isfinite(centres)])
    return not known.size or bool(np.median(known) < 2)


def table_of(path: Path) -> Path | None:
    """Finds the table of `clip.mp4` or `clip/`: `clip.csv`, or else the only one in the folder."""
    path = path.absolute()
    stem = path.stem if path.is_file() else path.name
    named = (path.parent / (stem + case(end)) for end in SUFFIXES for case in (str, str.upper))
    inside = (
        [f for f in path.glob("[!.]*") if f.suffix.lower() in SUFFIXES] if path.is_dir() else []
    )
    return next(filter(Path.is_file, named), inside[0] if len(inside) == 1 else None)


def read_tracks(table: Path, timeline: Timeline, first_frame: int | None) -> Tracks:
    """Reads a table. Without a frame column it is of the last frame.

    Args:
        first_frame: The table's number for the first frame. Default: whatever alone fits.
    """
    if not (rows := read_rows(table)):
        raise UserError(f"{table} has no row below its header.")
    frames = _frames(table, rows, timeline, first_frame)
    if rows[0].entity is not None:
        entities = [_name(row.entity or "") for row in rows]
    elif len(set(frames)) == 1:
        entities = [str(place) for place in range(len(rows))]
    elif len(set(frames)) == len(rows):
        entities = ["0"] * len(rows)
    else:
        raise UserError(f"{table} needs a column `entity`, to tell a frame's rows apart.")
    places = {name: place for place, name in enumerate(natsorted(set(entities)))}
    if timeline.length * len(places) > MAX_PLACES:
        raise UserError(f"{table} has too many entities for one sequence: {len(places):,}.")
    centres = np.full((timeline.length, len(places), 2), np.nan)
    seen: dict[tuple[int, str], Row] = {}
    for row, frame, entity in zip(rows, frames, entities, strict=True):
        first = seen.setdefault((frame, entity), row)
        if first is not row and not np.array_equal(first.centre, row.centre, equal_nan=True):
            raise UserError(f"{table}: lines {first.line} and {row.line} both place {entity:.40}.")
        centres[frame, places[entity]] = row.centre
    if not are_fractions(centres):
        centres /= timeline.size[::-1]
        if np.nanmedian(centres, axis=(0, 1)).max() > 1:
            raise UserError(
                f"Most of {table} lies outside the {timeline.size[1]}×{timeline.size[0]} pixels of "
                f"{timeline.path}. Give pixels of those frames, or fractions of their sides."
            )
    if (most := most_at_once(centres)) > MAX_ENTITIES:
        raise UserError(f"{table} has {most:,} entities in one frame. The most is {MAX_ENTITIES}.")
    return Tracks(list(places), centres.astype("float32"))


def most_at_once(centres: np.ndarray) -> int:
    return int(np.isfinite(centres[..., 0]).sum(1).max())


def present_in(centres: np.ndarray, frame: int) -> np.ndarray:
    """Keeps only the entities that are in that frame."""
    return centres[:, np.isfinite(centres[frame, :, 0])]


def _plain(label: str) -> str:
    """A spreadsheet may have turned 7 into 7.0."""
    return str(int(whole[1])) if (whole := WHOLE.fullmatch(label)) else label


def _name(label: str) -> str:
    """`Red`, `red` and `red.` are one entity. Were they two, a frame with both would be refused."""
    return _plain(unicodedata.normalize("NFKC", label).casefold().rstrip("."))


def _frames(table: Path, rows: list[Row], timeline: Timeline, first: int | None) -> list[int]:
    """Returns each row's frame, counted from 0."""
    if rows[0].frame is None:
        return [timeline.length - 1] * len(rows)
    labels = [_plain(re.split(r"[/\\]", row.frame or "")[-1]) for row in rows]
    ways = _numberings(timeline, first)
    fitting = [way for way in ways.values() if way.keys() >= set(labels)]
    if len(fitting) > 1 and fitting[0] is ways.get("from 0"):
        raise OptionError(
            "first_frame",
            f"{table} could count the {timeline.length:,} frames of {timeline.path} from 0 or from "
            "1. Say which: data.first_frame=0 or data.first_frame=1.",
        )
    if fitting:
        return [fitting[0][label] for label in labels]
    how, way = max(ways.items(), key=lambda item: len(item[1].keys() & set(labels)))
    row = next(row for row, label in zip(rows, labels, strict=True) if label not in way)
    raise UserError(
        f"{table}, line {row.line}: {timeline.path} has no frame {row.frame!r:.60}. It has "
        f"{timeline.length:,}, counted here {how}. data.first_frame sets the first one's number."
    )


def _numberings(timeline: Timeline, first: int | None) -> dict[str, dict[str, int]]:
    """Returns the ways in which a table may name the frames, the surest first."""
    ways, series = {}, timeline.series
    if series:
        ways["by file"] = {
            name: at
            for at, file in enumerate(series.files)
            for name in (file.name, file.stem)
            if not name.isdecimal()
        }
    if series and series.clock and not series.clock.dated and first is None:
        ways["by their files' numbers"] = {f"{n:.18g}": i for i, n in enumerate(series.clock.ticks)}
    for start in (0, 1) if first is None else (first,):
        ways[f"from {start}"] = {str(start + at): at for at in range(timeline.length)}
    return ways
