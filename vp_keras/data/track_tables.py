"""Reading a CSV of entities' centres or boxes."""

import csv
import io
import itertools
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from vp_keras.errors import UserError

MAX_BYTES = 2**28
HEADER_WITHIN = 50  # Lines.
DELIMITERS = ",;\t|"
BLANKS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-"})
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
# With a decimal mark after it, a mark between groups of three digits can mean only one thing.
GROUPED = re.compile(r"[-+]?\d{1,3}([.,\s'])\d{3}(?!\1)[.,]\d+")

# Each column's names, in lower case and without spaces, punctuation or a unit.
NAMES = {
    "frame": "frame frameid frameindex frameidx framenumber frameno file filename image t",
    "entity": "entity entityid trackid track objectid object id joint particle name label",
    "cx": "cx centrex centerx xcentre xcenter xc",
    "cy": "cy centrey centery ycentre ycenter yc",
    "x": "x positionx posx",
    "y": "y positiony posy",
    "left": "left x0 xmin bbleft xtl",
    "top": "top y0 ymin bbtop ytl",
    "right": "right xmax xbr",
    "bottom": "bottom ymax ybr",
    "width": "width w bbwidth",
    "height": "height h bbheight",
} | {name: name for name in ("x1", "y1", "x2", "y2")}
# The first that a table has is used. With the columns go their weights in the centre.
FORMS = (
    (("cx",), ("cy",), (1.0,)),
    (("left", "right"), ("top", "bottom"), (0.5, 0.5)),
    (("x1", "x2"), ("y1", "y2"), (0.5, 0.5)),
    (("left", "x1"), ("top", "y1"), (0.5, 0.5)),
    (("left", "width"), ("top", "height"), (1.0, 0.5)),
    (("x",), ("y",), (1.0,)),
)


class Row(NamedTuple):
    """One entity in one frame. `frame` and `entity` are None if the table has no such column."""

    line: int
    frame: str | None
    entity: str | None
    centre: tuple[float, float]


def read_rows(path: Path) -> list[Row]:
    """Returns the table's rows. A centre is in the table's own units, and NaN if it is blank."""
    lines, header, columns = _table(path)
    across, down, weights = next(form for form in FORMS if {*form[0], *form[1]} <= columns.keys())
    if across == ("x",) and {"width", "height"} <= columns.keys():
        raise UserError(
            f"{path} has x, y, a width and a height, so x and y could be a box's centre or its "
            "corner. Name them cx and cy, or left and top."
        )
    used = [columns[name] for name in (*across, *down)]
    for (_, cells), at in itertools.product(lines, used):
        if grouped := GROUPED.fullmatch(cells[at]):
            cells[at] = cells[at].replace(grouped[1], "")
    marks = {mark for _, cells in lines for cell in map(cells.__getitem__, used) for mark in cell}
    is_decimal = "." not in marks and any(
        "," in cells[at] and not MAYBE_THOUSANDS.fullmatch(cells[at])
        for _, cells in lines
        for at in used
    )

    def number(line: int, cells: list[str], name: str) -> float:
        text = cells[columns[name]].replace("\N{MINUS SIGN}", "-")
        if text.lower() in BLANKS:
            return math.nan
        fault = f"{path}, line {line}: {header[columns[name]]} is {text!r:.40}"
        if not NUMBER.fullmatch(text) or not abs(value := float(text.replace(",", "."))) < 1e9:
            raise UserError(f"{fault}, which is not a coordinate.")
        if "," in text and not is_decimal:
            raise UserError(f"{fault}, whose comma could mean two things. Write it as 1234.5.")
        return value

    def centre(line: int, cells: list[str]) -> tuple[float, float]:
        values = [[number(line, cells, name) for name in names] for names in (across, down)]
        if len({math.isnan(value) for each in values for value in each}) > 1:
            raise UserError(f"{path}, line {line}: only some of its coordinates are given.")
        x, y = (sum(w * value for w, value in zip(weights, each, strict=True)) for each in values)
        return x, y

    def label(line: int, cells: list[str], name: str) -> str | None:
        if name in columns and not cells[columns[name]]:
            raise UserError(f"{path}, line {line}: its {header[columns[name]]} is blank.")
        return cells[columns[name]] if name in columns else None

    return [
        Row(*each[:1], label(*each, "frame"), label(*each, "entity"), centre(*each))
        for each in lines
    ]


def _table(path: Path) -> tuple[list[tuple[int, list[str]]], list[str], dict[str, int]]:
    """Returns the numbered rows below the header, the header, and the known columns' places."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{path} is over {MAX_BYTES >> 20} MiB. Split its sequence.")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from error
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from error
    for delimiter in DELIMITERS:
        lines = _lines(path, text, delimiter)
        for _, (_, header) in zip(range(HEADER_WITHIN), lines, strict=False):
            columns = _columns(header)
            if any({*across, *down} <= columns.keys() for across, down, _ in FORMS):
                return list(_below(path, lines, header, columns)), header, columns
    raise UserError(
        f"{path} has no header that names its columns. Start it with frame,entity,x,y for centres, "
        "or for boxes with frame,entity,x0,y0,x1,y1 or frame,entity,left,top,width,height."
    )


def _lines(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                yield reader.line_num, stripped
    except csv.Error as error:
        raise UserError(f"{path}, line {reader.line_num}: {error}.") from error


def _columns(header: list[str]) -> dict[str, int]:
    plain = [re.sub(r"[(\[].*|[ _](px|pixels)$|[\W_]", "", cell.lower()) for cell in header]
    return {
        column: plain.index(found[0])
        for column, names in NAMES.items()
        if (found := [name for name in names.split() if name in plain])
    }


def _below(
    path: Path, lines: Iterator[tuple[int, list[str]]], header: list[str], columns: dict[str, int]
) -> Iterator[tuple[int, list[str]]]:
    for at in columns.values():
        if header.count(header[at]) > 1:
            raise UserError(f"{path} has two columns named {header[at]}. Remove one.")
    for line, cells in lines:
        if cells == header or (cells[0].startswith("#") and not any(cells[1:])):
            continue
        if any(cells[len(header) :]):
            raise UserError(
                f"{path}, line {line}: it has {len(cells)} cells, but the header {len(header)}."
            )
        yield line, cells + [""] * (len(header) - len(cells))
