"""Random numbers that depend only on each clip's own seed.

They come from an integer hash, because TensorFlow's stateless generators give other numbers
under XLA than outside it, and JAX's give others again.
"""

import math
import zlib

import numpy as np
from keras import ops

from vp_keras.typing import Tensor


class Noise:
    """A stream of random numbers for each clip of a batch.

    Args:
        seeds: Integers `(B,)`.
    """

    def __init__(self, seeds: Tensor) -> None:
        self.keys = _hash(ops.cast(seeds, "uint32"))

    def fold(self, value: str | Tensor) -> "Noise":
        """Returns independent streams for a name, or for an integer such as the step."""
        if isinstance(value, str):
            value = np.uint32(zlib.crc32(value.encode()))
        return Noise(_mix(self.keys, ops.cast(value, "uint32")))

    def uniform(self, *shape: int) -> Tensor:
        """Returns float32 `(B, *shape)` on [0, 1). Asking again gives the same numbers."""
        counters = np.arange(math.prod(shape), dtype="uint32")
        bits = _hash(_mix(self.keys[:, None], ops.convert_to_tensor(counters)))
        return ops.reshape(ops.cast(_shift(bits, 8), "float32") / 2**24, (-1, *shape))

    def normal(self, *shape: int) -> Tensor:
        """As `uniform`, for the standard normal distribution, by the Box-Muller transform."""
        radius = ops.sqrt(-2 * ops.log(1 - self.fold("radius").uniform(*shape)))
        return radius * ops.cos(2 * math.pi * self.fold("angle").uniform(*shape))


def _word(value: int) -> Tensor:
    return ops.convert_to_tensor(np.uint32(value))


def _shift(x: Tensor, bits: int) -> Tensor:
    return ops.right_shift(x, _word(bits))


def _mix(keys: Tensor, value: Tensor) -> Tensor:
    return keys + value * _word(0x9E3779B9) + _word(1)


def _hash(x: Tensor) -> Tensor:
    """MurmurHash3's 32-bit finaliser, a bijection in which every bit affects every other."""
    for bits, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        x = ops.bitwise_xor(x, _shift(x, bits)) * _word(factor)
    return ops.bitwise_xor(x, _shift(x, 16))
