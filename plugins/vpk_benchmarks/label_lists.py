"""What the published classification sets share: lists of labels beside a heap of videos."""

import contextlib
import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

from vp_keras.data import (
    IMAGE_SUFFIXES,
    VIDEO_SUFFIXES,
    Catalogue,
    Labelled,
    LabelledVideos,
    Recording,
    Share,
)
from vp_keras.errors import OptionError, UserError, suggestion

LIST_FOLDERS = re.compile("label|annotation", re.IGNORECASE)
LIST_NAMES = {
    "train": "train",
    "validation": "val|valid|validate|validation",
    "test": "test",
    "answers": "test[-_]answers",
    "labels": "labels",
}
MAX_LIST_BYTES = 2**29
ANSWERS = ".csv"


class Row(NamedTuple):
    """One listed video.

    Args:
        names: What its file or folder may be called, without a suffix.
        label: Empty in a list that has none.
        place: The file and line, for messages.
    """

    names: tuple[str, ...]
    label: str
    place: str
    group: str | None = None


Lists = dict[str, list[Row]]
"""The rows of the `train` list, and of each held-out one that is used."""


class ListedVideos(LabelledVideos):
    """A published set. Videos that are listed but missing are counted, and left out.

    Args:
        path: The folder with the label files, which may be in `labels/` or `annotations/`.
        videos: Holds the videos, or a folder of frames for each, at any depth. Default: `path`.
        score_on: The published list that is the test split. With `test`, which must then have
            labels, the published validation list validates.
        validation: The share of each class's training videos that validates otherwise.
    """

    title: ClassVar[str]
    suffix: ClassVar[str]
    """Of its lists of training and validation videos."""

    def __init__(
        self,
        path: Path | None = None,
        videos: Path | None = None,
        score_on: Literal["validation", "test"] = "validation",
        validation: Share = 0.02,
        **kwargs: Any,
    ) -> None:
        super().__init__(path=path, validation=validation, **kwargs)
        self.videos = None if videos is None else Path(videos)
        self.score_on = score_on

    def rows(self, file: Path) -> list[Row]:
        raise NotImplementedError

    def class_names(self, folder: Path, listed: Lists) -> list[str]:
        """Returns them in the order of their published ids."""
        raise NotImplementedError

    @classmethod
    def is_marked(cls, folder: Path) -> bool:
        """Whether the lists are this set's. It may raise for any that cannot be read."""
        raise NotImplementedError

    @classmethod
    def recognises(cls, path: Path) -> bool:
        with contextlib.suppress(OSError, ValueError):
            return cls.is_marked(path)
        return False

    @classmethod
    def list_file(cls, folder: Path, role: str) -> Path:
        """Finds the one file whose name ends as those of `role` do."""
        if not (found := _lists(folder, role, cls.suffix)):
            raise OptionError(
                "path",
                f"Neither {folder} nor its labels/ or annotations/ has a file such as "
                f"{role}{cls.suffix}. It comes with {cls.title}.",
            )
        if len({file.read_bytes() for file in found}) > 1:
            both = " and ".join(map(str, found[:2]))
            raise OptionError("path", f"{both} are both {role} lists. Move one away.")
        return found[0]

    def catalogue(self, folder: Path) -> Catalogue:
        splits = {"train": "train", "validation": "test"}
        if self.score_on == "test":
            splits = {role: role for role in ("train", "validation", "test")}
        listed = {role: self._labelled_rows(folder, role) for role in splits}
        classes = self.class_names(folder, listed)
        known = {plain(name): name for name in classes}
        if len(known) < len(classes):
            raise UserError(f"The labels in {folder} name a class twice.")
        if self.videos and not self.videos.is_dir():
            raise OptionError("videos", f"{self.videos} is not a folder.")
        files, found = _videos_below(self.videos or folder), []
        videos: list[Labelled] = []
        for role, rows in listed.items():
            before = len(videos)
            for row in rows:
                if not (label := known.get(plain(row.label))):
                    hint = suggestion(row.label, classes)
                    raise UserError(f"{row.place}: {row.label!r} is not one of the classes.{hint}")
                if file := next(filter(None, map(files.get, row.names)), None):
                    videos.append(Labelled(Recording(Path(file)), label, splits[role], row.group))
            if len(videos) == before:
                raise OptionError(
                    "videos",
                    f"{self.videos or folder} has none of the {len(rows):,} videos of the {role} "
                    f"list, such as {rows[0].names[0]}. Give the folder that holds them.",
                )
            found.append(f"{len(videos) - before:,} of {len(rows):,} {role}")
        note = f"{self.title} videos found: {', '.join(found)}."
        return Catalogue(tuple(classes), videos, [f"{note} The {self.score_on} list is scored."])

    def _labelled_rows(self, folder: Path, role: str) -> list[Row]:
        answers = _lists(folder, "answers", ANSWERS) if role == "test" else []
        file = answers[0] if answers else self.list_file(folder, role)
        if not (rows := numbered_rows(file) if answers else self.rows(file)):
            raise UserError(f"{file} lists no videos.")
        if role == "test" and not any(row.label for row in rows):
            raise OptionError(
                "score_on",
                f"{file} has no labels, so it cannot be scored. Use `validation`, and "
                "`vpk predict` for the test videos.",
            )
        return rows


def plain(label: str) -> str:
    """What the ways of writing one label have in common."""
    label = unicodedata.normalize("NFC", label)
    return " ".join(re.sub(r"[\[\]]", "", label).replace("_", " ").casefold().split())


def text_of(file: Path) -> str:
    if file.stat().st_size > MAX_LIST_BYTES:
        raise UserError(
            f"{file} is over {MAX_LIST_BYTES // 2**20} MiB, too large for a label file."
        )
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{file} is not UTF-8 text. Save it as that.") from error


def table(file: Path) -> Iterator[tuple[str, list[str]]]:
    """Yields the place and the fields of each row that is not empty, up to its last field."""
    text = text_of(file)
    lines = text.split("\n", 100)[:100]
    # A label can hold commas, so they separate fields only if nothing else does as often.
    delimiter = max(";\t,", key=lambda mark: sum(mark in line for line in lines))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            fields = [field.strip() for field in row]
            while fields and not fields[-1]:
                fields.pop()
            if fields:
                yield f"{file}:{reader.line_num}", fields
    except csv.Error as error:
        raise UserError(f"{file}:{reader.line_num} is not CSV: {error}.") from error


def numbered_rows(file: Path) -> list[Row]:
    """Reads `id;label`, below any heading."""
    lines = [(place, number, [*rest, ""][0]) for place, (number, *rest) in table(file)]
    labels = {label for _, number, label in lines if number.isdecimal() and label}
    rows = []
    for place, number, label in lines:
        if number.isdecimal():
            rows.append(Row((number, str(int(number))), label, place))
        elif rows or label in labels:
            raise UserError(f"{place}: {number!r} is not a video's number. A line is `id;label`.")
    return rows


def _lists(folder: Path, role: str, suffix: str) -> list[Path]:
    name = re.compile(rf"([^.].*[-_])?({LIST_NAMES[role]})\{suffix}", re.IGNORECASE)
    places = [folder]
    for place in places:  # It grows, as the download has labels/ within a folder of labels.
        if len(place.relative_to(folder).parts) < 2:
            places += sorted(
                p for p in place.iterdir() if LIST_FOLDERS.search(p.name) and p.is_dir()
            )
    return [file for p in places for file in sorted(p.glob("*.*")) if name.fullmatch(file.name)]


def _videos_below(folder: Path) -> dict[str, str]:
    """Maps names to video files and to folders of frames. Of two alike, the later is taken."""
    found = {}
    for parent, folders, names in os.walk(folder, followlinks=True):
        # Some copies of Kinetics mend their damaged videos with a folder of this name.
        visible = (name for name in folders if not name.startswith("."))
        folders[:] = sorted(visible, key=lambda name: ("replacement" in name, name))
        has_frames = False
        for name in sorted(names):
            stem, suffix = name.partition(".")[0], name[name.rfind(".") :].lower()
            if stem and suffix in IMAGE_SUFFIXES:
                has_frames = True
            elif stem and suffix in VIDEO_SUFFIXES:
                found[stem] = f"{parent}/{name}"
        if has_frames:
            found.setdefault(Path(parent).name, parent)
    return found
