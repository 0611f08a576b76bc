"""Something-Something v2 (Goyal et al., 2017) and Jester (Materzynska et al., 2019)."""

import json
from pathlib import Path
from typing import Any

from vp_keras.data import Views
from vp_keras.errors import UserError
from vp_keras.typing import FrameCount, Side
from vpk_benchmarks.label_lists import (
    ListedVideos,
    Lists,
    Row,
    numbered_rows,
    plain,
    table,
    text_of,
)


class TwentyBN(ListedVideos):
    """The two sets share the way that their clips are cut.

    Args:
        context: Frames in a clip.
        frame_stride: How far apart they are.
        views: `[clips, crops]` whose probabilities are averaged in testing and prediction.
    """

    def __init__(
        self,
        context: FrameCount = 12,
        frame_stride: FrameCount = 2,
        views: Views = (8, 6),
        **kwargs: Any,
    ) -> None:
        super().__init__(context=context, frame_stride=frame_stride, views=views, **kwargs)


class Jester(TwentyBN):
    """Jester's `train.csv`, `validation.csv` and `labels.csv`, and frames as `<id>/00001.jpg`.

    The lists' names may begin with `jester-v1-`. The labels' lines give the order of the classes.
    Those above the first that any video has are taken as a heading.
    """

    title, suffix = "Jester", ".csv"

    @classmethod
    def is_marked(cls, folder: Path) -> bool:
        file = cls.list_file(folder, "labels")
        return "jester" in file.name.lower() or "swiping left" in plain(text_of(file))

    def rows(self, file: Path) -> list[Row]:
        return numbered_rows(file)

    def class_names(self, folder: Path, listed: Lists) -> list[str]:
        used = {plain(row.label) for rows in listed.values() for row in rows}
        names: list[str] = []
        for place, (name, *rest) in table(self.list_file(folder, "labels")):
            if not names and plain(name) not in used:
                continue
            if rest:
                raise UserError(f"{place}: a line must hold one class's name and nothing else.")
            names.append(name)
        return names


class SomethingSomething(TwentyBN):
    """Something-Something v2's `train.json`, `validation.json` and `labels.json`, and `<id>.webm`.

    The lists' names may begin with `something-something-v2-`. A video's class is its `template`.

    Args:
        size: `[height, width]` of a clip. Frames are scaled to cover it, and cropped.
    """

    title, suffix = "Something-Something", ".json"

    def __init__(self, size: tuple[Side, Side] = (224, 224), **kwargs: Any) -> None:
        super().__init__(size=size, **kwargs)

    @classmethod
    def is_marked(cls, folder: Path) -> bool:
        return "something" in plain(text_of(cls.list_file(folder, "labels")))

    def rows(self, file: Path) -> list[Row]:
        entries, rows = _json(file), []
        if not isinstance(entries, list):
            raise UserError(f"{file} must hold a list of videos, each with `id` and `template`.")
        for number, entry in enumerate(entries, start=1):
            place = f"{file}: entry {number}"
            if not isinstance(entry, dict) or "id" not in entry:
                raise UserError(f"{place} has no `id`.")
            rows.append(Row((str(entry["id"]),), str(entry.get("template") or ""), place))
        return rows

    def class_names(self, folder: Path, listed: Lists) -> list[str]:
        ids = _json(file := self.list_file(folder, "labels"))
        if isinstance(ids, dict) and all(str(each).isdecimal() for each in ids.values()):
            return sorted(ids, key=lambda name: int(ids[name]))
        raise UserError(f"{file} must map each class's name to its number.")


def _json(file: Path) -> Any:
    try:
        return json.loads(text_of(file))
    except (json.JSONDecodeError, RecursionError) as error:
        raise UserError(f"{file} is not JSON: {error}.") from error
