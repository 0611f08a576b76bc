"""HKO-7 (Shi et al., 2017): the Hong Kong Observatory's radar."""

import datetime
import itertools
import re
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from vp_keras.data import SPLITS, Clips, Clock, Sequence, Span, Splits, read_frame, resized
from vp_keras.description import Description, Layout
from vp_keras.encoding import Encoding
from vp_keras.errors import OptionError, UserError
from vp_keras.files import digest
from vp_keras.typing import FrameCount, Side
from vpk_benchmarks.benchmark import Benchmark
from vpk_benchmarks.large import FrameFiles, cached_on_use, in_parallel

FRAME = re.compile(r"RAD\d{6}(\d\d)(\d\d)00\.png")
ENCODING = Encoding(gain=70 / 255, offset=-10.0)
STEP = 360.0
HELD_OUT_STRIDE = 5


class HKO7(Benchmark):
    """The folder with `radarPNG`, `radarPNG_mask` and the three `hko7_rainy_*_days.txt` lists.

    Values are in dBZ, and masked pixels have no data. Held-out windows are 5 frames apart.

    Args:
        size: `[height, width]` to resize to.
        context: Frames that the model is given.
        horizon: Frames that it predicts.
    """

    signs = ("radarPNG_mask/20??",)

    def __init__(
        self,
        size: tuple[Side, Side] = (480, 480),
        context: FrameCount = 5,
        horizon: FrameCount = 20,
        **kwargs: Any,
    ) -> None:
        super().__init__(context=context, horizon=horizon, **kwargs)
        self.size = size

    def describe(self) -> Description:
        return self.description(
            (*self.size, 1),
            range=(-10.0, 60.0),
            pictures=False,
            time_step=STEP,
            units="dBZ",
            encoding=ENCODING,
            stored_as="uint8",
            layout=Layout(time_format="%y%m%d%H%M%S", size=self.size),
        )

    def open(self) -> Splits:
        folder = self.existing_path("the folder with radarPNG, radarPNG_mask and the day lists")
        parts: dict[str, list[FrameFiles]] = {}
        seen: set[datetime.date] = set()
        for split, name in zip(SPLITS, ("train", "valid", "test"), strict=True):
            days = _read_days(path := folder / f"hko7_rainy_{name}_days.txt")
            if shared := days & seen:
                raise UserError(f"{path} has {min(shared):%Y%m%d}, which another list has too.")
            seen |= days
            parts[split] = [files for day in sorted(days) if (files := _day(folder, day))]
        note = f"HKO-7 days found: {sum(map(len, parts.values()))} of {len(seen)} listed."
        return self.divided(self.describe(), parts, self._cut, note)

    def _cut(self, split: str, days: list[FrameFiles]) -> Clips:
        # One series, so that a clip can run past midnight into a day of the same split.
        days = sorted(days, key=lambda day: day.name)
        files = list(itertools.chain.from_iterable(day.files for day in days))
        clock = Clock(np.concatenate([day.numbers for day in days]), dated=True, step=STEP)
        read = in_parallel(lambda index: resized(_dbz(Path(files[index])), self.size))
        version = digest(tuple(day.version for day in days))
        if _dbz(Path(files[0])).shape[:2] != tuple(self.size):
            read = cached_on_use((version, tuple(self.size)), read, len(files), pictures=False)
        series = Sequence(f"the {split} days", Span(version, 0, len(files)), read, clock=clock)
        clips = self.windows(HELD_OUT_STRIDE)(split, [series])
        clips.spans = [day.span for day in days]  # A day is known again if the lists change.
        return clips


def _read_days(path: Path) -> set[datetime.date]:
    """Each line is like `20100105, 0.8`: a day and its rainfall."""
    if not path.is_file():
        raise OptionError("path", f"{path} is missing. It comes with HKO-7's code.")
    lines = filter(str.strip, path.read_text("utf-8-sig", "replace").splitlines())
    try:
        return {datetime.date.fromisoformat(line.split(",")[0].strip()) for line in lines}
    except ValueError as error:
        raise UserError(f"{path} must start each line with a day like 20100105: {error}") from error


def _day(folder: Path, day: datetime.date) -> FrameFiles | None:
    """Its frames are numbered by their time in Unix seconds."""
    midnight, place = (day - datetime.date(1970, 1, 1)).days * 86400, f"{day:%Y/%m/%d}"
    masks = {mask.stem for mask in (folder / "radarPNG_mask" / place).glob("*.mask")}
    frames = []
    for file in (folder / "radarPNG" / place).glob("RAD*.png"):
        if match := FRAME.fullmatch(file.name):
            if file.stem not in masks:
                raise UserError(f"{file} has no mask: {_mask_of(file)} is missing.")
            frames.append((midnight + 3600 * int(match[1]) + 60 * int(match[2]), str(file)))
    return FrameFiles(place, frames) if frames else None


def _mask_of(file: Path) -> Path:
    return file.parents[4].joinpath("radarPNG_mask", *file.with_suffix(".mask").parts[-4:])


def _dbz(file: Path) -> np.ndarray:
    """A mask is a compressed byte for each pixel: 1 where it is observed."""
    values, mask = ENCODING.decode(read_frame(file).as_picture(1)), _mask_of(file)
    try:
        observed = zlib.decompressobj().decompress(mask.read_bytes(), values.size + 1)
        values[np.frombuffer(observed, "uint8").reshape(values.shape) == 0] = np.nan
    except (OSError, ValueError, zlib.error) as error:
        raise UserError(f"{mask} is not the mask of a frame of {values.shape[:2]}.") from error
    return values
