"""The KTH action videos (Schuldt, Laptev and Caputo, 2004)."""

import re
from pathlib import Path
from typing import Any

from vp_keras.data import Dataset, Sequence, Splits, Windows, decoded, listing
from vp_keras.description import Description
from vp_keras.errors import OptionError, UserError
from vp_keras.typing import Side

VIDEO_NAME = re.compile(r"person(\d\d)_([a-z]+)_d\d")
LAST_TRAINING_PERSON = 16
# These pass so quickly that the published protocol overlaps their windows.
FAST_ACTIONS = ("jogging", "running")


class KTH(Dataset):
    """The KTH folder as distributed: grey `.avi` files and `00sequences.txt`.

    Persons 1-16 train and validate; 17-25 are the test set. No window crosses the edge of a
    listed action. Held-out windows are 3 frames apart for jogging and running, and otherwise do
    not overlap.

    Args:
        size: `[height, width]` to squash the frames to.
        validation_persons: Held out of training, from 1-16.
    """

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
        return Description.of_frames(
            (*self.size, 1), context=self.context, horizon=self.horizon, time_step=1 / 25
        )

    def open(self) -> Splits:
        folder = self.existing_path("the folder of KTH videos and 00sequences.txt")
        intervals = _read_intervals(folder / "00sequences.txt")
        files = listing(folder, {".avi"})
        length = self.context + self.horizon
        parts: dict[str, list[Sequence]] = {"train": [], "validation": [], "test": []}
        strides: dict[str, list[int]] = {split: [] for split in parts}
        for file, (video, _) in zip(files, decoded(files, self.size, channels=1), strict=True):
            name = VIDEO_NAME.match(file.name)
            if not name or name[0] not in intervals:
                raise UserError(f"{file} is not listed in 00sequences.txt.")
            split = self._split_of(int(name[1]))
            stride = 1 if split == "train" else 3 if name[2] in FAST_ACTIONS else length
            for first, last in intervals[name[0]]:
                # The list is 1-based and inclusive.
                parts[split].append(video.part(min(first - 1, len(video)), min(last, len(video))))
                strides[split].append(stride)

        for split, sequences in parts.items():
            if not sequences:
                persons = [person for person in range(1, 26) if self._split_of(person) == split]
                raise OptionError(
                    "validation_persons" if split == "validation" else "path",
                    f"{folder} has no video of the {split} persons, {persons}.",
                )
        train, validation, test = (Windows(s, parts[s], length, strides[s]) for s in parts)
        notes = (f"KTH videos found: {len(files)} of {len(intervals)}.",)
        return Splits(self.describe(), train, validation, test, notes)

    def _split_of(self, person: int) -> str:
        if person > LAST_TRAINING_PERSON:
            return "test"
        return "validation" if person in self.validation_persons else "train"


def _read_intervals(path: Path) -> dict[str, list[tuple[int, int]]]:
    if not path.is_file():
        raise OptionError("path", f"{path} is missing. It comes with the KTH videos.")
    intervals = {}
    for line in path.read_text(encoding="utf-8-sig", errors="replace").splitlines():
        name, found = VIDEO_NAME.search(line), re.findall(r"(\d+) *- *(\d+)", line)
        if name and found:
            intervals[name[0]] = [(int(first), int(last)) for first, last in found]
    return intervals
