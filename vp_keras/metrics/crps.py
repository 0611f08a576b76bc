"""The score of an ensemble as a whole."""

import numpy as np

from vp_keras.metrics.metric import Case, Metric
from vp_keras.metrics.pixel import observed_mean


class CRPS(Metric):
    """Continuous ranked probability score of the `eval.samples` forecasts, as a mean over pixels.

    With one sample it is `mae`.

    Args:
        fair: Corrects for the number of samples, and names the result `crps_fair`. As
            `train.monitor` it defaults to true, since the plain score rewards too little spread.
    """

    is_joint = True

    def __init__(self, fair: bool = False) -> None:
        self.fair = fair
        self.name = "crps_fair" if fair else "crps"

    def frame_scores(self, case: Case) -> np.ndarray:
        size = len(case.samples)
        pairs = size * max(size - 1, 1) if self.fair else size**2
        # Of sorted members, the sum of |a - b| over unordered pairs is a weighted sum.
        weights = (2 * np.arange(size) - size + 1) / pairs
        scores = []
        for truth, members in zip(case.truth, case.samples.swapaxes(0, 1), strict=True):
            spread = np.tensordot(weights, np.sort(members, axis=0), 1)
            scores.append(observed_mean(abs(members - truth).mean(0) - spread, truth))
        return np.array([scores])
