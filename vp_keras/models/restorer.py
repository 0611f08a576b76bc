"""The contract of a model that restores frames."""

from keras import ops

from vp_keras.backend import Noise, scan
from vp_keras.models.contracts import Model
from vp_keras.typing import Batch, Tensor


class Restorer(Model):
    """A model whose `prediction` is each of `inputs["frames"]`, restored from its neighbours.

    It has two stages, so that a video can stream through with each frame encoded once.

    Attributes:
        reach: How many frames it reads on each side of the one that it restores.
        margin: How many pixels on each side its convolutions carry into an output.
    """

    task = "restoration"
    needs: tuple[str, ...] = ("frames", "clean")
    reach = 0
    margin = 0

    def encode(self, frames: Tensor) -> Tensor:
        """Maps `(N, H, W, C)` to features `(N, H, W, F)`."""
        raise NotImplementedError

    def restore(self, frame: Tensor, features: Tensor) -> Tensor:
        """Restores `(B, H, W, C)` from the features `(B, 2·reach + 1, H, W, F)` around it."""
        raise NotImplementedError

    def encode_clips(self, frames: Tensor) -> Tensor:
        """Maps `(B, T, H, W, C)` to `(B, T, H, W, F)`."""
        clips, length, *frame_shape = ops.shape(frames)
        features = self.encode(ops.reshape(frames, (-1, *frame_shape)))
        return ops.reshape(features, (clips, length, *ops.shape(features)[1:]))

    def infer(self, inputs: Batch, horizon: Tensor, noise: Noise) -> Batch:
        return {"prediction": self.call(inputs["frames"])}

    def call(self, frames: Tensor) -> Tensor:
        """Restores every frame of `(B, T, H, W, C)`. Past either end, the end frame repeats."""
        features, length = self.encode_clips(frames), ops.shape(frames)[1]

        def step(t: Tensor, state: tuple[()]) -> tuple[tuple[()], Tensor]:
            around = ops.clip(t + ops.arange(-self.reach, self.reach + 1), 0, length - 1)
            restored = self.restore(frames[:, t], ops.take(features, around, axis=1))
            return state, ops.cast(restored, frames.dtype)

        return ops.swapaxes(scan(step, (), length, like=frames[:, 0]), 0, 1)

    def compute_output_shape(self, frames_shape: tuple[int, ...]) -> tuple[int, ...]:
        return frames_shape
