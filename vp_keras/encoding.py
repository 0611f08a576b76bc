"""From the numbers in a file to values in the data's units."""

import dataclasses
import functools
from typing import Any

import numpy as np

from vp_keras.errors import UserError


@dataclasses.dataclass(frozen=True)
class Encoding:
    """How physical values are stored. The default leaves them as they are.

    Args:
        gain: A value is `stored * gain + offset`.
        offset: See `gain`.
        lookup: The value of each stored integer, in place of `gain` and `offset`.
        no_data: Stored values that stand for "not observed". They become NaN, as infinity does.
        dry: Stored values that stand for "observed, and nothing there". They become `floor`.
        floor: Lower values are raised to it.
    """

    gain: float = 1.0
    offset: float = 0.0
    lookup: tuple[float | None, ...] = ()
    no_data: tuple[float, ...] = ()
    dry: tuple[float, ...] = ()
    floor: float | None = None

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Encoding":
        facts: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in saved.items()
        }
        return cls(**facts)

    def decode(self, stored: np.ndarray) -> np.ndarray:
        """Returns float32 of the same shape."""
        if stored.dtype == np.uint8 or stored.dtype == np.uint16:
            known = len(self.lookup) or np.iinfo(stored.dtype).max + 1
            if not self.lookup or stored.max() < known:
                return _table(self, known).take(stored, mode="clip")
        return self._compute(stored)

    def _compute(self, stored: np.ndarray) -> np.ndarray:
        missing, dry = _among(stored, self.no_data), _among(stored, self.dry)
        with np.errstate(over="ignore", invalid="ignore"):
            if self.lookup:
                values = self._look_up(np.where(missing | dry, 0, stored))
            else:
                # Wider numbers can hold a large offset that float32 would round away.
                exact = np.result_type(stored.dtype, "float32").type
                values = (stored * exact(self.gain) + exact(self.offset)).astype("float32")
        np.copyto(values, np.nan, where=np.isinf(values))
        if self.floor is not None:
            np.maximum(values, self.floor, out=values)
            np.copyto(values, self.floor, where=dry)
        np.copyto(values, np.nan, where=missing)
        return values

    def _look_up(self, stored: np.ndarray) -> np.ndarray:
        if stored.dtype.kind not in "iu" or stored.min() < 0 or stored.max() >= len(self.lookup):
            raise UserError(
                f"data.lookup has values for the integers 0 to {len(self.lookup) - 1}, but the "
                f"data is {stored.dtype} from {stored.min():g} to {stored.max():g}."
            )
        return np.array(self.lookup, "float32")[stored]


@functools.lru_cache(maxsize=16)
def _table(encoding: Encoding, size: int) -> np.ndarray:
    """Every small integer's value, so that decoding is one pass."""
    return encoding._compute(np.arange(size))


def _among(stored: np.ndarray, values: tuple[float, ...]) -> Any:
    found: Any = np.False_
    for value in values:
        # A Python float is compared at the array's precision, so -999.9 matches in float32.
        found = found | (stored == float(value))
    return found


def brightness(stored: np.ndarray) -> np.ndarray:
    """Maps a picture to float32 on [0, 1]. Of integers, only uint16 is taken as 16-bit."""
    if stored.dtype.kind not in "iu":
        return np.array(stored, "float32")
    wide = stored.dtype.kind == "u" and stored.dtype.itemsize == 2
    return stored.astype("float32") / np.float32(65535 if wide else 255)
