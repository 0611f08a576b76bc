"""Training losses, one value per clip."""

from vp_keras.losses.pixel import AbsoluteError, Loss, SquaredError, listed
from vp_keras.losses.weighted import WeightedAbsoluteError, WeightedSquaredError

__all__ = [
    "AbsoluteError",
    "Loss",
    "SquaredError",
    "WeightedAbsoluteError",
    "WeightedSquaredError",
    "listed",
]
