"""The stages that turn the context's features into the future's. Names follow OpenSTL's."""

from typing import Any, ClassVar

import keras
from keras import ops

from vp_keras import backend
from vp_keras.backend import Noise
from vp_keras.layers import Layer
from vp_keras.typing import Shape, Tensor
from vpk_simvp.convolutions import Conv, Depthwise, Start, initializers
from vpk_simvp.norms import BatchNorm


@backend.fused
def _gelu(x: Tensor, *bias: Tensor) -> Tensor:
    x = sum(bias, x)
    return 0.5 * x * (1 + ops.erf(x * 0.5**0.5))


@backend.fused
def _gated(x: Tensor) -> Tensor:
    value, gate = ops.split(x, 2, axis=-1)
    return value * ops.sigmoid(gate)


@backend.fused
def _attended(u: Tensor, static: Tensor, squeeze: Tensor, excite: Tensor) -> Tensor:
    squeezed = ops.relu(ops.matmul(ops.mean(u, axis=(1, 2)), squeeze))
    return ops.sigmoid(ops.matmul(squeezed, excite))[:, None, None] * static * u


@backend.fused
def _add_scaled(x: Tensor, scale: Tensor, first: Tensor, *others: Tensor) -> Tensor:
    return x + scale * sum(others, first)


class Gate(Layer):
    """Attention over `(B, h, w, D)` from three convolutions that together see 23×23 pixels."""

    start: ClassVar[Start]
    widening: ClassVar[int]

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)

    def build(self, input_shape: Shape) -> None:
        own = {"start": self.start, "dtype": self.dtype_policy}
        self.conv0 = Depthwise(5, name="conv0", **own)
        self.conv_spatial = Depthwise(7, dilation=3, name="conv_spatial", **own)
        self.conv1 = Conv(self.widening * input_shape[-1], name="conv1", **own)
        for layer in (self.conv0, self.conv_spatial, self.conv1):
            layer.build(input_shape)

    def static(self, u: Tensor, training: bool) -> Tensor:
        return self.conv1(self.conv_spatial(self.conv0(u, training=training), training=training))


class SpatiotemporalGate(Gate):
    """gSTA: half of the channels gate the other half."""

    start, widening = "fan_out", 2

    def call(self, u: Tensor, training: bool = False) -> Tensor:
        return _gated(self.static(u, training))


class TemporalGate(Gate):
    """TAU: the input, times static attention, times a squeeze and excitation of its channels."""

    start, widening = "fan_in", 1

    def build(self, input_shape: Shape) -> None:
        super().build(input_shape)
        wide = input_shape[-1]
        narrow = max(1, wide // max(wide // 16, 4))
        self.squeeze, self.excite = (
            self.add_weight(shape=shape, initializer=initializers("fan_in", *shape)[0], name=name)
            for name, shape in (("squeeze", (wide, narrow)), ("excite", (narrow, wide)))
        )

    def call(self, u: Tensor, training: bool = False) -> Tensor:
        return _attended(u, self.static(u, training), self.squeeze, self.excite)


class Stage(Layer):
    """A block at the input's width, then a 1×1 convolution if `filters` differs from that."""

    def __init__(
        self,
        filters: int,
        gate: type[Gate],
        mlp_ratio: float,
        dropout: float,
        drop_path: float,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.filters, self.mlp_ratio = filters, mlp_ratio
        self.dropout, self.drop_path = dropout, drop_path
        self.gate = gate(dtype=self.dtype_policy, name="gate")

    def build(self, input_shape: Shape) -> None:
        width, start = input_shape[-1], self.gate.start
        wide = max(1, int(width * self.mlp_ratio))

        def built(kind: type[Layer], name: str, inputs: int, *options: Any) -> Any:
            layer = kind(*options, dtype=self.dtype_policy, name=name)
            layer.build((*input_shape[:-1], inputs))
            return layer

        self.norm1, self.norm2 = (built(BatchNorm, name, width) for name in ("norm1", "norm2"))
        self.proj_1 = built(Conv, "proj_1", width, width, start)
        self.gate.build(input_shape)
        self.proj_2 = built(Conv, "proj_2", width, width, start)
        self.fc1 = built(Conv, "fc1", width, wide, "fan_out")
        self.dwconv = built(Depthwise, "dwconv", wide, 3, "fan_out")
        self.fc2 = built(Conv, "fc2", wide, width, "fan_out")
        self.layer_scale_1, self.layer_scale_2 = (
            self.add_weight(
                shape=(width,), initializer=keras.initializers.Constant(0.01), name=name
            )
            for name in ("layer_scale_1", "layer_scale_2")
        )
        self.reduction = None
        if width != self.filters:
            self.reduction = built(Conv, "reduction", width, self.filters, "fan_in")

    def call(self, x: Tensor, seeds: Tensor | None = None) -> Tensor:
        """`seeds` `(B,)` are given in training only."""
        training = seeds is not None

        def dropped(y: Tensor, name: str, rate: float, whole: bool = False) -> Tensor:
            if not (training and rate):
                return y
            shape = (1, 1, 1) if whole else y.shape[1:]
            kept = Noise(seeds).fold(name).uniform(*shape) >= rate
            return y * (ops.cast(kept, self.compute_dtype) / (1 - rate))

        def scale(weight: Tensor, name: str) -> Tensor:
            return dropped(weight, name, self.drop_path, whole=True)

        a = self.norm1(x, training=training)
        u = self.gate(_gelu(self.proj_1(a)), training=training)
        x = _add_scaled(x, scale(self.layer_scale_1, "attention"), self.proj_2(u), a)
        y = self.fc1(self.norm2(x, training=training))
        y = dropped(
            _gelu(self.dwconv.unbiased(y, training), self.dwconv.bias), "hidden", self.dropout
        )
        y = dropped(self.fc2(y), "output", self.dropout)
        x = _add_scaled(x, scale(self.layer_scale_2, "mlp"), y)
        return x if self.reduction is None else self.reduction(x)
