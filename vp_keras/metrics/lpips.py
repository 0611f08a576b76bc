"""Learned perceptual distance: LPIPS 0.1 (Zhang et al., 2018, arXiv 1801.03924)."""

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

HEADS = Path(__file__).with_name("lpips_heads.npz")
SHIFT = np.array([-0.030, -0.088, -0.188], "float32")
SCALE = np.array([0.458, 0.448, 0.450], "float32")
BATCH_PIXELS = 2**17


class Conv(NamedTuple):
    """Layer `features.{number}` of a torchvision network, with the ReLU after it."""

    number: int
    filters: int
    side: int = 3
    stride: int = 1
    padding: int = 1


class LPIPS(Metric):
    """The distance between a network's features of two frames.

    Args:
        weights: A folder that holds the network's `model.safetensors`, with torchvision's keys.
    """

    is_costly = True
    HUB_MODEL: str | None = None
    LEAST_SIDE: int
    POOL: int
    STAGES: tuple[tuple[bool, list[Conv]], ...]
    """Whether each stage starts by pooling, and its convolutions. Each stage has a head."""

    def __init__(self, weights: Path | None = None) -> None:
        self.weights = weights

    def check(self, frame_shape: tuple[int, ...]) -> None:
        height, width, channels = frame_shape
        if channels not in (1, 3) or min(height, width) < self.LEAST_SIDE:
            raise UserError(
                f"{self.name} needs 1 or 3 channels and {self.LEAST_SIDE} pixels a side, but the "
                f"frames are {height}×{width}×{channels}. Take it out of eval.metrics."
            )

    def for_data(self, data: Description) -> Metric:
        self.check(data.frame_shape)
        _ = self._network  # Missing weights should stop a run before it trains.
        return self

    def recorded_options(self) -> dict[str, Any]:
        return super().recorded_options() | {"weights": str(self.weights or self.HUB_MODEL)}

    def __call__(self, y_true: np.ndarray, y_pred: np.ndarray, data_range: float) -> np.ndarray:
        """Takes the frames to span 0 to `data_range`. A frame with masked pixels gives NaN."""
        self.check(y_true.shape[2:])
        pairs = np.nan_to_num(np.stack([y_true, y_pred], dtype="float32") * 2 / data_range - 1)
        pairs = pairs.reshape(2, -1, *y_true.shape[2:])
        size = max(1, BATCH_PIXELS // (2 * math.prod(y_true.shape[2:4])))
        parts = [self._network(pairs[:, i : i + size]) for i in range(0, pairs.shape[1], size)]
        scores = np.concatenate(parts, dtype="float64").reshape(y_true.shape[:2])
        return np.where(np.isnan(y_true).any(FRAME), np.nan, scores)

    def frame_scores(self, case: Case) -> np.ndarray:
        low, high = case.range
        truth = case.truth[None] - low
        return np.concatenate([self(truth, one[None] - low, high - low) for one in case.samples])

    @functools.cached_property
    def _network(self) -> Callable[[np.ndarray], Tensor]:
        shapes: dict[str, tuple[int, ...]] = {}
        channels = 3
        for conv in (conv for _, convs in self.STAGES for conv in convs):
            shapes[f"features.{conv.number}.weight"] = conv.filters, channels, conv.side, conv.side
            shapes[f"features.{conv.number}.bias"] = (conv.filters,)
            channels = conv.filters
        arrays = pretrained_arrays(shapes, self.HUB_MODEL, self.weights, f"{self.name}'s `weights`")
        with np.load(HEADS) as file:
            arrays |= {f"head.{i}": file[f"{self.name}.{i}"] for i in range(len(self.STAGES))}
        tensors = {
            name: ops.convert_to_tensor(array.transpose(2, 3, 1, 0) if array.ndim == 4 else array)
            for name, array in arrays.items()
        }
        function = backend.compile_function(self._distance, xla=False)
        return lambda pairs: function(pairs, tensors)

    def _distance(self, pairs: Tensor, weights: dict[str, Tensor]) -> Tensor:
        """Maps `(2, N, H, W, C)` on [-1, 1] to `(N,)`."""
        x = (ops.reshape(pairs, (-1, *pairs.shape[2:])) - SHIFT) / SCALE  # Grey broadcasts to RGB.
        total = 0.0
        for stage, (pools, convs) in enumerate(self.STAGES):
            if pools:
                x = ops.max_pool(x, self.POOL, 2, data_format="channels_last")
            for conv in convs:
                x = ops.pad(x, [(0, 0), (conv.padding,) * 2, (conv.padding,) * 2, (0, 0)])
                kernel = weights[f"features.{conv.number}.weight"]
                x = ops.conv(x, kernel, conv.stride, data_format="channels_last")
                x = ops.relu(x + weights[f"features.{conv.number}.bias"])
            length = ops.sqrt(ops.sum(ops.square(x), -1, keepdims=True))
            a, b = ops.split(x / (length + 1e-10), 2)
            total += ops.sum(ops.mean(ops.square(a - b), (1, 2)) * weights[f"head.{stage}"], -1)
        return total


class LPIPSVGG(LPIPS):
    """LPIPS with VGG16; lower is better. It needs the extra `pretrained`.

    Without `weights`, it downloads the hub model `timm/vgg16.tv_in1k` (553 MB) once.
    """

    name = "lpips_vgg"
    HUB_MODEL = "timm/vgg16.tv_in1k"
    LEAST_SIDE = 16
    POOL = 2
    STAGES = (
        (False, [Conv(0, 64), Conv(2, 64)]),
        (True, [Conv(5, 128), Conv(7, 128)]),
        (True, [Conv(10, 256), Conv(12, 256), Conv(14, 256)]),
        (True, [Conv(17, 512), Conv(19, 512), Conv(21, 512)]),
        (True, [Conv(24, 512), Conv(26, 512), Conv(28, 512)]),
    )


class LPIPSAlex(LPIPS):
    """LPIPS with AlexNet, as OpenSTL and PredRNN report; lower is better.

    It needs the extra `pretrained`, and `weights`: there is no download.
    """

    name = "lpips_alex"
    LEAST_SIDE = 31
    POOL = 3
    STAGES = (
        (False, [Conv(0, 64, side=11, stride=4, padding=2)]),
        (True, [Conv(3, 192, side=5, padding=2)]),
        (True, [Conv(6, 384)]),
        (False, [Conv(8, 256)]),
        (False, [Conv(10, 256)]),
    )
