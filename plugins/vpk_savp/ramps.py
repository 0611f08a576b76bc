"""Loss weights that rise during a run."""

from typing import Annotated

from annotated_types import Ge
from keras import ops

from vp_keras.models import TrainingStep
from vp_keras.typing import Tensor

Weight = Annotated[float, Ge(0)]


def ramp(step: TrainingStep, start: float, end: float) -> Tensor:
    """Rises in a straight line from 0 to 1 between two shares of the run."""
    number, start, end = ops.cast(step.number, "float32"), start * step.total, end * step.total
    return ops.where(number < end, ops.relu(number - start) / max(end - start, 1e-6), 1.0)
