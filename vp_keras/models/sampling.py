"""How often training feeds a recurrent model the true frame in place of its own estimate."""

from keras import ops

from vp_keras.components import Component
from vp_keras.layers import serializable
from vp_keras.models.contracts import TrainingStep
from vp_keras.typing import Count, Tensor


class Sampling(Component):
    """A schedule of the chance of being fed the truth.

    Args:
        steps: The update from which training runs as inference does. Default: the papers'
            50,000 of 80,000, so five eighths of the run and at most 50,000.
    """

    kind = "samplings"

    def __init__(self, steps: Count | None = None) -> None:
        self.steps = steps

    def chances(self, number: Tensor, end: float) -> tuple[Tensor, Tensor]:
        """Returns the chance within the context and after it, `number` updates into the run."""
        raise NotImplementedError

    def use_truth(self, step: TrainingStep, inputs: int) -> Tensor:
        """Draws, for each clip and each of its `inputs` steps, whether it is fed the truth."""
        end = self.steps or min(50_000, step.total * 5 / 8)
        within, after = self.chances(ops.cast(step.number, "float32"), end)
        t = ops.arange(inputs)
        chance = ops.where(t == 0, 1.0, ops.where(t < step.context, within, after))
        return step.noise.fold("sampling").uniform(inputs) < chance  # (B, inputs)


@serializable
class ScheduledSampling(Sampling):
    """Future steps get the true frame with a chance that falls linearly from 1 to 0."""

    def chances(self, number: Tensor, end: float) -> tuple[Tensor, Tensor]:
        return 1.0, ops.maximum(0.0, 1 - (number + 1) / end)


@serializable
class ReverseScheduledSampling(Sampling):
    """PredRNN-V2's schedule, which also hides context frames early in training.

    Both chances are 0.5 for the first half of `steps`. Then the context's rises exponentially
    towards 1 and the future's falls linearly to 0.
    """

    def chances(self, number: Tensor, end: float) -> tuple[Tensor, Tensor]:
        progress = ops.clip(2 * number / end - 1, 0.0, 1.0)
        within = ops.where(progress < 1, 1 - 0.5 * ops.exp(-5 * progress), 1.0)
        return within, 0.5 * (1 - progress)
