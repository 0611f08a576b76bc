"""What evaluation asks of a metric."""

from typing import ClassVar

import numpy as np

from vp_keras.components import Component


class Metric(Component):
    """A score for each frame. Evaluation averages it over clips, then over lead times."""

    kind = "metrics"
    name: ClassVar[str]
    higher_is_better: ClassVar[bool] = False

    def __call__(self, y_true: np.ndarray, y_pred: np.ndarray, data_range: float) -> np.ndarray:
        """Maps two float64 `(B, T, H, W, C)` to `(B, T)`."""
        raise NotImplementedError

    def check(self, frame_shape: tuple[int, ...]) -> None:
        """Raises a `UserError` if such frames cannot be scored."""

    def counts(self, scores: np.ndarray) -> dict[str, int]:
        """Counts the special cases among `scores`, for the result's protocol."""
        return {}
