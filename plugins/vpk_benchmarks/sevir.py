"""SEVIR's vertically integrated liquid (Veillette et al., 2020), split as Earthformer does."""

import collections
import csv
import functools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vp_keras.data import SPLITS, ArrayFile, Sequence, Span, Splits, resized
from vp_keras.description import Description, Layout
from vp_keras.encoding import Encoding
from vp_keras.errors import OptionError, UserError
from vp_keras.typing import FrameCount, Side
from vpk_benchmarks.benchmark import Benchmark
from vpk_benchmarks.large import Read, cached_on_use, sampled_fingerprint

VALIDATION_START, TEST_START = np.datetime64("2019-01-01"), np.datetime64("2019-06-01")
HELD_OUT_STRIDE = 12


class Event(NamedTuple):
    name: str
    file: str
    row: int
    time: np.datetime64
    complete: bool

    @property
    def split(self) -> str:
        if self.time >= TEST_START:
            return "test"
        return "validation" if self.time >= VALIDATION_START else "train"


class SEVIR(Benchmark):
    """The folder with `CATALOG.csv` and `data/vil`. Values keep their stored scale, 0 to 255.

    Events from January 2019 validate, and those from June 2019 are the test set. Held-out windows
    are 12 frames apart.

    Args:
        size: `[height, width]` to resize to.
        incomplete_events: Whether to keep the events with missing pixels, which have no data.
        context: Frames that the model is given.
        horizon: Frames that it predicts.
    """

    def __init__(
        self,
        size: tuple[Side, Side] = (384, 384),
        incomplete_events: bool = False,
        context: FrameCount = 13,
        horizon: FrameCount = 12,
        **kwargs: Any,
    ) -> None:
        super().__init__(context=context, horizon=horizon, **kwargs)
        self.size = size
        self.incomplete_events = incomplete_events

    @classmethod
    def recognises(cls, path: Path) -> bool:
        try:
            with (path / "CATALOG.csv").open("rb") as file:
                return b"img_type" in (header := file.readline(1000)) and b"pct_missing" in header
        except (OSError, ValueError):
            return False

    def describe(self) -> Description:
        return self.description(
            (*self.size, 1),
            range=(0.0, 255.0),
            pictures=False,
            time_step=300.0,
            units="VIL level",
            encoding=Encoding(no_data=(255.0,)),
            stored_as="uint8",
            layout=Layout(axes="NHWT", key="vil", size=self.size),
        )

    def open(self) -> Splits:
        folder = self.existing_path("the folder with SEVIR's CATALOG.csv")
        listed, data = _read_catalog(folder / "CATALOG.csv"), self.describe()
        wanted = [event for event in listed if event.complete or self.incomplete_events]
        # The catalog gives some ids to more than one event. Earthformer leaves all those out.
        uses = collections.Counter(event.name for event in wanted)
        by_file = collections.defaultdict(list)
        for event in wanted:
            if uses[event.name] == 1:
                by_file[event.file].append(event)

        parts: dict[str, list[Sequence]] = {split: [] for split in SPLITS}
        root = folder / "data" if (folder / "data").is_dir() else folder
        present = [name for name in sorted(by_file) if (root / name).is_file()]
        for name in present:
            events = by_file[name]
            for event, sequence in zip(events, _sequences(root / name, events, data), strict=True):
                parts[event.split].append(sequence)
        note = (
            f"SEVIR events used: {sum(map(len, parts.values())):,} of {len(listed):,}. "
            f"Files found: {len(present)} of {len(by_file)}."
        )
        return self.divided(data, parts, self.windows(HELD_OUT_STRIDE), note)


def _sequences(path: Path, events: list[Event], data: Description) -> list[Sequence]:
    array, source = ArrayFile(path, "vil", reread=False), sampled_fingerprint(path)
    if len(array.shape) != 4 or max(event.row for event in events) >= array.shape[0]:
        raise UserError(f"{path} is shaped {array.shape}, which does not fit CATALOG.csv.")
    count, size, version = array.shape[-1], data.frame_shape[:2], path.stat().st_mtime_ns

    def values(row: int, start: int, stop: int) -> np.ndarray:
        # Time is the last axis. HDF5 gives a whole event much faster than a part of each pixel.
        stored = np.ascontiguousarray(np.moveaxis(array[row][..., start:stop], -1, 0))
        return resized(data.decode(stored[..., None]), size)

    sequences = []
    for event in events:
        span = Span(f"{source}:{event.name}:{event.row}", 0, count)
        read: Read = functools.partial(values, event.row)
        if array.shape[1:3] != size:
            read = cached_on_use((span, version, size), read, count, pictures=False)
        sequences.append(Sequence(event.name, span, read))
    return sequences


def _read_catalog(path: Path) -> list[Event]:
    if not path.is_file():
        raise OptionError("path", f"{path} is missing. It comes with SEVIR.")
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = csv.DictReader(file, restval="")
        try:
            return [
                Event(
                    row["id"],
                    row["file_name"],
                    int(row["file_index"]),
                    np.datetime64(row["time_utc"]),
                    float(row["pct_missing"] or "nan") == 0,
                )
                for row in rows
                if row["img_type"] == "vil"
            ]
        except KeyError as error:
            raise UserError(f"{path} has no column {error}.") from error
        except (ValueError, csv.Error) as error:
            raise UserError(f"{path}:{rows.line_num} cannot be read: {error}") from error
