"""What steers SAVP's generator: the latent's encoder, and the vector that each step is given."""

from typing import Any

import keras
from keras import ops

from vp_keras import backend
from vp_keras.backend import Noise
from vp_keras.layers import Layer
from vp_keras.typing import Shape, Tensor
from vpk_savp.blocks import Block, NormKind
from vpk_savp.convolutions import Conditioned, dense

LEAK, LOG_VARIANCE_LIMIT = 0.2, 10.0


class Encoder(Layer):
    """q(z_t | x_t, x_{t+1}), and the action between them if there is one."""

    def __init__(
        self,
        latent_size: int,
        filters: tuple[int, ...],
        norm: NormKind,
        action_size: int,
        init_scale: float,
        log_variance_shift: float,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        own: Any = {"init_scale": init_scale, "dtype": self.dtype_policy}
        self.blocks = [Block(Conditioned(filters[0], 4, "stride", action_size, **own), None, LEAK)]
        self.blocks += [Block(Conditioned(n, 4, "stride", **own), norm, LEAK) for n in filters[1:]]
        self.moments = dense(2 * latent_size, filters[-1], **own)
        self.log_variance_shift = log_variance_shift

    def build(self, frame_shape: Shape) -> None:
        channels = 2 * frame_shape[-1]
        for block in self.blocks:
            block.build((None, None, None, channels))
            channels = block.filters

    def encode(
        self, before: Tensor, after: Tensor, actions: Tensor | None, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        """Maps frames `(B, T, H, W, C)` to the mean and the log variance, each `(B, T, Z)`."""
        x = ops.cast(ops.concatenate([before, after], axis=-1), self.compute_dtype)
        clips, length, *frame_shape = ops.shape(x)
        x = ops.reshape(x, (clips * length, *frame_shape))
        if actions is not None:
            actions = ops.cast(ops.reshape(actions, (-1, actions.shape[-1])), self.compute_dtype)
        for block in self.blocks:
            x = block.prepare(x, training)(x, actions)
        moments = ops.cast(self.moments(ops.mean(x, axis=(1, 2))), "float32")
        moments = ops.reshape(moments, (clips, length, self.moments.units))
        mean, log_variance = ops.split(moments, 2, axis=-1)
        log_variance = log_variance + self.log_variance_shift
        return mean, ops.clip(log_variance, -LOG_VARIANCE_LIMIT, LOG_VARIANCE_LIMIT)


def normal_draws(noise: Noise, steps: Tensor, size: int) -> Tensor:
    """Returns `(B, steps, size)`, of which fewer steps would give the start."""
    draws = backend.scan(
        lambda t, _: ((), noise.fold(t).normal(size)), (), steps, like=noise.normal(size)
    )
    return ops.swapaxes(draws, 0, 1)


class LatentMemory(Layer):
    """An LSTM over the latents: `(B, steps, Z)` to the same."""

    def __init__(self, latent_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cell = keras.layers.LSTMCell(latent_size, dtype=self.dtype_policy)
        self.cell.build((None, latent_size))

    def call(self, latents: Tensor) -> Tensor:
        def step(t: Tensor, state: list[Tensor]) -> tuple[list[Tensor], Tensor]:
            output, state = self.cell(latents[:, t], state)
            return list(state), output

        zeros = ops.zeros_like(latents[:, 0])
        return ops.swapaxes(backend.scan(step, [zeros, zeros], ops.shape(latents)[1], zeros), 0, 1)


class StateModel(Layer):
    """Predicts the robot's next state from its state and action, linearly."""

    def __init__(self, action_size: int, state_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.dense = dense(state_size, action_size + state_size, "float32")

    def roll_out(
        self, states: Tensor, actions: Tensor | None, use_truth: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Returns the state that each step reads and its estimate of the next, `(B, steps, S)`."""
        last = ops.shape(states)[1] - 1

        def step(t: Tensor, estimate: Tensor) -> tuple[Tensor, Tensor]:
            state = ops.where(use_truth[:, t, None], states[:, ops.minimum(t, last)], estimate)
            known = [state] if actions is None else [actions[:, t], state]
            estimate = self.dense(ops.concatenate(known, axis=-1))
            return estimate, ops.stack([state, estimate], axis=-1)

        first, steps = states[:, 0], ops.shape(use_truth)[1]
        both = ops.swapaxes(backend.scan(step, first, steps, ops.stack([first] * 2, -1)), 0, 1)
        return both[..., 0], both[..., 1]
