"""The KTH action videos (Schuldt, Laptev and Caputo, 2004)."""

import bisect
import re
from pathlib import Path
from typing import Any

from vp_keras.data import SPLITS, Sequence, Splits, Windows, decoded, listing
from vp_keras.description import Description
from vp_keras.errors import OptionError, UserError
from vp_keras.typing import Side
from vpk_benchmarks.benchmark import Benchmark
from vpk_benchmarks.large import FrameFiles, files_below, recordings

LIST = "00sequences.txt"
VIDEO_NAME = re.compile(r"person\d\d_[a-z]+_d\d")
FRAME = rf"(?P<name>{VIDEO_NAME.pattern})[^/]*/image[_-](?P<number>\d+)[^/]*\.(?i:png|jpe?g|bmp)"
LAST_TRAINING_PERSON = 16
# These pass so quickly that the published protocol overlaps their windows.
FAST_ACTIONS = re.compile("jogging|running")

Intervals = dict[str, list[tuple[int, int]]]
Videos = list[tuple[str, list[Sequence]]]


class KTH(Benchmark):
    """KTH's `.avi` files and `00sequences.txt`, or frames as `<action>/<video>/image_0001.png`.

    Persons 1-16 train and validate; 17-25 are the test set. No window crosses the edge of a
    listed action. Held-out windows are 3 frames apart for jogging and running, and otherwise do
    not overlap.

    Args:
        size: `[height, width]` to squash the frames to.
        validation_persons: Held out of training, from 1-16.
    """

    signs = (LIST, "*/person[0-9][0-9]_*_d[1-4]*/image[_-][0-9]*")

    def __init__(
        self,
        size: tuple[Side, Side] = (128, 128),
        validation_persons: tuple[int, ...] = (16,),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not validation_persons or set(validation_persons) - set(range(1, 17)):
            raise OptionError("validation_persons", "List one or more of persons 1 to 16.")
        self.size = size
        self.validation_persons = validation_persons

    def describe(self) -> Description:
        return self.description((*self.size, 1), time_step=1 / 25)

    def open(self) -> Splits:
        folder = self.existing_path("the folder of KTH videos and 00sequences.txt")
        has_videos = any(file.lower().endswith(".avi") for file in files_below(folder))
        extracted = {} if has_videos else recordings(folder, FRAME)
        videos, note = self._frames(folder, extracted) if extracted else self._videos(folder)
        parts: dict[str, list[Sequence]] = {split: [] for split in SPLITS}
        for name, sequences in videos:
            parts[self._split_of(int(name.removeprefix("person")[:2]))] += sequences

        for split, sequences in parts.items():
            if not sequences and not (split == "validation" and self.validate_on_test):
                persons = [person for person in range(1, 26) if self._split_of(person) == split]
                raise OptionError(
                    "validation_persons" if split == "validation" else "path",
                    f"{folder} has no video of the {split} persons, {persons}.",
                )
        return self.divided(self.describe(), parts, self._cut, note)

    def _videos(self, folder: Path) -> tuple[Videos, str]:
        intervals = _read_intervals(folder / LIST)
        files = listing(folder, {".avi"})
        videos = []
        for file, (video, _) in zip(files, decoded(files, self.size, channels=1), strict=True):
            listed = _listed(video, file.name, range(1, len(video) + 1), intervals)
            videos.append((file.name, listed))
        return videos, f"KTH videos found: {len(files)} of {len(intervals)}."

    def _frames(self, folder: Path, found: dict[str, list[tuple[int, str]]]) -> tuple[Videos, str]:
        intervals = _read_intervals(folder / LIST) if (folder / LIST).exists() else None
        videos = []
        for name, numbered in found.items():
            files = FrameFiles(name, numbered)
            video = files.pictures(self.size, channels=1)
            parts = _listed(video, name, files.numbers, intervals) if intervals else [video]
            videos.append((name, parts))
        unlisted = "" if intervals else f" Without {LIST}, only a missing number ends an action."
        return videos, f"KTH videos found, as frames: {len(found)}.{unlisted}"

    def _cut(self, split: str, sequences: list[Sequence]) -> Windows:
        fast = (FAST_ACTIONS.search(Path(sequence.name).name) for sequence in sequences)
        strides = [3 if quick else self.length for quick in fast]
        return Windows(split, sequences, self.length, 1 if split == "train" else strides)

    def _split_of(self, person: int) -> str:
        if person > LAST_TRAINING_PERSON:
            return "test"
        return "validation" if person in self.validation_persons else "train"


def _listed(
    video: Sequence, file_name: str, numbers: list[int] | range, intervals: Intervals
) -> list[Sequence]:
    """Returns the actions in a video whose frames have these `numbers`."""
    name = VIDEO_NAME.match(file_name)
    if not name or name[0] not in intervals:
        raise UserError(f"{video.name} is not listed in {LIST}.")
    # The list is 1-based and inclusive.
    return [
        video.part(bisect.bisect_left(numbers, first), bisect.bisect_right(numbers, last))
        for first, last in intervals[name[0]]
    ]


def _read_intervals(path: Path) -> Intervals:
    if not path.is_file():
        raise OptionError("path", f"{path} is missing. It comes with the KTH videos.")
    intervals = {}
    for line in path.read_text(encoding="utf-8-sig", errors="replace").splitlines():
        name, found = VIDEO_NAME.search(line), re.findall(r"(\d+) *- *(\d+)", line)
        if name and found:
            intervals[name[0]] = [(int(first), int(last)) for first, last in found]
    return intervals
