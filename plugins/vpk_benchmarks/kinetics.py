"""Kinetics-400, 600 and 700 (Kay et al., 2017)."""

from pathlib import Path
from typing import Any

from vp_keras.data import Views
from vp_keras.errors import UserError
from vp_keras.typing import FrameCount
from vpk_benchmarks.label_lists import ListedVideos, Lists, Row, plain, table

COLUMNS = ("youtube id", "time start", "time end")


class Kinetics(ListedVideos):
    """Kinetics's `train.csv` and `val.csv`, and videos named `<id>_<start>_<end>` or `<id>`.

    The classes are those of the training list, in sorted order. Clips of one YouTube video are
    never in two splits.

    Args:
        frame_stride: How far apart a clip's frames are.
        views: `[clips, crops]` whose probabilities are averaged in testing and prediction.
        mirror_pairs: The classes that a horizontal flip swaps. Default: none.
    """

    title, suffix = "Kinetics", ".csv"

    def __init__(
        self,
        frame_stride: FrameCount = 4,
        views: Views = (25, 10),
        mirror_pairs: list[tuple[str, str]] | None = None,
        **kwargs: Any,
    ) -> None:
        pairs = mirror_pairs or []
        super().__init__(frame_stride=frame_stride, views=views, mirror_pairs=pairs, **kwargs)

    @classmethod
    def is_marked(cls, folder: Path) -> bool:
        with cls.list_file(folder, "train").open("rb") as file:
            return b"youtube_id" in file.read(1024)

    def rows(self, file: Path) -> list[Row]:
        lines = table(file)
        headings = (list(map(plain, fields)) for _, fields in lines)
        if not (header := next((each for each in headings if set(COLUMNS) <= set(each)), None)):
            raise UserError(f"{file} has no header with youtube_id, time_start and time_end.")
        rows = []
        for place, fields in lines:
            named = dict(zip(header, fields, strict=False))
            video, *times = (named.get(column, "") for column in COLUMNS)
            if not video:
                raise UserError(f"{place}: it has no youtube_id.")
            try:
                start, end = map(_whole, times)
            except ValueError as error:
                fault = f"{place}: the times must be seconds, such as 1062, not {times}."
                raise UserError(fault) from error
            names = f"{video}_{start:06}_{end:06}", video
            rows.append(Row(names, named.get("label", ""), place, group=video))
        return rows

    def class_names(self, folder: Path, listed: Lists) -> list[str]:
        return sorted({plain(r.label): r.label for r in listed["train"] if r.label}.values())


def _whole(text: str) -> int:
    """Takes 12.0 for 12, but not 1.062, which a spreadsheet may have written for 1062."""
    if not (number := float(text)).is_integer():
        raise ValueError(text)
    return int(number)
