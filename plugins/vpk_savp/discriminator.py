"""SAVP's video discriminator: SNGAN's (Miyato et al., 2018), in three dimensions."""

import math
from typing import Any

import keras
from keras import ops

from vp_keras import backend
from vp_keras.layers import Layer, leaky_relu, prepare_convolution
from vp_keras.typing import Shape, Tensor
from vpk_savp.convolutions import initializer

# Kernel side, stride in time and multiple of the first width. Kernels of 4 halve the frame.
PLAN = ((3, 1, 1), (4, 1, 2), (3, 1, 2), (4, 1, 4), (3, 1, 4), (4, 2, 8), (3, 1, 8))
SHRINK, SHORTEST = 8, 4
WIDE = 128  # From this many channels, a 3×3×3 kernel is faster as 2D convolutions.


def unit(x: Tensor, epsilon: float) -> Tensor:
    """Scales to length 1 along the last axis. Zero stays zero, with a finite gradient."""
    return x * ops.rsqrt(ops.sum(ops.square(x), axis=-1, keepdims=True) + epsilon**2)


class SpectralKernel(Layer):
    """A kernel that is used divided by its largest singular value, and a bias."""

    def __init__(self, shape: tuple[int, ...], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.kernel = self.add_weight(shape=shape, initializer=initializer(), name="kernel")
        self.bias = self.add_weight(shape=shape[-1:], initializer="zeros", name="bias")
        self.u = self.add_weight(
            shape=(1, shape[-1]),
            initializer=keras.initializers.TruncatedNormal(stddev=1.0),
            trainable=False,
            name="u",
        )
        self.built = True

    def normalised(self, advance: bool) -> tuple[Tensor, Tensor]:
        """Returns the kernel and bias after a power iteration, which is kept if `advance`."""
        kernel = ops.convert_to_tensor(self.kernel)
        matrix = ops.reshape(kernel, (-1, kernel.shape[-1]))
        v = unit(ops.einsum("ao,io->ai", self.u, ops.stop_gradient(matrix)), 1e-12)
        image = ops.matmul(v, matrix)
        u = ops.stop_gradient(unit(image, 1e-12))
        if advance:
            self.u.assign(u)
        kernel = kernel / ops.maximum(ops.sum(image * u), 1e-12)
        return ops.cast(kernel, self.compute_dtype), ops.cast(self.bias, self.compute_dtype)


class Discriminator(Layer):
    """Scores whole clips `(B, T, H, W, C)`, whose size its last layer fixes."""

    def __init__(self, filters: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.filters = filters

    def build(self, clips_shape: Shape) -> None:
        _, length, height, width, channels = clips_shape
        self.kernels = []
        for size, pace, multiple in PLAN:
            shape = size, size, size, channels, multiple * self.filters
            self.kernels.append(SpectralKernel(shape, dtype=self.dtype_policy))
            length, channels = (length + 2 - size) // pace + 1, shape[-1]
        inputs = length * (height // SHRINK) * (width // SHRINK) * channels
        self.score = SpectralKernel((inputs, 1), dtype=self.dtype_policy)

    def judge(self, clips: Tensor, advance: bool = False) -> tuple[Tensor, list[Tensor]]:
        """Returns the scores `(B, 1)`, and each convolution's activations."""
        x, features = ops.cast(clips, self.compute_dtype), []
        for layer, (_, pace, _) in zip(self.kernels, PLAN, strict=True):
            kernel, bias = layer.normalised(advance)
            x = leaky_relu(convolve_3d(x, kernel, pace) + bias, 0.1)
            features.append(x)
        kernel, bias = self.score.normalised(advance)
        return ops.matmul(ops.reshape(x, (-1, math.prod(x.shape[1:]))), kernel) + bias, features


def convolve_3d(x: Tensor, kernel: Tensor, pace: int) -> Tensor:
    """Pads T, H and W by 1 and correlates, `pace` frames apart. A side of 4 halves H and W."""
    size, *_, channels, _ = kernel.shape
    if size == 3 and pace == 1 and channels >= WIDE and backend.on_cpu():
        return _frame_by_frame(x, kernel)
    stride, length = size // 2, (x.shape[1] + 2 - size) // pace + 1
    # "same" pads by 1 too, but may add a frame at the end.
    y = ops.conv(x, kernel, (pace, stride, stride), "same", "channels_last")
    # With few axes, a slice has a much faster gradient.
    clips, row = ops.shape(x)[0], math.prod(y.shape[2:])
    kept = ops.slice(ops.reshape(y, (clips, -1)), (0, 0), (clips, length * row))
    return ops.reshape(kept, (clips, length, *y.shape[2:]))


def _frame_by_frame(x: Tensor, kernel: Tensor) -> Tensor:
    """One 2D convolution, which has Winograd's algorithm, gives a frame's terms in three others."""
    frames, filters = ops.reshape(x, (-1, *x.shape[2:])), kernel.shape[-1]
    side_by_side = ops.reshape(ops.transpose(kernel, (1, 2, 3, 0, 4)), (3, 3, -1, 3 * filters))
    terms = prepare_convolution(side_by_side, frames, training=True, once=True)(frames)
    summed = _summed_in_time(
        ops.reshape(terms, (-1, x.shape[1], math.prod(x.shape[2:4]), 3 * filters))
    )
    return ops.reshape(summed, (-1, *x.shape[1:4], filters))


@backend.fused
def _summed_in_time(terms: Tensor) -> Tensor:
    for_next, own, for_last = ops.split(terms, 3, axis=-1)
    nothing = ops.zeros_like(own[:, :1])
    earlier = ops.concatenate([nothing, for_next[:, :-1]], axis=1)
    return earlier + own + ops.concatenate([for_last[:, 1:], nothing], axis=1)


def feature_distance(ours: list[Tensor], theirs: list[Tensor]) -> Tensor:
    """Sums each layer's mean cosine distance over channels, into `(B,)`."""
    return sum(_distance(a, b) for a, b in zip(ours, theirs, strict=True))


def _distance(*pair: Tensor) -> Tensor:
    a, b = (unit(ops.cast(features, "float32"), 1e-10) for features in pair)
    return ops.mean(ops.sum(ops.square(a - b), axis=-1), axis=(1, 2, 3)) / 2
