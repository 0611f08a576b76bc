"""Where the lines and ticks of a small SVG chart go."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from vp_keras.pictures.films import shown_steps

LEFT, RIGHT, TOP, BOTTOM = 52, 348, 10, 190
MOST_POINTS = 200
WIDE = 30  # Values that span more than this factor get a logarithmic axis.


class Line(NamedTuple):
    label: str
    series: str
    points: list[tuple[float, float]]


class Axis:
    """Maps values to places between `start` and `end`."""

    def __init__(self, values: list[float], start: int, end: int, may_log: bool, whole: bool):
        low, high = min(values), max(values)
        self.is_log = may_log and low > 0 and high > WIDE * low
        if math.isclose(low, high, rel_tol=1e-6, abs_tol=1e-30):
            margin = 1 if whole else abs(low) / 10 + 1e-30 if low else 1
            low, high = low - margin, high + margin
        self.low, self.high, self.start, self.end, self.whole = low, high, start, end, whole

    def __call__(self, value: float) -> float:
        low, at, high = map(math.log if self.is_log else float, (self.low, value, self.high))
        return round(self.start + (self.end - self.start) * (at - low) / (high - low), 1)

    def ticks(self) -> list[tuple[float, str]]:
        if self.is_log:
            powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
            factors = (1, 3) if len(powers) < 6 else (1,)
            values = [f * 10.0**power for power in powers[:: 1 + len(powers) // 9] for f in factors]
        else:
            least = max((self.high - self.low) / 6, self.whole)
            unit = 10.0 ** math.floor(math.log10(least))
            step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least)
            values = [n * step for n in range(int(self.low // step), int(self.high // step) + 2)]
        return [(self(value), f"{value:.7g}") for value in values if self.low <= value <= self.high]


class Chart(NamedTuple):
    """`lines` hold places in the picture, not values."""

    title: str
    across: str
    x: Axis
    y: Axis
    lines: list[Line]


def chart(title: str, across: str, lines: Iterable[Line], may_log: bool = False) -> Chart | None:
    """Returns None if there is nothing to draw. Each x is a whole number."""
    lines = [
        line._replace(points=[line.points[at] for at in shown_steps(len(line.points), MOST_POINTS)])
        for line in lines
        if line.points
    ]
    if not lines:
        return None
    xs, ys = map(list, zip(*(point for line in lines for point in line.points), strict=True))
    ends = [line.points[-1][0] for line in lines]
    x = Axis(xs, LEFT + 6, RIGHT - 6, may_log and max(ends) > 5 * min(ends), whole=True)
    y = Axis(ys, BOTTOM - 6, TOP + 6, may_log, whole=False)
    placed = [line._replace(points=[(x(a), y(b)) for a, b in line.points]) for line in lines]
    return Chart(title, across, x, y, placed)


def numbered(values: list[float | None], unit: float = 1) -> list[tuple[float, float]]:
    """A curve's points from 1 up, less those that are undefined."""
    pairs = enumerate(values, start=1)
    return [(unit * n, value) for n, value in pairs if value is not None and math.isfinite(value)]
