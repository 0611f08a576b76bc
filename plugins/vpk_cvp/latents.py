"""Where each step's z comes from: one latent for the whole future, or one for each step."""

from collections.abc import Callable
from typing import Any, Literal

import keras
from keras import ops

from vp_keras.backend import Noise
from vp_keras.layers import Layer, ResNet, gaussian_kl, gaussian_sample
from vp_keras.typing import Shape, Tensor
from vpk_cvp.blocks import images, merged, unmerged

Kind = Literal["trajectory", "no_z", "fixed_prior", "learned_prior"]
Memory = tuple[Tensor, ...]
HIDDEN = 64


class Summary(Layer):
    """What a latent reads of a time step: a ResNet's pooled features, or else the mean centre.

    Args:
        unit: The distance that counts as 1 in a mean centre.

    Shapes:
        frames `(B, S, H, W, C)`, centres `(B, S, N, 2)` and present `(B, N)` to `(B, S, width)`.
    """

    def __init__(self, reads_frames: bool, unit: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.resnet = ResNet(18, dtype=self.dtype_policy) if reads_frames else None
        self.width = self.resnet.widths[-1] if self.resnet else 2
        self.unit = unit

    def build(self, frames_shape: Shape) -> None:
        if self.resnet:
            self.resnet.build(images(3))

    def read(self, frames: Tensor, centres: Tensor, present: Tensor, training: bool) -> Tensor:
        if self.resnet:
            features = self.resnet(ResNet.normalise(merged(frames)), training=training)[-1]
            return unmerged(ops.mean(ops.cast(features, "float32"), (1, 2)), ops.shape(frames)[:2])
        shares = present / ops.maximum(ops.sum(present, -1, keepdims=True), 1)
        return ops.sum((centres - 0.5) * shares[:, None, :, None], axis=2) / self.unit

    def pair(self, before: Tensor, after: Tensor) -> Tensor:
        return ops.concatenate([before, after if self.resnet else after - before], axis=-1)


class Latent(Layer):
    """Gives a rollout its z, a step at a time. It computes in float32.

    `posterior` gives what training's rollout starts from, and `prior` what a forecast's does. Each
    gives a memory, and a function `(t, memory, look) -> (z, memory)`. `look()` is the summary of
    the rollout's last state.

    Attributes:
        reads_every_step: Whether `posterior` takes all steps' summaries, or the first and last.
    """

    reads_every_step = True

    def __init__(self, size: int, summary: Summary, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.size, self.summary = size, summary

    def posterior(self, summaries: Tensor, noise: Noise | None) -> tuple[Memory, Callable, Tensor]:
        """Also returns the mean KL, `(B,)`. Without `noise` it takes the means."""
        raise NotImplementedError

    def prior(self, noise: Noise) -> tuple[Memory, Callable]:
        raise NotImplementedError

    def _dense(self, inputs: int, outputs: int, activation: str | None = None) -> Any:
        layer = keras.layers.Dense(outputs, activation, dtype="float32")
        layer.build((None, inputs))
        return layer

    def _lstm(self, inputs: int) -> Any:
        cell = keras.layers.LSTMCell(self.size, dtype="float32")
        cell.build((None, inputs))
        return cell

    def _drawn(self, gaussian: Tensor, noise: Noise | None) -> Tensor:
        mean, log_variance = ops.split(gaussian, 2, axis=-1)
        if noise is None:
            return mean
        return gaussian_sample(mean, log_variance, noise.normal(*mean.shape[1:]))


class Paired(Latent):
    """Its posterior is an MLP on two steps' summaries, and its prior the standard normal."""

    def build(self, frames_shape: Shape) -> None:
        self.summary.build(frames_shape)
        self.hidden = self._dense(2 * self.summary.width, HIDDEN, "relu")
        self.head = self._dense(HIDDEN, 2 * self.size)

    def _between(self, summaries: Tensor, noise: Noise | None) -> tuple[Tensor, Tensor]:
        """Returns a draw for each two steps in a row, and the mean KL."""
        gaussian = self.head(self.hidden(self.summary.pair(summaries[:, :-1], summaries[:, 1:])))
        kl = gaussian_kl(*ops.split(gaussian, 2, axis=-1))
        return self._drawn(gaussian, noise), ops.mean(kl, (1, 2))


class NoZ(Paired):
    """One latent u, which is every step's z."""

    reads_every_step = False

    def posterior(self, summaries: Tensor, noise: Noise | None) -> tuple[Memory, Callable, Tensor]:
        u, kl = self._between(summaries, noise)
        return *self.from_u(u[:, 0]), kl

    def prior(self, noise: Noise) -> tuple[Memory, Callable]:
        return self.from_u(noise.normal(self.size))

    def from_u(self, u: Tensor) -> tuple[Memory, Callable]:
        return (), lambda t, memory, look: (u, memory)


class Trajectory(NoZ):
    """One latent u, which is the first cell state of an LSTM that is fed zeros."""

    def build(self, frames_shape: Shape) -> None:
        super().build(frames_shape)
        self.cell = self._lstm(1)

    def from_u(self, u: Tensor) -> tuple[Memory, Callable]:
        def step(t: Tensor, memory: Memory, look: Callable) -> tuple[Tensor, Memory]:
            z, memory = self.cell(ops.zeros_like(u[:, :1]), memory)
            return z, tuple(memory)

        return (ops.zeros_like(u), u), step


class FixedPrior(Paired):
    """An independent latent for each step."""

    def posterior(self, summaries: Tensor, noise: Noise | None) -> tuple[Memory, Callable, Tensor]:
        z, kl = self._between(summaries, noise)
        return (), _in_turn(z), kl

    def prior(self, noise: Noise) -> tuple[Memory, Callable]:
        return (), lambda t, memory, look: (noise.fold(t).normal(self.size), memory)


class LearnedPrior(Latent):
    """As in SVG-LP: the posterior's LSTM reads each step, and the prior's the one before."""

    def build(self, frames_shape: Shape) -> None:
        self.summary.build(frames_shape)
        size, width = self.size, self.summary.width
        self.networks = {
            name: [self._dense(width, size), self._lstm(size), self._dense(size, 2 * size)]
            for name in ("posterior", "prior")
        }

    def posterior(self, summaries: Tensor, noise: Noise | None) -> tuple[Memory, Callable, Tensor]:
        def gaussians(name: str, steps: Tensor) -> Tensor:
            found, memory = [], (ops.zeros((ops.shape(steps)[0], self.size), "float32"),) * 2
            for summary in ops.unstack(steps, axis=1):
                gaussian, memory = self._step(name, summary, memory)
                found.append(gaussian)
            return ops.stack(found, axis=1)

        q, p = gaussians("posterior", summaries[:, 1:]), gaussians("prior", summaries[:, :-1])
        kl = gaussian_kl(*ops.split(q, 2, axis=-1), *ops.split(p, 2, axis=-1))
        return (), _in_turn(self._drawn(q, noise)), ops.mean(kl, (1, 2))

    def prior(self, noise: Noise) -> tuple[Memory, Callable]:
        def step(t: Tensor, memory: Memory, look: Callable) -> tuple[Tensor, Memory]:
            gaussian, memory = self._step("prior", look(), memory)
            return self._drawn(gaussian, noise.fold(t)), memory

        return (ops.zeros((ops.shape(noise.keys)[0], self.size), "float32"),) * 2, step

    def _step(self, name: str, summary: Tensor, memory: Memory) -> tuple[Tensor, Memory]:
        embed, cell, head = self.networks[name]
        hidden, memory = cell(embed(summary), memory)
        return head(hidden), tuple(memory)


def _in_turn(z: Tensor) -> Callable:
    return lambda t, memory, look: (ops.take(z, t, axis=1), memory)


LATENTS: dict[Kind, type[Latent]] = {
    "trajectory": Trajectory,
    "no_z": NoZ,
    "fixed_prior": FixedPrior,
    "learned_prior": LearnedPrior,
}
