"""How far predicted centres are from the true ones."""

import numpy as np

from vp_keras.description import Description
from vp_keras.errors import UserError
from vp_keras.metrics import Case, Metric


class LocationError(Metric):
    """The squared distance from each entity's predicted centre to its true one; lower is better.

    Distances are in fractions of the frame, and averaged over a frame's entities. One that is
    missing from that frame, or from the last given one, is left out.
    """

    name = "location_error"
    reads = ("centres",)
    tasks = ("prediction",)

    def for_data(self, data: Description) -> Metric:
        if "centres" not in data.fields:
            raise UserError("location_error needs data with `centres`, such as data.type=tracked.")
        return self

    def clip_sums(self, case: Case) -> np.ndarray:
        centres = case.fields["centres"].astype("float64")
        given, truth = centres[-len(case.truth) - 1], centres[-len(case.truth) :]
        # From the data alone: a mask from the forecast would hide a diverged model.
        scored = np.isfinite(truth + given).all(-1)  # (T, N)
        squares = np.where(scored, np.square(case.outputs["centres"] - truth).sum(-1), 0)
        errors = squares.sum(-1) / np.maximum(scored.sum(-1), 1)
        return np.stack([errors.sum(0), len(errors) * scored.any(-1)])
