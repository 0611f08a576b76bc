"""The three Moving MNIST scenarios of DIVE (Comas et al., 2020)."""

import functools
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Ge

from vp_keras.data import Splits
from vp_keras.description import Description, Field
from vp_keras.encoding import brightness
from vp_keras.errors import OptionError
from vp_keras.typing import Batch, Fraction
from vpk_benchmarks.digits import SIDE
from vpk_benchmarks.moving_mnist import DigitClips, GeneratedDigits, bounce

GAPS = {"occluded": 0, "vanishing": 2, "varying": 1}
MARGIN = 2  # Whole frames at each end of the context.
# The warp, for a digit of MNIST's size: the blur of its field, and its first frame's strength.
BLUR, STRENGTH = 4, 100
FADE = 20  # Frames in which it fades.


class MissingDigits(GeneratedDigits):
    """Bouncing digits that are hidden or vanish, with `complete` and `visibility` for scoring.

    `path` is a folder with MNIST's image files. Without it, the digits are drawn.

    Args:
        scenario: `occluded`: the top half of every frame is black. `vanishing`: each digit is left
            out of a few adjacent frames of the context. `varying`: it also starts distorted, and
            comes to its own shape over 20 frames.
        gap: Frames that each digit misses. Default: 0, 2 and 1 in those scenarios.
        speed: Per frame, as a share of the room that a digit has to move in.
        warp: The axes along which `varying` distorts. The paper's code has only the vertical.
        digits: `mnist`, `drawn` (needs no files), or `auto`: `mnist` if there is a path.
    """

    def __init__(
        self,
        scenario: Literal["occluded", "vanishing", "varying"] = "vanishing",
        gap: Annotated[int, Ge(0)] | None = None,
        speed: Fraction = 0.15,
        warp: Literal["vertical", "both"] = "vertical",
        digits: Literal["auto", "mnist", "drawn"] = "auto",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.scenario, self.speed, self.warp = scenario, speed, warp
        self.gap = GAPS[scenario] if gap is None else gap
        if self.gap and self.context < (least := self.gap + 2 * MARGIN):
            raise OptionError("context", f"With a gap of {self.gap} it must be at least {least}.")
        self.drawn = digits == "drawn" or (digits == "auto" and self.path is None)

    def describe(self) -> Description:
        fields = {
            "frames": Field((None, *self.size, 1), "observed"),
            "complete": Field((None, *self.size, 1), "scoring"),
            "visibility": Field((None, self.digits_per_clip), "scoring"),
        }
        return Description(fields, self.context, self.horizon)

    def open(self) -> Splits:
        return self.declared(self.generated(MissingClips))


class MissingClips(DigitClips):
    options: MissingDigits

    def draw(self, number: int, seed: int) -> Batch:
        frames, complete, present = self.stored(number, seed)
        return {
            "frames": brightness(frames),
            "complete": brightness(complete),
            "visibility": present.T.astype("float32"),
        }

    def stored(self, number: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Returns the damaged and the complete clip in uint8, and what is visible, `(N, T)`."""
        digits, present = self.apart(number, seed)
        complete = digits.max(axis=0)
        digits[~present] = 0
        if self.options.scenario == "occluded":
            digits[:, :, : digits.shape[2] // 2] = 0
            present = digits.max(axis=(2, 3)) > 0
        return digits.max(axis=0)[..., None], complete[..., None], present

    def apart(self, number: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Returns each digit alone, uint8 `(N, T, H, W)`, and whether it is drawn, `(N, T)`."""
        options, side = self.options, self.options.digit_size
        random = np.random.default_rng([self.stream, seed, number])
        clips = np.zeros((options.digits_per_clip, options.length, *options.size), "uint8")
        present = np.ones(clips.shape[:2], bool)
        for clip, drawn in zip(clips, present, strict=True):
            digit = self.digits[random.integers(len(self.digits))]
            path = bounce(random.random(2), random.uniform(0, 2 * np.pi), len(clip), options.speed)
            corners = (path * (np.array(options.size) - side)).astype(int).tolist()
            if options.gap:
                start = random.integers(MARGIN, options.context - MARGIN - options.gap + 1)
                drawn[start : start + options.gap] = False
            looks = self._looks(digit, random)
            for frame, look, (top, left) in zip(clip, looks, corners, strict=True):
                frame[top : top + side, left : left + side] = look
        return clips, present

    def _looks(self, digit: np.ndarray, random: np.random.Generator) -> np.ndarray:
        options = self.options
        if options.scenario != "varying":
            return np.broadcast_to(digit, (options.length, *digit.shape))
        shifts = elastic_shifts(len(digit), random)
        shifts[1] *= options.warp == "both"
        strengths = np.maximum(1 - np.arange(options.length) / FADE, 0)
        return warped(digit, *(shifts[:, None] * strengths[:, None, None]))


def elastic_shifts(side: int, random: np.random.Generator) -> np.ndarray:
    """Returns `(2, side, side)`: how many rows and columns away each pixel first reads."""
    blur = _blur(side)
    # A narrower blur averages fewer numbers, which offsets one factor of the size.
    return STRENGTH * (side / SIDE) ** 2 * blur @ random.uniform(-1, 1, (2, side, side)) @ blur.T


def warped(digit: np.ndarray, down: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Reads a square picture bilinearly, each pixel at its own shift, `(..., side, side)`."""
    side = len(digit)
    (top, lower), (left, further) = (
        np.divmod(grid + shift, 1)
        for grid, shift in zip(np.ogrid[:side, :side], (down, right), strict=True)
    )
    rows, columns = ([_reflected(x.astype(int) + n, side) for n in (0, 1)] for x in (top, left))
    above, below = (
        digit[row, columns[0]] * (1 - further) + digit[row, columns[1]] * further for row in rows
    )
    return np.rint(above * (1 - lower) + below * lower).astype("uint8")


@functools.cache
def _blur(side: int) -> np.ndarray:
    """The matrix of a Gaussian blur that reflects at the border and ends at four deviations."""
    deviation = BLUR * side / SIDE
    taps = np.arange(-round(4 * deviation), round(4 * deviation) + 1)
    weights = np.exp(-((taps / deviation) ** 2) / 2)
    read = _reflected(np.arange(side)[:, None] + taps, side)
    return weights / weights.sum() @ np.eye(side)[read]


def _reflected(index: np.ndarray, side: int) -> np.ndarray:
    index = index % (2 * side)
    return np.minimum(index, 2 * side - 1 - index)
