"""When each frame was taken, by its name or a time coordinate, and where frames are missing."""

import calendar
import dataclasses
import datetime
import re
from collections.abc import Iterable

import cftime
import numpy as np

from vp_keras.errors import OptionError
from vp_keras.times import UNIX, utc

# Tried in turn on names, once the punctuation between their digits is taken out.
FORMATS = ("%Y%m%d%H%M%S", "%Y%m%d%H%M", "%y%m%d%H%M%S", "%Y%m%d%H", "%y%j%H%M", "%Y%m%d")
DIGITS = {"%Y": 4, "%j": 3} | dict.fromkeys(("%y", "%m", "%d", "%H", "%M", "%S"), 2)
YEARS = range(1900, 2100)
JITTER = 0.4  # How far an interval may be from the step, as a share of it.


@dataclasses.dataclass(frozen=True, eq=False)
class Clock:
    """The rising times of a source's frames.

    Args:
        ticks: Unix seconds if `dated`, or else numbers such as a frame counter.
        step: The interval between frames that follow each other. Default: the usual one.
    """

    ticks: np.ndarray
    dated: bool = False
    step: float | None = None

    def breaks(self, start: int, stop: int) -> list[int]:
        """Returns the frames in this range that do not follow the one before them."""
        step = self.step or usual_step([self]) or 1.0
        uneven = np.abs(np.diff(self.ticks[start:stop]) - step) > JITTER * step
        return (start + 1 + np.flatnonzero(uneven)).tolist()

    def label(self, frame: int) -> str:
        tick = float(self.ticks[frame])
        return f"{utc(tick):%Y-%m-%d %H:%M:%S}" if self.dated else f"number {tick:.15g}"

    def fault(self) -> str | None:
        """Says how the ticks fail to rise, if they do."""
        if not np.isfinite(self.ticks).all():
            return "has a frame whose time is missing"
        if not len(late := np.flatnonzero(np.diff(self.ticks) <= 0)):
            return None
        before, after = self.label(late[0]), self.label(late[0] + 1)
        return f"goes from {before} to {after} at frame {late[0] + 1}, but times must rise"


def usual_step(clocks: Iterable[Clock]) -> float | None:
    """The lower quartile of the intervals, which neither gaps nor a few extra frames move."""
    intervals = np.concatenate([[], *(np.diff(clock.ticks) for clock in clocks)])
    return float(np.quantile(intervals, 0.25, method="lower")) if len(intervals) else None


def from_coordinate(values: np.ndarray, units: str = "", calendar: str = "standard") -> Clock:
    """Reads datetime64, or numbers with CF units such as `minutes since 2020-01-01`."""
    if values.dtype.kind == "M":
        return Clock((values - np.datetime64(0, "s")) / np.timedelta64(1, "s"), dated=True)
    values = values.astype("float64")
    if " since " not in units or calendar not in ("standard", "gregorian", "proleptic_gregorian"):
        return Clock(values)
    dates = cftime.num2date([values[0], values[0] + 1], units, calendar)
    first, later = cftime.date2num(dates, UNIX, calendar)
    return Clock(np.round(first + (values - values[0]) * (later - first), 3), dated=True)


def stamps(names: list[str], time_format: str | None) -> list[int] | None:
    """Returns the Unix seconds in each name, or None if they hold no time in a usual format."""
    if time_format:
        times = [_stamp(name, time_format) for name in names]
        if None in times:
            name = names[times.index(None)]
            raise OptionError("time_format", f"{name} holds no time written as {time_format}.")
        return [time for time in times if time is not None]
    return next(filter(None, (_all_stamps(names, form) for form in FORMATS)), None)


def _all_stamps(names: list[str], form: str) -> list[int] | None:
    width, times = sum(DIGITS[field] for field in re.findall("%.", form)), []
    for name in names:
        # A stamp is whole groups of digits. A part of a long frame number could pass for one.
        starts = (group.start() for group in re.finditer(r"\d+", name))
        whole = re.compile(rf"\d(?:[-_:.T ]?\d){{{width - 1}}}(?!\d)")
        texts = (re.sub(r"\D", "", m[0]) for start in starts if (m := whole.match(name, start)))
        # A counter padded with zeros would be a time in the first days of 2000.
        found = (_parse(text, form) for text in texts if not text.startswith("0000"))
        if (time := next((each for each in found if each is not None), None)) is None:
            return None
        times.append(time)
    # The date alone, in names such as 20200101_0001.png, does not tell frames apart.
    return times if len(set(times)) > len(times) / 2 else None


def _stamp(name: str, form: str) -> int | None:
    if unknown := set(re.findall("%.?", form)) - set(DIGITS):
        raise OptionError("time_format", f"It can use {' '.join(DIGITS)}, not {min(unknown)}.")
    pattern = re.sub("%.", lambda field: rf"\d{{{DIGITS[field[0]]}}}", re.escape(form))
    match = re.search(pattern, name)
    return _parse(match[0], form) if match else None


def _parse(text: str, form: str) -> int | None:
    try:
        moment = datetime.datetime.strptime(text, form)
    except (ValueError, re.error):
        return None
    return calendar.timegm(moment.timetuple()) if moment.year in YEARS else None
