"""The discriminator, which only training uses."""

from collections.abc import Sequence
from typing import Any, Literal

import keras
from keras import ops

from vp_keras.errors import UserError
from vp_keras.layers import Layer, centred_and_scale
from vp_keras.typing import Shape, Tensor
from vpk_wavelet.blocks import leaky_relu, on_channels

Statistics = Literal["batch", "clip"]


class Standardize(Layer):
    """Batch normalisation, or instance normalisation by `clip`. It keeps no moving statistics."""

    def __init__(self, over: Statistics, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axes = (0, 1, 2) if over == "batch" else (1, 2)

    def build(self, input_shape: Shape) -> None:
        self.gamma = self.add_weight(shape=input_shape[-1:], initializer="ones", name="gamma")
        self.beta = self.add_weight(shape=input_shape[-1:], initializer="zeros", name="beta")

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def call(self, x: Tensor) -> Tensor:
        centred, scale = centred_and_scale(ops.cast(x, "float32"), self.axes, 1e-5)
        return ops.cast(centred * scale, self.compute_dtype) * self.gamma + self.beta


class Discriminator(Layer):
    """Scores whole clips, with their frames stacked on channels.

    Shapes:
        `(B, T, H, W, C)` on [-1, 1] to logits `(B, 1)`. The weights fix T, H and W.
    """

    def __init__(self, filters: Sequence[int], norm: Statistics, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.over = norm

        def own() -> dict[str, Any]:
            normal = keras.initializers.RandomNormal(0, 0.02)
            return {"kernel_initializer": normal, "dtype": self.dtype_policy}

        self.convs = [
            keras.layers.Conv2D(n, 4, 2, "same", "channels_last", **own()) for n in filters
        ]
        self.norms = [Standardize(norm, dtype=self.dtype_policy) for _ in filters[1:]]
        self.head = keras.layers.Dense(1, **own())

    def build(self, clips_shape: Shape) -> None:
        length, height, width, channels = self.clip_shape = tuple(clips_shape[1:])
        shape = (None, height, width, length * channels)
        for conv, norm in zip(self.convs, [None, *self.norms], strict=True):
            conv.build(shape)
            shape = conv.compute_output_shape(shape)
            if norm is not None:
                norm.build(shape)
        if self.norms and self.over == "clip" and shape[1:3] == (1, 1):
            raise UserError(
                f"Frames of {height}×{width} shrink to one pixel in the discriminator, which "
                "discriminator_norm: clip would erase. List fewer model.discriminator_filters."
            )
        self.head.build((None, shape[1] * shape[2] * shape[3]))

    def check(self, clips_shape: Shape) -> None:
        if tuple(clips_shape[1:]) != self.clip_shape:
            raise UserError(
                f"The discriminator's weights fit clips of {self.clip_shape}, but training gave it "
                f"{tuple(clips_shape[1:])}. Keep train.augment from changing their size, or set "
                "model.adversarial_weight=0."
            )

    def call(self, clips: Tensor) -> Tensor:
        x = leaky_relu(self.convs[0](on_channels(clips, clips.shape[1])))
        for conv, norm in zip(self.convs[1:], self.norms, strict=True):
            x = leaky_relu(norm(conv(x)))
        return self.head(ops.reshape(x, (-1, self.head.kernel.shape[0])))
