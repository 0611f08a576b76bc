"""Scheduled sampling along an inverse sigmoid (Bengio et al., 2015)."""

import math
from typing import Annotated

from annotated_types import Ge, Le
from keras import ops

from vp_keras.layers import serializable
from vp_keras.models import Sampling
from vp_keras.typing import Count, Tensor

LEAST_CHANCE = 0.001


@serializable
class InverseSigmoid(Sampling):
    """After s updates, a future step gets the true frame with chance k / (k + exp(s / k)).

    The chance becomes 0 once it is under 0.001. Each clip and step has its own coin, so that the
    draws do not depend on how a batch is split among devices.

    Args:
        k: With 900, the chance is a half at update 6,122 and 0 from 12,339.
        steps: Stretches or squeezes the curve to reach 0 at this update. Default: where `k` puts
            it, but within five eighths of the run and 50,000 updates.
    """

    def __init__(
        self, k: Annotated[float, Ge(1), Le(1e6)] = 900.0, steps: Count | None = None
    ) -> None:
        super().__init__(steps)
        self.k = float(k)

    def chances(self, number: Tensor, end: float) -> tuple[Tensor, Tensor]:
        own_end = self.k * math.log(self.k * (1 / LEAST_CHANCE - 1))
        place = number * own_end / (self.steps or min(end, own_end))
        return 1.0, ops.where(place < own_end, ops.sigmoid(math.log(self.k) - place / self.k), 0.0)
