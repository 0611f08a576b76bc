"""Adam, and what training asks of an optimiser."""

from typing import Annotated, Any

import keras
from annotated_types import Ge, Lt
from keras import ops

from vp_keras import backend
from vp_keras.components import Component
from vp_keras.optimizers.schedules import Schedule
from vp_keras.typing import Positive, Tensor

Decay = Annotated[float, Ge(0), Lt(1)]


class Optimizer(Component):
    """The settings from which each parameter group gets its own Keras optimiser.

    Args:
        learning_rate: A number, or a schedule such as `{type: one_cycle, peak: 1e-3}`.
    """

    kind = "optimizers"

    def __init__(self, learning_rate: Positive | Schedule = 1e-3) -> None:
        self.learning_rate = learning_rate

    def make(self, total: int) -> keras.optimizers.Optimizer:
        """Returns a new optimiser for a run of `total` updates."""
        raise NotImplementedError

    def rate(self, total: int) -> float | keras.optimizers.schedules.LearningRateSchedule:
        rate = self.learning_rate
        return _OverRun(rate, total) if isinstance(rate, Schedule) else float(rate)


class _OverRun(keras.optimizers.schedules.LearningRateSchedule):
    def __init__(self, schedule: Schedule, total: int) -> None:
        self.schedule = schedule
        self.total = total

    def __call__(self, step: Tensor) -> Tensor:
        return self.schedule(ops.cast(step, "float32"), self.total)


class _Adam(keras.optimizers.Adam):
    """Adds epsilon after the bias correction, as the paper's algorithm and PyTorch do.

    Keras adds it before, which makes it 32 times larger at first and slows small gradients.
    """

    def update_step(self, gradient: Tensor, variable: Any, learning_rate: Tensor) -> None:
        number = ops.cast(self.iterations + 1, "float32")
        correction = ops.sqrt(1 - self.beta_2**number)
        rate = learning_rate * correction / (1 - self.beta_1**number)
        place = self._get_variable_index(variable)
        moments = self._momentums[place], self._velocities[place]
        settings = rate, self.beta_1, self.beta_2, self.epsilon * correction
        backend.adam_update(variable, moments, gradient, *settings)


class Adam(Optimizer):
    """Adam (Kingma and Ba, 2015), with the updates that PyTorch's makes.

    Args:
        beta_1: Decay of the gradient's mean.
        beta_2: Decay of its square.
        epsilon: Added to the denominator.
    """

    def __init__(
        self,
        beta_1: Decay = 0.9,
        beta_2: Decay = 0.999,
        epsilon: Positive = 1e-8,
        **kwargs: Positive | Schedule,
    ) -> None:
        super().__init__(**kwargs)
        self.options = {"beta_1": beta_1, "beta_2": beta_2, "epsilon": epsilon}

    def make(self, total: int) -> keras.optimizers.Optimizer:
        return _Adam(self.rate(total), name="adam", **self.options)
