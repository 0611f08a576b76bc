"""How the code behind published tables departs from the default scores."""

import dataclasses
from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from vp_keras.metrics.metric import Case, Metric
from vp_keras.metrics.pixel import MAE, MSE, MAESum, MSESum
from vp_keras.metrics.ssim import SSIM, BoxSSIM

ConventionName: TypeAlias = Literal["default", "openstl", "predrnn"]


class Reading(NamedTuple):
    """What is done to frames before a metric sees them.

    Args:
        clipped: Forecasts are clipped to the data's range.
        uint8: Frames are mapped to 0 to 255, and truncated.
        doubled_range: Frames on [0, 1] are taken to span [-1, 1].
    """

    clipped: bool = True
    uint8: bool = False
    doubled_range: bool = False

    def of(self, case: Case) -> Case:
        (low, high), truth = case.range, case.truth
        samples = case.samples.astype("float64")
        if self.clipped:
            samples.clip(low, high, out=samples)
        if self.uint8:
            # In float32, as the source is: in float64, k / 255 * 255 can fall just short of k.
            shares = (((x - low) / (high - low)).astype("float32") for x in (truth, samples))
            truth, samples = (np.floor(x.clip(0, 1) * 255).astype("float64") for x in shares)
            low, high = 0, 255
        if self.doubled_range:
            low -= high - low
        return dataclasses.replace(case, truth=truth, samples=samples, range=(low, high))


class PublishedSSIM(BoxSSIM):
    name = "ssim"


class Convention(NamedTuple):
    """Which metrics stand in for a listed one, and how each reads frames, by its name."""

    substitutes: dict[type[Metric], tuple[type[Metric], ...]]
    readings: dict[str, Reading]

    def metrics(self, listed: Iterable[Metric]) -> list[Metric]:
        found: list[Metric] = []
        for metric in listed:
            found += [each() for each in self.substitutes.get(type(metric), ())] or [metric]
        return found

    def reading(self, metric: Metric) -> Reading:
        return self.readings.get(metric.name, Reading())


# A frame sum comes beside the mean, never under its name.
_PUBLISHED: dict[type[Metric], tuple[type[Metric], ...]] = {
    MSE: (MSE, MSESum),
    MAE: (MAE, MAESum),
    SSIM: (PublishedSSIM,),
}

CONVENTIONS: dict[ConventionName, Convention] = {
    "default": Convention({}, {}),
    "openstl": Convention(
        _PUBLISHED,
        dict.fromkeys(["mse", "mae", "mse_sum", "mae_sum", "rmse"], Reading(clipped=False))
        | {"ssim": Reading(doubled_range=True)},
    ),
    "predrnn": Convention(
        _PUBLISHED,
        dict.fromkeys(["psnr", "ssim"], Reading(uint8=True))
        | dict.fromkeys(["lpips_alex", "lpips_vgg"], Reading(doubled_range=True)),
    ),
}
