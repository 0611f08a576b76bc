"""KITTI (Geiger et al., 2013), scored on Caltech Pedestrian, as PredNet does."""

from pathlib import Path
from typing import Any

from vp_keras.data import SPLITS, Sequence, Splits, Windows, listing
from vp_keras.description import Description, Layout
from vp_keras.errors import OptionError
from vp_keras.typing import FrameCount, Side
from vpk_benchmarks import caltech, hickles
from vpk_benchmarks.benchmark import Benchmark
from vpk_benchmarks.large import FrameFiles, recordings

RAW_FRAME = r"(?P<name>[^/]+_sync)/image_03/data/(?P<number>\d+)\.png"
# PredNet's choice.
HELD_OUT = {"2011_09_26_drive_0005_sync": "validation"} | {
    f"2011_09_26_drive_{number}_sync": "test" for number in ("0070", "0079", "0104")
}


class KITTI(Benchmark):
    """A folder of PredNet's `X_train.hkl`, `sources_train.hkl` and so on, or of raw drives.

    Frames are scaled until they cover `size`, and cropped about the centre. Held-out windows do
    not overlap.

    Args:
        caltech: The test set: a folder of `.seq` files, or of an `X_test.hkl` and its sources.
            Default: `caltech` in `path` or beside `kitti_hkl`, or else KITTI's own test drives.
        size: `[height, width]` of the frames.
        context: Frames that the model is given.
        horizon: Frames that it predicts.
    """

    signs = (
        "sources_train.hkl",
        "kitti_hkl/sources_train.hkl",
        "*_drive_*_sync/image_03",
        "20??_??_??/*_drive_*_sync/image_03",
    )

    def __init__(
        self,
        caltech: Path | None = None,
        size: tuple[Side, Side] = (128, 160),
        context: FrameCount = 10,
        horizon: FrameCount = 1,
        **kwargs: Any,
    ) -> None:
        super().__init__(context=context, horizon=horizon, **kwargs)
        self.caltech = caltech and Path(caltech)
        self.size = size

    def describe(self) -> Description:
        layout = Layout(axes="THWC", size=self.size)
        return self.description((*self.size, 3), time_step=0.1, layout=layout)

    def open(self) -> Splits:
        root = self.existing_path("a folder of PredNet's .hkl files or of KITTI's raw drives")
        folder = root / "kitti_hkl" if (root / "kitti_hkl").is_dir() else root
        parts = self._hickled(folder) if (folder / "X_train.hkl").exists() else self._raw(folder)
        found = f"KITTI drives found: {sum(map(len, parts.values()))}."
        beside = (root.absolute().parent if root.name == "kitti_hkl" else root) / "caltech"
        if place := self.caltech or (beside if beside.is_dir() else None):
            parts["test"] = self._caltech(place)
            note = f"The test set is Caltech, in RGB. Videos found: {len(parts['test'])}."
        elif parts["test"]:
            note = "The test set is KITTI's own. Published tables use Caltech: set data.caltech."
        else:
            raise OptionError("caltech", f"{folder} has no test drive. Give Caltech's folder.")
        return self.divided(self.describe(), parts, self._cut, found, note)

    def _cut(self, split: str, sequences: list[Sequence]) -> Windows:
        return Windows(split, sequences, self.length, 1 if split == "train" else self.length)

    def _hickled(self, folder: Path) -> dict[str, list[Sequence]]:
        names = zip(SPLITS, ("train", "val", "test"), strict=True)
        return {split: hickles.drives(folder, name, self.size) for split, name in names}

    def _raw(self, folder: Path) -> dict[str, list[Sequence]]:
        if not (drives := recordings(folder, RAW_FRAME)):
            raise OptionError(
                "path", f"{folder} has neither X_train.hkl nor <drive>_sync/image_03/data/*.png."
            )
        parts: dict[str, list[Sequence]] = {split: [] for split in SPLITS}
        for name, files in drives.items():
            sequence = FrameFiles(name, files).pictures(self.size, "cover")
            parts[HELD_OUT.get(name, "train")].append(sequence)
        return parts

    def _caltech(self, place: Path) -> list[Sequence]:
        if not place.exists():
            raise OptionError("caltech", f"{place} does not exist.")
        if hickled := hickles.drives(place, "test", self.size):
            return hickled
        try:
            files = listing(place, {".seq"})
        except OptionError as error:
            raise OptionError("caltech", error.message) from error
        return [caltech.video(file, self.size) for file in files]
