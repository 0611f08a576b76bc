"""Training losses, one value per clip."""

from vp_keras.losses.pixel import AbsoluteError, Loss, SquaredError

__all__ = ["AbsoluteError", "Loss", "SquaredError"]
