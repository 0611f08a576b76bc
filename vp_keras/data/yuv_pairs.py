"""The `yuv_pairs` data set."""

from pathlib import Path
from typing import Any

from vp_keras.data import video_files
from vp_keras.data.dataset import Splits
from vp_keras.data.footage import Footage, of_video
from vp_keras.data.locations import CachedFrames, chosen, listing
from vp_keras.data.pairs import OwnPairs, Pair
from vp_keras.data.yuv import Yuv
from vp_keras.errors import OptionError, UserError

SUFFIXES = video_files.SUFFIXES | {".264", ".265", ".h264", ".h265", ".hevc"}


class YuvPairs(OwnPairs):
    """Originals in `path`, and the same videos after a codec of your own, such as HM.

    The files are raw 4:2:0 `.yuv`, or any other video. `kimono_1920x1080.yuv` goes with the file of
    that name in `degraded`, or with one whose name goes on, as `kimono_1920x1080_qp37.yuv` does.

    Args:
        degraded: The folder of decoded videos, or the one file that goes with `path`.
    """

    def __init__(self, degraded: Path | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.degraded = degraded and Path(degraded)

    def open(self) -> Splits:
        found = []
        for original, partner in self._partners().items():
            video = of_video(original, self.layout)
            degraded, clean = self._copy(of_video(partner, self.layout)), self._copy(video)
            if degraded.shape != clean.shape:
                forms = ["{} frames of {}×{}".format(*each.shape) for each in (clean, degraded)]
                raise UserError(f"{original} has {forms[0]}, but {partner} has {forms[1]}.")
            found.append(Pair.whole(video, degraded, clean))
        return self.split(found)

    def _copy(self, video: Footage) -> CachedFrames:
        return self.copy(video.name, (video.source, video.reading), map(Yuv.of, video.frames()))

    def _partners(self) -> dict[Path, Path]:
        path = self.existing_path("a folder of original videos")
        if not self.degraded or not self.degraded.exists():
            raise OptionError("degraded", "Give the folder that holds the videos after the codec.")
        if self.degraded.samefile(path):
            raise OptionError("degraded", "It must be another place than data.path.")
        if path.is_file() and self.degraded.is_file():
            return {path: self.degraded}
        originals = _outside(chosen(path, SUFFIXES, self.layout.pattern), path, self.degraded)
        try:
            decoded = _outside(listing(self.degraded, SUFFIXES), self.degraded, path)
        except OptionError as error:
            raise OptionError("degraded", error.message) from error
        if not originals:
            raise OptionError("path", f"{path} holds no video outside {self.degraded}.")
        if len({file.stem for file in originals}) < len(originals):
            raise OptionError("path", "Pairs are found by name, so no two originals may share one.")
        matches: dict[Path, list[Path]] = {original: [] for original in originals}
        for file in decoded:
            if begun := [original for original in originals if _begins(file.stem, original.stem)]:
                matches[max(begun, key=lambda original: len(original.stem))].append(file)
        for original, files in matches.items():
            if len(files) != 1:
                names = " and ".join(file.name for file in files) or "no file"
                raise OptionError("degraded", f"It has {names} for {original.name}. It needs one.")
        return {original: files[0] for original, files in matches.items()}


def _begins(name: str, start: str) -> bool:
    """`clip1` begins `clip1_qp37`, but not `clip10`."""
    return name.startswith(start) and not name[len(start) :][:1].isalnum()


def _outside(files: list[Path], own: Path, other: Path) -> list[Path]:
    """Leaves out the files of the `other` folder, if that is inside their `own`."""
    if not other.absolute().is_relative_to(own.absolute()):
        return files
    return [file for file in files if not file.absolute().is_relative_to(other.absolute())]
