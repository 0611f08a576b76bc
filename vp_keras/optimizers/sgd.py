"""Stochastic gradient descent with momentum."""

from typing import Annotated, Any

import keras
from annotated_types import Ge
from keras import ops

from vp_keras.optimizers.adam import Decay, Optimizer
from vp_keras.optimizers.schedules import Schedule
from vp_keras.typing import Positive, Tensor


class SGD(Optimizer):
    """Gradient descent with momentum, as PyTorch's `SGD` does it.

    Args:
        momentum: Decay of the running sum of gradients.
        weight_decay: This multiple of each trainable weight is added to its gradient.
    """

    def __init__(
        self,
        momentum: Decay = 0.9,
        weight_decay: Annotated[float, Ge(0)] = 0.0,
        **kwargs: Positive | Schedule,
    ) -> None:
        super().__init__(**kwargs)
        self.momentum = momentum
        self.weight_decay = weight_decay

    def make(self, total: int) -> keras.optimizers.Optimizer:
        return _Momentum(self.weight_decay, learning_rate=self.rate(total), momentum=self.momentum)


class _Momentum(keras.optimizers.SGD):
    """Keras's own weight decay skips the momentum, so a paper's value would be ten times weaker.

    Keras also sums steps rather than gradients, which delays each change of the rate.
    """

    def __init__(self, penalty: float, **kwargs: Any) -> None:
        super().__init__(name="sgd", **kwargs)
        self.penalty = penalty

    def update_step(self, gradient: Tensor, variable: keras.Variable, rate: Tensor) -> None:
        if self.penalty:
            gradient = gradient + self.penalty * variable
        if self.momentum:
            total = self.momentums[self._get_variable_index(variable)]
            gradient = gradient + self.momentum * total
            self.assign(total, gradient)
        self.assign_sub(variable, ops.cast(rate, variable.dtype) * gradient)
