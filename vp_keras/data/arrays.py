"""The `arrays` data set."""

import functools
import hashlib
import math
from typing import Any

import numpy as np

from vp_keras.data import array_files
from vp_keras.data.array_files import ArrayFile
from vp_keras.data.dataset import Span, Splits
from vp_keras.data.locations import listing
from vp_keras.data.sequences import Sequence, SequenceDataset
from vp_keras.data.values import in_units
from vp_keras.description import Description
from vp_keras.errors import OptionError, UserError

VALUES_PER_READ = 2**22


class Arrays(SequenceDataset):
    """A `.npy`, `.npz` or HDF5 file, or a folder of them, read from disk clip by clip.

    Args:
        axes: The order of the axes, such as `NTCHW` or `THW`: N sequences, T time, H height,
            W width, C channels. N and C may be absent. It is never guessed.
        key: The array to read, in a file that holds several.
        range: `[least, greatest]` value, for data that is used as stored. Without it the data
            must be pictures: uint8, which is divided by 255, or floats on [0, 1].
    """

    def __init__(
        self,
        axes: str | None = None,
        key: str | None = None,
        range: tuple[float, float] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.axes = (axes or "").upper()
        if axes and sorted(self.axes) != sorted(set("THW") | (set(self.axes) & set("NC"))):
            raise OptionError("axes", f"{axes!r} must have T, H and W, and may have N and C, once.")
        if range and range[0] >= range[1]:
            raise OptionError("range", f"{list(range)} must go from the least to the greatest.")
        self.key = key
        self.range = range

    def open(self) -> Splits:
        path = self.existing_path("an array file or a folder of them")
        files = [ArrayFile(file, self.key) for file in listing(path, array_files.SUFFIXES)]
        shapes = {self._frame_shape(file): file.path for file in files}
        if len(shapes) > 1:
            found = "; ".join(f"{shape} in {file}" for shape, file in shapes.items())
            raise UserError(f"The frames differ in shape (H, W, C): {found}.")

        sequences, notes = [], []
        for file in files:
            found_in_file, low, high = self._survey(file)
            sequences += found_in_file
            notes += self._check_range(file, low, high)
        description = Description.of_frames(
            next(iter(shapes)),
            context=self.context,
            horizon=self.horizon,
            range=self.range or (0.0, 1.0),
            pictures=self.range is None,
        )
        return self.split(sequences, description, *notes)

    def _size(self, file: ArrayFile, axis: str) -> int:
        return file.shape[self.axes.index(axis)] if axis in self.axes else 1

    def _frame_shape(self, file: ArrayFile) -> tuple[int, ...]:
        if len(self.axes) != len(file.shape):
            raise OptionError(
                "axes",
                f"{file.path} is shaped {file.shape}. Name its {len(file.shape)} axes in order, "
                "from N (sequences), T (time), H, W and C (channels), as in data.axes=NTHW.",
            )
        return tuple(self._size(file, axis) for axis in "HWC")

    def _stored(self, file: ArrayFile, n: int, start: int, stop: int) -> np.ndarray:
        """Returns `(T, H, W, C)` of sequence `n`."""
        picks = {"N": n, "T": slice(start, stop)}
        part = file[tuple(picks.get(axis, slice(None)) for axis in self.axes)]
        axes = self.axes.replace("N", "")
        if "C" not in axes:
            part, axes = part[..., None], axes + "C"
        return part.transpose([axes.index(axis) for axis in "THWC"])

    def _read(self, file: ArrayFile, n: int, start: int, stop: int) -> np.ndarray:
        return in_units(self._stored(file, n, start, stop), pictures=self.range is None)

    def _survey(self, file: ArrayFile) -> tuple[list[Sequence], float, float]:
        """Reads a file once: its sequences, known by their content, and its extreme values."""
        frames = self._size(file, "T")
        step = max(1, VALUES_PER_READ // math.prod(self._frame_shape(file)))
        sequences: list[Sequence] = []
        low, high = math.inf, -math.inf
        previous: list[bytes] = []
        for n in range(self._size(file, "N")):
            name = f"{file.path}[{n}]" if "N" in self.axes else str(file.path)
            digests = []
            for start in range(0, frames, step):
                part = self._stored(file, n, start, start + step)
                least, greatest = float(part.min()), float(part.max())
                if not math.isfinite(least + greatest):
                    index = start + np.isfinite(part).all(axis=(1, 2, 3)).argmin()
                    raise UserError(f"{name} has NaN or infinity in frame {index}. Fill them in.")
                low, high = min(low, least), max(high, greatest)
                digests += [hashlib.sha256(frame.tobytes()).digest()[:8] for frame in part]
            series = span = Span(hashlib.sha256(b"".join(digests)).hexdigest()[:16], 0, frames)
            if (shift := _shift(previous, digests)) is not None and (last := sequences[-1].series):
                series = Span(last.source, last.start + shift, last.stop + shift)
            sequences.append(Sequence(name, span, functools.partial(self._read, file, n), series))
            previous = digests
        return sequences, low, high

    def _check_range(self, file: ArrayFile, low: float, high: float) -> list[str]:
        found = f"{file.path} holds {file.dtype} from {low:g} to {high:g}"
        if self.range:
            inside = self.range[0] <= low and high <= self.range[1]
            return [] if inside else [f"{found}, outside data.range. Forecasts are clipped to it."]
        if file.dtype == np.uint8 and high == 1:
            return [f"{found}, and is divided by 255. For masks, set data.range=[0,1]."]
        if file.dtype == np.uint8 or (file.dtype.kind in "bf" and low >= 0 and high <= 1):
            return []
        raise OptionError(
            "range", f"{found}. Declare the values it can take, as in data.range=[0,255]."
        )


def _shift(earlier: list[bytes], later: list[bytes]) -> int | None:
    """Returns how many frames into one sequence the next begins, if the two overlap."""
    starts = (start for start, frame in enumerate(earlier) if frame == later[0])
    return next((start for start in starts if earlier[start:] == later[: -start or None]), None)
