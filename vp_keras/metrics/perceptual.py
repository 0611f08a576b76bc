"""Comparing frames by the features of a pretrained network."""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from keras import ops

from vp_keras import backend
from vp_keras.description import Description
from vp_keras.errors import UserError
from vp_keras.layers.pretrained import pretrained_arrays
from vp_keras.metrics.metric import FRAME, Case, Metric
from vp_keras.typing import Tensor

# ImageNet's mean and standard deviation, for frames on [-1, 1].
SHIFT = np.array([-0.030, -0.088, -0.188], "float32")
SCALE = np.array([0.458, 0.448, 0.450], "float32")
BATCH_PIXELS = 2**16


class Conv(NamedTuple):
    """Layer `features.{number}` of a torchvision network, with the ReLU after it."""

    number: int
    filters: int
    side: int = 3
    stride: int = 1
    padding: int = 1


class Network(NamedTuple):
    """The convolutional part of a torchvision network.

    Args:
        stages: Whether each starts by pooling, and its convolutions. Their outputs are compared.
    """

    hub_model: str | None
    least_side: int
    pool: int
    stages: tuple[tuple[bool, list[Conv]], ...]


VGG16 = Network(
    "timm/vgg16.tv_in1k",
    least_side=16,
    pool=2,
    stages=(
        (False, [Conv(0, 64), Conv(2, 64)]),
        (True, [Conv(5, 128), Conv(7, 128)]),
        (True, [Conv(10, 256), Conv(12, 256), Conv(14, 256)]),
        (True, [Conv(17, 512), Conv(19, 512), Conv(21, 512)]),
        (True, [Conv(24, 512), Conv(26, 512), Conv(28, 512)]),
    ),
)
ALEXNET = Network(
    None,
    least_side=31,
    pool=3,
    stages=(
        (False, [Conv(0, 64, side=11, stride=4, padding=2)]),
        (True, [Conv(3, 192, side=5, padding=2)]),
        (True, [Conv(6, 384)]),
        (False, [Conv(8, 256)]),
        (False, [Conv(10, 256)]),
    ),
)


class Perceptual(Metric):
    """A comparison of a network's features of two frames.

    Args:
        weights: A folder that holds the network's `model.safetensors`, with torchvision's keys.
    """

    is_costly = True
    NETWORK: Network

    def __init__(self, weights: Path | None = None) -> None:
        self.weights = weights

    def compare(self, stage: int, a: Tensor, b: Tensor) -> Tensor:
        """Maps a stage's unit vectors of two sets of frames, `(F, h, w, K)`, to a term `(F,)`."""
        raise NotImplementedError

    def check(self, frame_shape: tuple[int, ...]) -> None:
        height, width, channels = frame_shape
        if channels not in (1, 3) or min(height, width) < self.NETWORK.least_side:
            raise UserError(
                f"{self.name} needs 1 or 3 channels and {self.NETWORK.least_side} pixels a side, "
                f"but the frames are {height}×{width}×{channels}. Take it out of eval.metrics."
            )

    def for_data(self, data: Description) -> Metric:
        self.check(data.frame_shape)
        _ = self._features  # Missing weights should stop a run before it trains.
        return self

    def recorded_options(self) -> dict[str, Any]:
        return super().recorded_options() | {"weights": str(self.weights or self.NETWORK.hub_model)}

    def __call__(self, y_true: np.ndarray, y_pred: np.ndarray, data_range: float) -> np.ndarray:
        """Takes the frames to span 0 to `data_range`. A frame with masked pixels gives NaN."""
        truth, forecast = (x.reshape(-1, *x.shape[2:]) for x in (y_true, y_pred))
        return self._scores(truth, forecast[None], 0, data_range).reshape(y_true.shape[:2])

    def frame_scores(self, case: Case) -> np.ndarray:
        return self._scores(case.truth, case.samples, *case.range)

    def sample_sums(self, case: Case) -> list[np.ndarray]:
        return [self.summed(row[None], case) for row in self.frame_scores(case)]

    def _scores(
        self, truth: np.ndarray, samples: np.ndarray, low: float, high: float
    ) -> np.ndarray:
        """Maps `(F, H, W, C)` and `(N, F, H, W, C)` to `(N, F)`, with one pass over the truth."""
        self.check(truth.shape[1:])

        def features(frames: np.ndarray) -> list[Tensor]:
            shares = ((frames - low) / (high - low)).astype("float32")
            return self._features(np.nan_to_num(2 * shares - 1))

        scores = np.empty(samples.shape[:2])
        size = max(1, BATCH_PIXELS // math.prod(truth.shape[1:3]))
        for part in (slice(start, start + size) for start in range(0, len(truth), size)):
            wanted = features(truth[part])
            for row, sample in zip(scores, samples, strict=True):
                stages = enumerate(zip(wanted, features(sample[part]), strict=True))
                row[part] = sum(self.compare(stage, *pair) for stage, pair in stages)
        return np.where(np.isnan(truth).any(FRAME), np.nan, scores)

    @functools.cached_property
    def _features(self) -> Callable[[np.ndarray], list[Tensor]]:
        shapes: dict[str, tuple[int, ...]] = {}
        channels = 3
        for conv in (conv for _, convs in self.NETWORK.stages for conv in convs):
            shapes[f"features.{conv.number}.weight"] = conv.filters, channels, conv.side, conv.side
            shapes[f"features.{conv.number}.bias"] = (conv.filters,)
            channels = conv.filters
        option = f"{self.name}'s `weights`"
        arrays = pretrained_arrays(shapes, self.NETWORK.hub_model, self.weights, option)
        tensors = {
            name: ops.convert_to_tensor(array.transpose(2, 3, 1, 0) if array.ndim == 4 else array)
            for name, array in arrays.items()
        }
        function = backend.compile_function(self._unit_features, xla=False)
        return lambda frames: function(frames, tensors)

    def _unit_features(self, frames: Tensor, weights: dict[str, Tensor]) -> list[Tensor]:
        """Maps `(F, H, W, C)` on [-1, 1] to each stage's output, of length 1 at each position."""
        x, found = (frames - SHIFT) / SCALE, []  # Grey broadcasts to RGB.
        for pools, convs in self.NETWORK.stages:
            if pools:
                x = ops.max_pool(x, self.NETWORK.pool, 2, data_format="channels_last")
            for conv in convs:
                x = ops.pad(x, [(0, 0), (conv.padding,) * 2, (conv.padding,) * 2, (0, 0)])
                kernel = weights[f"features.{conv.number}.weight"]
                x = ops.conv(x, kernel, conv.stride, data_format="channels_last")
                x = ops.relu(x + weights[f"features.{conv.number}.bias"])
            found.append(x / (ops.sqrt(ops.sum(ops.square(x), -1, keepdims=True)) + 1e-10))
        return found
