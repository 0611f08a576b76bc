"""Scores of what a model makes of a damaged context."""

import itertools
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Ge

from vp_keras.description import Description
from vp_keras.errors import OptionError, UserError
from vp_keras.metrics import Case, Metric, MSESum, Score

FRAME = (-3, -2, -1)
MOST_MATCHED = 7  # Every order of the slots is tried.


class BCESum(Metric):
    """Binary cross-entropy as a sum over the frame. Forecasts are kept within [1e-4, 1 - 1e-4]."""

    name = "bce_sum"
    LEAST = 1e-4

    def for_data(self, data: Description) -> Metric:
        if data.range != (0, 1):
            raise UserError(f"bce_sum needs frames on [0, 1], but their range is {data.range}.")
        return self

    def __call__(self, y_true: np.ndarray, y_pred: np.ndarray, data_range: float) -> np.ndarray:
        chance = y_pred.clip(self.LEAST, 1 - self.LEAST)
        costs = -y_true * np.log(chance) - (1 - y_true) * np.log1p(-chance)
        # As in `mse_sum`, masked pixels count as the mean of the others.
        share = np.isfinite(y_true).mean(FRAME)
        return np.nansum(costs, FRAME) / np.where(share > 0, share, np.nan)


class OfOtherFrames(Metric):
    """Gives another metric other frames to score.

    Args:
        metric: Any that scores each frame alone. Default: `mse_sum`.
        first_row: The rows above it are left out.
    """

    tasks = ("prediction",)
    prefix: str

    def __init__(self, metric: Metric | None = None, first_row: Annotated[int, Ge(0)] = 0) -> None:
        self.metric, self.first_row = metric or MSESum(), first_row
        if not self.metric.scores_frames or self.metric.is_joint:
            raise OptionError("metric", f"{self.metric.name} does not score each frame alone.")
        self.name = f"{self.prefix}_{self.metric.name}"
        self.higher_is_better, self.is_costly = self.metric.higher_is_better, self.metric.is_costly

    def for_data(self, data: Description) -> Metric:
        height, *rest = data.frame_shape
        if self.first_row >= height:
            raise UserError(f"{self.name} starts at row {self.first_row} of {height}.")
        self.metric = self.metric.for_data(data)
        self.metric.check((height - self.first_row, *rest))
        return self

    def compared(self, case: Case) -> tuple[np.ndarray, np.ndarray]:
        """Returns the true frames and the model's, each `(T, H, W, C)`, for one sample."""
        raise NotImplementedError

    def clip_sums(self, case: Case) -> np.ndarray:
        truth, given = (x[None, :, self.first_row :].astype("float64") for x in self.compared(case))
        if not truth.size:
            return np.zeros((2, 1))
        # A pixel that no frame of the context observed is NaN in every output, and is not scored.
        masked = np.isnan(truth) | np.isnan(case.context[:, self.first_row :]).all(0)
        truth, given = (np.where(masked, np.nan, x) for x in (truth, given.clip(*case.range)))
        scores = self.metric(truth, given, case.range[1] - case.range[0])
        scores = scores[~(np.isnan(scores) & masked.any(FRAME))]
        return np.array([[scores.sum()], [scores.size]])

    def from_sums(self, sums: np.ndarray) -> dict[str, Score]:
        return {self.name: Score(super().from_sums(sums)[self.name].value)}


class Prediction(OfOtherFrames):
    """Scores the forecast from some row down, as the paper does below an occluder."""

    prefix = "prediction"

    def compared(self, case: Case) -> tuple[np.ndarray, np.ndarray]:
        return case.truth, case.samples[0]


class Reconstruction(OfOtherFrames):
    """Scores the model's drawing of the context as it was given, with its gaps."""

    prefix = "reconstruction"
    reads = ("reconstruction",)

    def compared(self, case: Case) -> tuple[np.ndarray, np.ndarray]:
        return case.context, case.outputs["reconstruction"][0]


class Imputation(OfOtherFrames):
    """Scores the frames of the context from which something is missing, against the whole ones.

    Args:
        output: `imputed` is the input, filled in. `redrawn` is the paper's: every object as the
            model draws it. The result is named like `imputed_mse_sum`.
    """

    def __init__(self, output: Literal["imputed", "redrawn"] = "imputed", **kwargs: Any) -> None:
        self.prefix, self.reads = output, (output,)
        super().__init__(**kwargs)

    def for_data(self, data: Description) -> Metric:
        if "complete" not in data.fields:
            raise UserError(
                f"{self.name} needs the frames with nothing missing, which this data lacks. "
                "Set data.damage=[drop_frames] to take some out."
            )
        return super().for_data(data)

    def compared(self, case: Case) -> tuple[np.ndarray, np.ndarray]:
        complete = case.fields["complete"][: len(case.context)]
        lacking = ((complete != case.context) & np.isfinite(complete)).any(FRAME)
        return complete[lacking], case.outputs[self.prefix][0, lacking]


class LabelAccuracy(Metric):
    """Balanced accuracy of the labels of missing objects. Guessing gives about 0.5.

    It is the mean of the shares of missing and of visible objects that are labelled so. In each
    clip, slots are matched to objects in the way that gets most labels right.
    """

    name = "label_accuracy"
    higher_is_better = True
    reads = ("visibility",)
    tasks = ("prediction",)

    def for_data(self, data: Description) -> Metric:
        if "visibility" not in data.fields:
            raise UserError("label_accuracy needs each object's visibility, which this data lacks.")
        return self

    def clip_sums(self, case: Case) -> np.ndarray:
        said = case.outputs["visibility"][0] >= 0.5
        visibility = case.fields["visibility"][: len(said)]
        truth = visibility[:, np.isfinite(visibility).all(0)] >= 0.5
        slots, objects = said.shape[1], truth.shape[1]
        if not objects <= slots <= MOST_MATCHED:
            raise UserError(
                f"label_accuracy needs a slot for each of the {objects} objects, and at most "
                f"{MOST_MATCHED}. The model has {slots}."
            )
        orders = np.array(list(itertools.permutations(range(slots), objects)))
        matches = said[:, orders].swapaxes(0, 1) == truth  # (orders, K, objects)
        right = matches[matches.sum((1, 2)).argmax()]
        return np.array([[right[~truth].sum(), right[truth].sum()], [(~truth).sum(), truth.sum()]])

    def from_sums(self, sums: np.ndarray) -> dict[str, Score]:
        right, counts = sums
        return {self.name: Score(float(np.mean(right / counts)) if counts.all() else None)}
