"""Layer normalisation over a whole frame."""

from typing import Any, Literal

from keras import ops

from vp_keras.layers.base import Layer, serializable
from vp_keras.typing import Shape, Tensor

Norm = Literal["none", "channel", "full"]


def centred_and_scale(x: Tensor, axes: tuple[int, ...], epsilon: float) -> tuple[Tensor, Tensor]:
    """Returns `x` less its mean over `axes`, and the factor that gives that a variance of 1."""
    centred = x - ops.mean(x, axes, keepdims=True)
    return centred, ops.rsqrt(ops.mean(ops.square(centred), axes, keepdims=True) + epsilon)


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
        centred, scale = centred_and_scale(ops.cast(x, self.variable_dtype), (1, 2, 3), 1e-5)
        return ops.cast(centred * scale, self.compute_dtype) * self.gamma + self.beta
