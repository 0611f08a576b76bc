"""Training losses, one value per clip."""

from vp_keras.losses.adversarial import AdversarialForm, adversarial_loss
from vp_keras.losses.gradient_difference import GradientDifference
from vp_keras.losses.pixel import AbsoluteError, Loss, SquaredError, listed
from vp_keras.losses.weighted import WeightedAbsoluteError, WeightedSquaredError

__all__ = [
    "AbsoluteError",
    "AdversarialForm",
    "GradientDifference",
    "Loss",
    "SquaredError",
    "WeightedAbsoluteError",
    "WeightedSquaredError",
    "adversarial_loss",
    "listed",
]
