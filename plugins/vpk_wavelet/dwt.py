"""Discrete wavelet transforms and their inverses, equal to PyWavelets's in `symmetric` mode."""

import functools
from collections.abc import Sequence
from typing import Annotated, Any

from annotated_types import Ge, Le
from keras import ops

from vp_keras.errors import OptionError, UserError
from vp_keras.layers import Layer, serializable
from vp_keras.typing import Count, Shape, Side, Tensor
from vpk_wavelet.filters import Wavelet, filters

MAX_LEVELS = 16
Levels = Annotated[int, Ge(1), Le(MAX_LEVELS)]


class WaveletLayer(Layer):
    """A transform with constant filters, and so no weights.

    Args:
        wavelet: `haar`, or Daubechies's `db1` (which is Haar's) to `db10`.
    """

    def __init__(self, wavelet: Wavelet = "haar", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.wavelet = wavelet
        self.taps = len(filters(wavelet)[0])

    def halved(self, length: Tensor) -> Tensor:
        """The length of each band of a signal, or None if the signal's is."""
        return None if length is None else (length + self.taps - 1) // 2

    def split(self, x: Tensor, axis: int) -> tuple[Tensor, Tensor]:
        """Returns the low and high band: `band[k] = sum of filter[j] * x[2k + 1 - j]`."""
        x = ops.cast(x, self.compute_dtype)
        length = ops.shape(x)[axis]
        before, after = self.taps - 2, 2 * self.halved(length) - length
        shape, half = ops.shape(x), self.taps // 2
        pairs = (*shape[:axis], (before + length + after) // 2, 2, *shape[axis + 1 :])
        # The gradient of a strided slice is many times slower than that of an unstacking.
        phases = ops.unstack(ops.reshape(_mirrored(x, axis, before, after), pairs), 2, axis + 1)
        spans = [_along(p, axis, i, i - half + 1 or None) for i in range(half) for p in phases]
        low, high = (_weighted(spans, taps[::-1]) for taps in filters(self.wavelet))
        return low, high

    def merge(self, low: Tensor, high: Tensor, axis: int, length: int | None) -> Tensor:
        """Undoes `split`. Without a `length`, the signal's is taken to have been even."""
        half, (lo, hi) = self.taps // 2, filters(self.wavelet)
        bands = (ops.cast(band, self.compute_dtype) for band in (low, high))
        spans = [_along(band, axis, i, i - half + 1 or None) for band in bands for i in range(half)]
        even, odd = (_weighted(spans, lo[first::2] + hi[first::2]) for first in (1, 0))
        shape = list(ops.shape(even))
        shape[axis] *= 2
        return _along(ops.reshape(ops.stack([even, odd], axis + 1), shape), axis, 0, length)


class AlongOneAxis(WaveletLayer):
    """Several levels along one axis, of which each splits the last one's low band.

    Args:
        levels: How many times the signal is split.
        axis: Counting the batch as 0. For video, 1 is time.
    """

    def __init__(self, levels: Levels = 1, axis: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not 1 <= levels <= MAX_LEVELS:
            raise OptionError("levels", f"It can be 1 to {MAX_LEVELS}, not {levels}.")
        self.levels = levels
        self.axis = axis

    def band_lengths(self, length: int) -> list[int]:
        """The lengths of `[A_n, D_n, ..., D_1]` for a signal of this length."""
        details = [length := self.halved(length) for _ in range(self.levels)]
        return [details[-1], *reversed(details)]

    def axis_in(self, shape: Shape) -> int:
        if not -len(shape) <= self.axis < len(shape):
            raise UserError(f"An input of shape {tuple(shape)} has no axis {self.axis}.")
        return self.axis % len(shape)


@serializable
class DWT1D(AlongOneAxis):
    """The wavelet transform along one axis: `pywt.wavedec`'s bands, joined along that axis.

    Shapes:
        The axis holds `[A_n, D_n, ..., D_1]`, whose lengths `band_lengths` gives. With `haar` and
        three levels, `(B, 10, ...)` becomes `(B, 2 + 2 + 3 + 5, ...)`.
    """

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        axis = self.axis_in(input_shape)
        length = input_shape[axis] and sum(self.band_lengths(input_shape[axis]))
        return (*input_shape[:axis], length, *input_shape[axis + 1 :])

    def call(self, x: Tensor) -> Tensor:
        axis, details = self.axis_in(x.shape), []
        for _ in range(self.levels):
            x, detail = self.split(x, axis)
            details.append(detail)
        return ops.concatenate([x, *reversed(details)], axis)


@serializable
class InverseDWT1D(AlongOneAxis):
    """Undoes a `dwt_1d` with the same options.

    Args:
        length: Of the original signal, which the bands alone do not tell.
    """

    def __init__(self, length: Count, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.length = length

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        axis, wanted = self.axis_in(input_shape), sum(self.band_lengths(self.length))
        if input_shape[axis] not in (None, wanted):
            raise UserError(
                f"A length of {self.length} has {wanted} coefficients, not {input_shape[axis]}."
            )
        return (*input_shape[:axis], self.length, *input_shape[axis + 1 :])

    def call(self, bands: Tensor) -> Tensor:
        self.compute_output_shape(bands.shape)
        axis, (start, *sizes) = self.axis_in(bands.shape), self.band_lengths(self.length)
        x = _along(bands, axis, 0, start)
        for size, merged in zip(sizes, [*sizes[1:], self.length], strict=True):
            x = self.merge(x, _along(bands, axis, start, start + size), axis, merged)
            start += size
        return x


@serializable
class DWT2D(WaveletLayer):
    """One level of the wavelet transform of each channel of images or video, as `pywt.dwt2`.

    Shapes:
        `(..., H, W, C)` to `(..., h, w, 4C)`, the bands `[A, H, V, D]` in turn. A side n becomes
        `(n + taps - 1) // 2`, where `dbN` has 2N taps.
    """

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        *outer, height, width, channels = _of_images(input_shape)
        return (*outer, self.halved(height), self.halved(width), channels and 4 * channels)

    def call(self, x: Tensor) -> Tensor:
        rows = len(_of_images(x.shape)) - 3
        low, high = self.split(x, rows)
        # Splitting both at once leaves [A, H] and [V, D].
        return ops.concatenate(self.split(ops.concatenate([low, high], -1), rows + 1), -1)


@serializable
class InverseDWT2D(WaveletLayer):
    """Undoes a `dwt_2d` with the same wavelet.

    Args:
        size: `[height, width]` of the original. Default: both are taken to have been even.
    """

    def __init__(self, size: tuple[Side, Side] | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.size = tuple(size or (None, None))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        *outer, height, width, channels = _of_images(input_shape)
        if channels is None or channels % 4:
            raise UserError(f"Four bands need a multiple of 4 channels, not {channels}.")
        sides = []
        for band, side in zip((height, width), self.size, strict=True):
            if band is not None and band < self.taps // 2:
                raise UserError(f"Bands of {self.wavelet} are at least {self.taps // 2} a side.")
            if side and band not in (None, self.halved(side)):
                raise UserError(f"A size of {self.size} does not give bands of {height}×{width}.")
            sides.append(side or (band and 2 * band - self.taps + 2))
        return (*outer, *sides, channels // 4)

    def call(self, bands: Tensor) -> Tensor:
        rows = len(self.compute_output_shape(bands.shape)) - 3
        for axis, side in ((rows + 1, self.size[1]), (rows, self.size[0])):
            low, high = ops.split(bands, 2, -1)
            bands = self.merge(low, high, axis, side)
        return bands


def _of_images(shape: Shape) -> Shape:
    if len(shape) < 3:
        raise UserError(f"The input must be (..., H, W, C), not {tuple(shape)}.")
    return shape


def _along(x: Tensor, axis: int, start: int, stop: int | None) -> Tensor:
    return x if (start, stop) == (0, None) else x[(*[slice(None)] * axis, slice(start, stop))]


def _weighted(terms: Sequence[Tensor], weights: Sequence[float]) -> Tensor:
    return functools.reduce(ops.add, (w * term for w, term in zip(weights, terms, strict=True)))


def _mirrored(x: Tensor, axis: int, before: int, after: Tensor) -> Tensor:
    """Pads with mirror images that repeat the edge. Unlike `ops.pad`, by more than x's length."""
    if isinstance(after, int) and before == after == 0:
        return x
    length = ops.shape(x)[axis]

    def part(start: Tensor, stop: Tensor) -> Tensor:
        places = ops.mod(ops.arange(start, stop, dtype="int32"), 2 * length)
        return ops.take(x, ops.minimum(places, 2 * length - 1 - places), axis)

    head = [part(-before, 0)] if before else []
    return ops.concatenate([*head, x, part(length, length + after)], axis)
