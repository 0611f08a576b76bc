"""TaxiBJ (Zhang, Zheng and Qi, 2017): taxis entering and leaving each cell of Beijing."""

import dataclasses
import functools
import itertools
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from vp_keras.data import ArrayFile, Clock, Sequence, Span, Splits, shapes_in
from vp_keras.description import Description, Layout
from vp_keras.encoding import Encoding
from vp_keras.errors import OptionError, UserError
from vp_keras.typing import Count, FrameCount
from vpk_benchmarks.benchmark import Benchmark
from vpk_benchmarks.large import sampled_fingerprint

YEARS = "BJ1?_M32x32_T30_InOut.h5"
SHAPE = (32, 32, 2)
SLOTS, STEP = 48, 1800.0
ROW = 8  # Frames in a row of OpenSTL's X and Y together.


class TaxiBJ(Benchmark):
    """A folder of `BJ13_M32x32_T30_InOut.h5` to `BJ16…`, or OpenSTL's `dataset.npz`.

    The HDF5 files give counts, from 0 to the greatest in training. Incomplete days are left out.
    The `.npz` gives values on [0, 1] and its own test set. The last tenth before the test set
    validates.

    Args:
        test_clips: How many of the HDF5 files' last windows are the test set.
        context: Frames that the model is given.
        horizon: Frames that it predicts.
    """

    # `dataset.npz` alone could be anything.
    signs = (YEARS,)

    def __init__(
        self,
        test_clips: Count = 1344,
        context: FrameCount = 4,
        horizon: FrameCount = 4,
        **kwargs: Any,
    ) -> None:
        super().__init__(context=context, horizon=horizon, **kwargs)
        self.test_clips = test_clips

    @classmethod
    def recognises(cls, path: Path) -> bool:
        try:
            shapes = shapes_in(path if path.suffix == ".npz" else path / "dataset.npz")
        except UserError:
            return super().recognises(path)
        return all(shapes.get(key, ())[1:] == (4, 2, 32, 32) for key in ("X_train", "Y_test"))

    def describe(self) -> Description:
        """The range of counts is nominal: `open` replaces it with that of the files."""
        if self._archive():
            packing = Encoding(gain=0.5, offset=0.5)
            facts = {"encoding": packing, "layout": Layout(axes="NTCHW", key="X_test")}
            return self.description(SHAPE, pictures=False, time_step=STEP, **facts)
        return self.description(
            SHAPE,
            range=(0.0, 1000.0),
            pictures=False,
            time_step=STEP,
            units="taxis",
            encoding=Encoding(floor=0.0),
            layout=Layout(axes="TCHW", key="data"),
        )

    def open(self) -> Splits:
        path = self.existing_path(f"a folder of {YEARS} files, or OpenSTL's dataset.npz")
        if archive := self._archive():
            return self._from_rows(archive)
        if not (files := sorted(path.glob(YEARS))):
            raise OptionError("path", f"{path} has no {YEARS} and no dataset.npz.")
        data = self.describe()
        whole = [part for file in files for part in _whole_days(file, data)]
        if (clips := self._clips_in(whole)) <= self.test_clips + 2 * self.length:
            raise OptionError("test_clips", f"{path} has only {clips:,} windows in whole days.")
        earlier, test = self._last_clips(whole, self.test_clips)
        train, validation = self._last_clips(earlier, max(1, self._clips_in(earlier) // 10))
        most = max((_greatest(part) for part in train), default=0.0)
        return self.divided(
            dataclasses.replace(data, range=(0.0, most or 1.0)),
            {"train": train, "validation": validation, "test": test},
            self.windows(1),
            f"TaxiBJ files found: {len(files)} of 4. Whole days: {sum(map(len, whole)) // SLOTS}.",
        )

    def _archive(self) -> Path | None:
        if self.path is None or any(self.path.glob(YEARS)):
            return None
        file = self.path if self.path.suffix == ".npz" else self.path / "dataset.npz"
        return file if file.is_file() else None

    def _clips_in(self, parts: list[Sequence]) -> int:
        return sum(max(0, len(part) - self.length + 1) for part in parts)

    def _last_clips(
        self, parts: list[Sequence], count: int
    ) -> tuple[list[Sequence], list[Sequence]]:
        """Returns what comes before the frames of the last `count` windows, and those frames."""
        earlier, later = list(parts), list[Sequence]()
        while earlier and (wanted := count - self._clips_in(later)) > 0:
            part = earlier.pop()
            start = max(0, len(part) - (wanted + self.length - 1))
            later.insert(0, part.part(start, len(part)))
            earlier += [part.part(0, start)] if start else []
        return earlier, later

    def _from_rows(self, path: Path) -> Splits:
        if self.length > ROW:
            raise OptionError("horizon", f"With `context`, it must fit in {path.name}'s {ROW}.")
        data, source = self.describe(), sampled_fingerprint(path)
        rows = _rows(path, "train", source, 0, data)
        test = _rows(path, "test", source, len(rows), data)
        # Rows are windows one frame apart, so those just before a cut reach across it.
        rows = rows[: 1 - ROW]
        cut = len(rows) - max(1, len(rows) // 10)
        if cut < ROW:
            raise UserError(f"{path} has too few training rows to keep the splits apart.")
        parts = {"train": rows[: cut + 1 - ROW], "validation": rows[cut:], "test": test}
        if self.validate_on_test:
            parts = {"train": rows, "test": test}
        note = f"The {ROW - 1} rows of {path.name} before each held-out split are left out."
        return self.divided(data, parts, self.windows(ROW), note)


def _whole_days(path: Path, data: Description) -> list[Sequence]:
    """Returns the runs of successive days that have all their slots."""
    array = ArrayFile(path, "data")
    try:
        with h5py.File(path) as file:
            dates = [bytes(date).decode() for date in file["date"][()]]
        days = np.array([f"{date[:4]}-{date[4:6]}-{date[6:8]}" for date in dates], "datetime64[D]")
        slots = SLOTS * days.astype(int) + [int(date[8:]) - 1 for date in dates]
    except (KeyError, TypeError, ValueError) as error:
        raise UserError(f"{path} needs `date`, as strings like 2013070101: {error}") from error
    if array.shape != (len(dates), 2, 32, 32):
        raise UserError(f"{path} must hold `data` of ({len(dates)}, 2, 32, 32): a frame a date.")
    if fault := Clock(STEP * slots, dated=True).fault():
        raise UserError(f"{path} {fault}.")
    _, day_of, counts = np.unique(days, return_inverse=True, return_counts=True)
    whole = counts[day_of] == SLOTS
    edges = [0, *np.flatnonzero((np.diff(slots) != 1) | np.diff(whole)) + 1, len(dates)]

    def read(start: int, stop: int) -> np.ndarray:
        return data.decode(np.moveaxis(array[start:stop], 1, -1))

    sequence = Sequence(str(path), Span(sampled_fingerprint(path), 0, len(dates)), read)
    return [sequence.part(int(a), int(b)) for a, b in itertools.pairwise(edges) if whole[a]]


def _greatest(part: Sequence) -> float:
    _, start, stop = part.span
    days = (part.read(first, min(first + SLOTS, stop)) for first in range(start, stop, SLOTS))
    return max(float(np.fmax.reduce(day, axis=None, initial=0)) for day in days)


def _rows(path: Path, part: str, source: str, first: int, data: Description) -> list[Sequence]:
    """Each row's span is its place in the series, of which this part starts at `first`."""
    x, y = ArrayFile(path, f"X_{part}"), ArrayFile(path, f"Y_{part}")
    if not x.shape == y.shape == (x.shape[0], ROW // 2, 2, 32, 32):
        raise UserError(f"{path} has {x.shape} and {y.shape} for {part}, not (N, 4, 2, 32, 32).")

    def read(place: int, start: int, stop: int) -> np.ndarray:
        row = np.concatenate([x[place - first], y[place - first]])
        return data.decode(np.moveaxis(row[start - place : stop - place], 1, -1))

    return [
        Sequence(str(path), Span(source, place, place + ROW), functools.partial(read, place))
        for place in range(first, first + x.shape[0])
    ]
