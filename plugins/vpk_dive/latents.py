"""Taking values of the latents, in training and at inference."""

import numpy as np
from keras import ops

from vp_keras.backend import Noise
from vp_keras.layers import BatchNorm, gaussian_kl
from vp_keras.models import TrainingStep
from vp_keras.typing import Tensor
from vpk_dive.vectors import Linear

LEAST_DEVIATION = 1e-5


class Means:
    """One pass through a model, in which every latent takes its posterior mean.

    Attributes:
        share: Of the batch in the batch norms' statistics. None leaves them as they are.
    """

    share: Tensor | None = None

    def gaussian(
        self, name: str, head: Tensor, prior_mean: Tensor = 0.0, prior_deviation: Tensor = 1.0
    ) -> Tensor:
        """Maps a head's output, `(B, T, N, 2C)`, to the latent `(B, T, N, C)`."""
        return posterior(head)[0]


class Futures(Means):
    """As `Means`, but the latents of the frames after the `context` are drawn."""

    def __init__(self, noise: Noise, context: Tensor) -> None:
        self.noise = noise
        self.context = context

    def gaussian(
        self, name: str, head: Tensor, prior_mean: Tensor = 0.0, prior_deviation: Tensor = 1.0
    ) -> Tensor:
        mean, deviation = posterior(head)
        future = ops.cast(ops.arange(ops.shape(mean)[1]) >= self.context, "float32")
        return mean + future[:, None, None] * deviation * _normal(self.noise.fold(name), mean)


class Training(Means):
    """Every latent is drawn.

    Attributes:
        divergences: Each latent's KL from its prior, summed over a clip.
    """

    def __init__(self, step: TrainingStep) -> None:
        self.step = step
        self.share = BatchNorm.share_at(step.number)
        self.divergences: dict[str, Tensor] = {}

    def gaussian(
        self, name: str, head: Tensor, prior_mean: Tensor = 0.0, prior_deviation: Tensor = 1.0
    ) -> Tensor:
        mean, deviation = posterior(head)
        prior = (np.asarray(x, "float32") for x in (prior_mean, 2 * np.log(prior_deviation)))
        self.divergences[name] = ops.sum(
            gaussian_kl(mean, 2 * ops.log(deviation), *prior), axis=(1, 2, 3)
        )
        return mean + deviation * self.step.noise.fold(name).normal(*mean.shape[1:])


def start_at(head: Linear, mean: Tensor, deviation: Tensor) -> None:
    """Sets the Gaussian that an untrained head gives."""
    spread = np.log(np.expm1(deviation))
    head.bias.assign(np.concatenate(np.broadcast_arrays(mean, spread)).astype("float32"))


def posterior(head: Tensor) -> tuple[Tensor, Tensor]:
    """Splits a head's output into a mean and a standard deviation."""
    mean, spread = ops.split(head, 2, axis=-1)
    return mean, ops.softplus(spread) + LEAST_DEVIATION


def _normal(noise: Noise, like: Tensor) -> Tensor:
    """Gives each step a stream of its own, so that T can be unknown at tracing."""
    clips, steps, *rest = ops.shape(like)
    keys = noise.fold(ops.arange(steps)[:, None]).keys  # (T, B)
    draws = Noise(ops.reshape(ops.transpose(keys), (-1,))).normal(*rest)
    return ops.reshape(draws, (clips, steps, *rest))
