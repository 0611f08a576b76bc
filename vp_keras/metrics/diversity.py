"""How much a clip's samples differ from each other."""

import dataclasses
import itertools
from typing import Any

import numpy as np

from vp_keras.description import Description
from vp_keras.errors import OptionError
from vp_keras.metrics.metric import Case, Metric
from vp_keras.metrics.pixel import MAE
from vp_keras.metrics.ssim import SSIM
from vp_keras.metrics.vgg_cosine import VGGCosine
from vp_keras.typing import Count

SIMILARITIES = SSIM, VGGCosine


class Diversity(Metric):
    """The mean distance between successive samples of a clip. A deterministic forecast has 0.

    Args:
        distance: A metric of frames, such as SAVP's `lpips_vgg`, which names the result
            `diversity_lpips_vgg`. Of `ssim` and `vgg_cosine`, it is 1 less the score.
            Default: `mae`, named `diversity`.
        pairs: At most this many pairs are compared.
    """

    higher_is_better = True
    is_joint = True

    def __init__(self, distance: Metric | None = None, pairs: Count = 10) -> None:
        self.distance = distance or MAE()
        self.pairs = pairs
        self.name = f"diversity_{distance.name}" if distance else "diversity"
        self.is_costly = self.distance.is_costly
        is_error = self.distance.scores_frames and not self.distance.higher_is_better
        if not (is_error or isinstance(distance, SIMILARITIES)):
            raise OptionError(
                "distance",
                f"{self.distance.name} is no distance between two frames. "
                "Use mae, mse, ssim, lpips_vgg or vgg_cosine.",
            )

    def for_data(self, data: Description) -> Metric:
        self.distance = self.distance.for_data(data)
        return self

    def recorded_options(self) -> dict[str, Any]:
        distance = {"name": self.distance.name} | self.distance.recorded_options()
        return {"distance": distance, "pairs": self.pairs}

    def frame_scores(self, case: Case) -> np.ndarray:
        if len(case.samples) == 1:
            return np.zeros((1, len(case.truth)))
        rows = [
            self.distance.frame_scores(dataclasses.replace(case, truth=one, samples=other[None]))
            for one, other in itertools.pairwise(case.samples[: self.pairs + 1])
        ]
        scores = np.mean(rows, axis=0)
        return 1 - scores if self.distance.higher_is_better else scores
