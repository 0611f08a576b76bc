"""Layer normalisation over a whole frame."""

from typing import Any, Literal

from keras import ops

from vp_keras.layers.base import Layer, serializable
from vp_keras.typing import Shape, Tensor

Norm = Literal["none", "channel", "full"]


@serializable
class FrameNorm(Layer):
    """Normalises each sample over H, W and C together, with epsilon 1e-5.

    Args:
        per_pixel: Scale and shift per pixel and channel, as OpenSTL's `layer_norm` does. That
            fixes the frame size. Otherwise per channel, as in the MIM authors' code.

    Shapes:
        `(B, H, W, C)`, unchanged.
    """

    def __init__(self, per_pixel: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.per_pixel = per_pixel

    def build(self, input_shape: Shape) -> None:
        shape = input_shape[1:] if self.per_pixel else input_shape[-1:]
        self.gamma = self.add_weight(shape=shape, initializer="ones", name="gamma")
        self.beta = self.add_weight(shape=shape, initializer="zeros", name="beta")

    def call(self, x: Tensor) -> Tensor:
        x = ops.cast(x, self.variable_dtype)
        centred = x - ops.mean(x, axis=(1, 2, 3), keepdims=True)
        variance = ops.mean(ops.square(centred), axis=(1, 2, 3), keepdims=True)
        x = ops.cast(centred * ops.rsqrt(variance + 1e-5), self.compute_dtype)
        return x * self.gamma + self.beta
