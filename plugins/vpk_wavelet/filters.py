"""The filters of Daubechies's orthogonal wavelets, derived rather than tabulated."""

import functools
import math
from typing import Literal, TypeAlias, get_args

import numpy as np

from vp_keras.errors import OptionError

Wavelet: TypeAlias = Literal[
    "haar", "db1", "db2", "db3", "db4", "db5", "db6", "db7", "db8", "db9", "db10"
]
Taps: TypeAlias = tuple[float, ...]


@functools.cache
def filters(wavelet: Wavelet) -> tuple[Taps, Taps]:
    """Returns the low and high pass, as PyWavelets's `dec_lo` and `dec_hi`.

    The low pass of `dbN` has N zeros at z = -1. Its others are the minimum-phase factor of
    P(y) = sum over k < N of C(N - 1 + k, k) y^k, where y = (2 - z - 1/z) / 4 (Daubechies, 1988).
    """
    if wavelet not in get_args(Wavelet):
        raise OptionError("wavelet", f"It must be haar, or db1 to db10, not {wavelet!r}.")
    order = 1 if wavelet == "haar" else int(wavelet.removeprefix("db"))
    ys = np.roots([math.comb(order - 1 + k, k) for k in reversed(range(order))])
    inside = [min(np.roots([1, 4 * y - 2, 1]), key=abs) for y in ys]
    scaling = np.poly([-1.0] * order + inside).real
    scaling *= math.sqrt(2) / scaling.sum()
    high = -scaling * (-1.0) ** np.arange(2 * order)
    return tuple(scaling[::-1].tolist()), tuple(high.tolist())
