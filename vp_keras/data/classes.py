"""The `classes` data set."""

import collections
import re
from pathlib import Path
from typing import Any

from vp_keras.data import formats
from vp_keras.data.labelled import Catalogue, LabelledVideos, Share
from vp_keras.data.recordings import Recording, recordings_of
from vp_keras.data.stratifying import Labelled
from vp_keras.description import Layout
from vp_keras.errors import OptionError, suggestion

SPLIT_FOLDERS = {
    "train": ("train", "training"),
    "validation": ("val", "valid", "validation"),
    "test": ("test", "testing"),
}
SPLIT_OF = {name: split for split, names in SPLIT_FOLDERS.items() for name in names}
SPLIT_ENDING = re.compile("[-_ ]?(set|data|dataset|split|videos|clips)$")


class Classes(LabelledVideos):
    """A folder for each class, which holds its videos or its folders of frames at any depth.

    Folders named `train`, `val` and `test`, or such as `train_set`, just above or below those, are
    the splits. Any that is missing is taken from the training videos: the last of each class, by
    name.

    Args:
        test: The share of each class's training videos that is scored, unless the files have a
            split for it.
        group: A regular expression for the part of a video's path that names its person or its
            recording, such as `person[0-9]+`. Videos that share it stay in one split.
        pattern: Reads only the files whose names match, such as `*.mp4`.
    """

    def __init__(
        self, test: Share = 0.1, group: str | None = None, pattern: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.shares["test"] = test
        if sum(self.shares.values()) >= 1:
            raise OptionError("test", "With `validation`, it leaves nothing to train on.")
        try:
            self.group = re.compile(group) if group else None
        except re.error as error:
            raise OptionError("group", f"It is not a regular expression: {error}.") from error
        self.pattern = pattern

    def catalogue(self, folder: Path) -> Catalogue:
        family, files, others = formats.videos_or_frames(folder, Layout(pattern=self.pattern))
        recordings = recordings_of(files, as_frames=family == "frames")
        videos, loose = [], []
        for recording, place in zip(recordings, places(recordings, folder), strict=True):
            if place:
                videos.append(Labelled(recording, *place, self._group_of(recording, folder)))
            else:
                loose.append(recording.path)
        classes = tuple(sorted({video.label for video in videos if video.split == "train"}))
        for video in videos:
            if video.label not in classes:
                raise OptionError(
                    "path",
                    f"{video.recording.path} is in the class {video.label!r}, which has no "
                    f"training video.{suggestion(video.label, classes)}",
                )
        notes = [f"Files of other kinds, which are not read: {others:,}."] if others else []
        if loose:
            notes.append(
                f"Videos left out as they have no class: {len(loose):,}, such as {loose[0]}."
            )
        if len(classes) < 2:
            notes.append("Give the folder that has a folder for each class, as in waving/1.mp4.")
        return Catalogue(classes, videos, notes)

    def _group_of(self, recording: Recording, folder: Path) -> str | None:
        if not self.group:
            return None
        name = recording.path.relative_to(folder).as_posix()
        if not (match := self.group.search(name)):
            raise OptionError("group", f"It matches nothing in {name}.")
        return match[0]


def places(recordings: list[Recording], root: Path) -> list[tuple[str, str] | None]:
    """Returns each recording's class and split, or None if no folder gives it a class."""
    above = [recording.path.relative_to(root).parts[:-1] for recording in recordings]
    inside = collections.defaultdict(set)
    for folders in above:
        for depth, name in enumerate(folders[:2]):
            inside[folders[:depth]].add(_split_of(name))

    # Beside `bus` and `car` alone, `train` is a class.
    split = {
        parent: "train" in held and (None not in held or len(held) > 2)
        for parent, held in inside.items()
    }

    def place(folders: tuple[str, ...]) -> tuple[str, str] | None:
        if split.get(()):
            name = _split_of(folders[0]) if len(folders) > 1 else None
            return (folders[1], name) if name else None
        if split.get(folders[:1]):
            name = _split_of(folders[1]) if len(folders) > 1 else None
            return (folders[0], name) if name else None
        return (folders[0], "train") if folders else None

    return list(map(place, above))


def _split_of(folder: str) -> str | None:
    return SPLIT_OF.get(SPLIT_ENDING.sub("", folder.lower()))
