"""Human3.6M (Ionescu et al., 2014), under MIM's protocol or OpenSTL's."""

import bisect
import re
from pathlib import Path
from typing import Any, Literal

from vp_keras.data import SPLITS, Clips, Sequence, Splits
from vp_keras.description import Description, Layout
from vp_keras.errors import OptionError, UserError
from vp_keras.typing import Batch, FrameCount, Side
from vpk_benchmarks.benchmark import Benchmark, leaking
from vpk_benchmarks.large import FrameFiles, recordings

FRAME = r"(?P<name>S\d+_[^/]+\.\d+)_(?P<number>\d+)\.(?:jpg|png)"
LINE = re.compile(r"(?:.*/)?(S\d+_[^/]+\.\d+)_, *(\d+), *\d+")
WALKING = re.compile(r"S\d+_Walking[_. ]")
TRAINING_SUBJECTS, TEST_SUBJECTS = (1, 5, 6, 7, 8), (9, 11)
RATE = 50  # Video frames a second.
STEP = 5  # Video frames from one file to the next.
MIM_FILES_APART = 5


class Human36M(Benchmark):
    """A folder of frames named like `S11_Walking.60457274_001621.jpg`, every fifth of the video.

    Args:
        protocol: `mim`: Walking only, every tenth video frame, the central half of each side;
            subjects 9 and 11 are the test set. `openstl`: the whole frames and the clips that
            `train.txt` and `test.txt` list. Those share subjects and frames, so scores flatter.
        size: `[height, width]` to squash the frames to. Default: 128 for `mim`, 256 for `openstl`.
        validation_subjects: Held out of training, from 1, 5, 6, 7 and 8.
        context: Frames that the model is given.
        horizon: Frames that it predicts.
    """

    signs = tuple(f"{place}S[0-9]*_*.[56]???????_??????.jpg" for place in ("", "images/", "S1/"))

    def __init__(
        self,
        protocol: Literal["mim", "openstl"] = "mim",
        size: tuple[Side, Side] | None = None,
        validation_subjects: tuple[int, ...] = (8,),
        context: FrameCount = 4,
        horizon: FrameCount = 4,
        **kwargs: Any,
    ) -> None:
        super().__init__(context=context, horizon=horizon, **kwargs)
        if not validation_subjects or not set(validation_subjects) < set(TRAINING_SUBJECTS):
            raise OptionError("validation_subjects", "List one to four of 1, 5, 6, 7 and 8.")
        self.mim = protocol == "mim"
        self.size = size or ((128, 128) if self.mim else (256, 256))
        self.validation_subjects = validation_subjects

    def describe(self) -> Description:
        step = (2 if self.mim else 1) * STEP / RATE
        return self.description((*self.size, 3), time_step=step, layout=Layout(size=self.size))

    def open(self) -> Splits:
        folder = self.existing_path("a folder of Human3.6M's frames")
        videos = {
            name: FrameFiles(name, (at for at in files if (at[0] - files[0][0]) % STEP == 0))
            for name, files in recordings(folder, FRAME).items()
            if not self.mim or WALKING.match(name)
        }
        if not videos:
            raise OptionError("path", f"{folder} has no frame like S1_Walking.54138969_000001.jpg.")
        return self._by_subject(videos) if self.mim else self._by_list(folder, videos)

    def _by_subject(self, videos: dict[str, FrameFiles]) -> Splits:
        parts: dict[str, list[Sequence]] = {split: [] for split in SPLITS}
        for name, files in videos.items():
            split = "test" if _subject(name) in TEST_SUBJECTS else self._training_split(name)
            parts[split].append(files.pictures(self.size, "central half", step=STEP))
        cut = self.windows(MIM_FILES_APART, span=2 * self.length - 1)
        note = f"MIM's protocol: subjects 9 and 11 are scored. Walking videos found: {len(videos)}."
        return self.divided(self.describe(), parts, lambda *part: EveryOther(cut(*part)), note)

    def _by_list(self, folder: Path, videos: dict[str, FrameFiles]) -> Splits:
        whole = {name: files.pictures(self.size, step=STEP) for name, files in videos.items()}
        parts: dict[str, list[Sequence]] = {split: [] for split in SPLITS}
        for listed in ("train", "test"):
            for name, first in _read_list(path := folder / f"{listed}.txt"):
                numbers = videos[name].numbers if name in videos else []
                start, last = bisect.bisect_left(numbers, first), first + STEP * (self.length - 1)
                if numbers[start : start + self.length] != list(range(first, last + 1, STEP)):
                    raise UserError(
                        f"{path} lists {name} from frame {first} to {last}, but not all are there."
                    )
                split = "test" if listed == "test" else self._training_split(name)
                parts[split].append(whole[name].part(start, start + self.length))
        if not parts["validation"] and not self.validate_on_test:
            # Listed clips overlap, so a share of them would not be apart from the rest.
            raise OptionError("validation_subjects", f"{folder / 'train.txt'} lists none of them.")
        return leaking(
            self.divided(self.describe(), parts, self.windows(1)),
            "OpenSTL's lists, in RGB. They share subjects and frames, so the test scores flatter.",
        )

    def _training_split(self, name: str) -> str:
        return "validation" if _subject(name) in self.validation_subjects else "train"


class EveryOther(Clips):
    """Every second frame of each clip."""

    def __init__(self, clips: Clips) -> None:
        self.clips, self.spans = clips, clips.spans

    def __len__(self) -> int:
        return len(self.clips)

    def __getitem__(self, index: int) -> Batch:
        return {"frames": self.clips[index]["frames"][::2]}


def _subject(name: str) -> int:
    return int(name[1 : name.index("_")])


def _read_list(path: Path) -> list[tuple[str, int]]:
    """Returns each clip's video and first frame."""
    if not path.is_file():
        raise OptionError("protocol", f"{path} is missing. It comes with OpenSTL.")
    clips = []
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), start=1):
        if match := LINE.fullmatch(line.strip()):
            clips.append((match[1], int(match[2])))
        elif line.strip():
            raise UserError(f"{path}:{number} is not like images/S9_Walking.54138969_,46,116.")
    return clips
