"""Forecasts that need no training."""

import numpy as np

from vp_keras.components import Component
from vp_keras.typing import Batch


class Baseline(Component):
    """Is given what a model is given, and is scored as a model is."""

    kind = "baselines"

    def __call__(self, inputs: Batch, horizon: int) -> np.ndarray:
        raise NotImplementedError


class Persistence(Baseline):
    """Repeats the last context frame."""

    def __call__(self, inputs: Batch, horizon: int) -> np.ndarray:
        return inputs["frames"][:, -1:].repeat(horizon, axis=1)
