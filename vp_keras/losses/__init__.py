"""Training losses, one value per clip."""

from vp_keras.losses.pixel import AbsoluteError, LogSquaredError, Loss, SquaredError

__all__ = ["AbsoluteError", "LogSquaredError", "Loss", "SquaredError"]
