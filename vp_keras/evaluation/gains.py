"""How much better restored frames are than the degraded ones, and how steady."""

import numpy as np

from vp_keras.data.yuv import luma
from vp_keras.description import Description, Task
from vp_keras.metrics import MSE, PSNR, SSIM, Case, Metric, Score


class Gain(Metric):
    """A score of the restored luma, less that of the degraded luma, which is a case's context.

    A frame that the codec left exact, as it may a black one, is left out: its PSNR is infinite.
    """

    higher_is_better = True
    tasks: tuple[Task, ...] = ("restoration",)
    score: Metric

    def check(self, frame_shape: tuple[int, ...]) -> None:
        self.score.check(frame_shape)

    def clip_sums(self, case: Case) -> np.ndarray:
        truth, (low, high) = scored_planes(case.truth)[None], case.range
        degraded = np.where(np.isnan(case.truth), np.nan, case.context.astype("float64"))
        planes = [scored_planes(frames)[None] for frames in (case.samples[0], degraded)]
        after, before = (self.score(truth, each, high - low)[0] for each in planes)
        kept = MSE()(truth, planes[1], high - low)[0] > 0
        return np.array([(after - before)[kept].sum(), after[kept].sum(), kept.sum()])

    def from_sums(self, sums: np.ndarray) -> dict[str, Score]:
        *totals, count = sums.tolist()
        names = self.name, f"luma_{self.score.name}"
        return {n: Score(t / count if count else None) for n, t in zip(names, totals, strict=True)}


class DeltaPSNR(Gain):
    """The gain in luma PSNR over the degraded input, in dB. `luma_psnr` comes with it."""

    name = "delta_psnr"
    score = PSNR()


class DeltaSSIM(Gain):
    """The gain in luma SSIM over the degraded input. `luma_ssim` comes with it."""

    name = "delta_ssim"
    score = SSIM()


def scored_planes(frames: np.ndarray) -> np.ndarray:
    return luma(frames) if frames.shape[-1] == 3 else frames


def which_luma(data: Description) -> str:
    kinds = {1: "the Y plane as stored", 3: "BT.601's Y from RGB, 16 to 235"}
    return kinds.get(data.frame_shape[-1], "every channel")


def fluctuation(curve: np.ndarray) -> dict[str, float | None]:
    """Returns a PSNR curve's deviation, and the mean drop from a peak to its nearest valley."""
    # A flat top or bottom is one turn, at its first frame.
    times = np.flatnonzero(np.diff(curve, prepend=np.inf))
    turns = np.diff(np.sign(np.diff(curve[times])))
    peaks, valleys = times[1:-1][turns < 0], times[1:-1][turns > 0]
    drops = [
        curve[peak] - curve[valleys[np.abs(valleys - peak).argmin()]]
        for peak in (peaks if valleys.size else ())
    ]
    return {"psnr_std": float(curve.std()), "psnr_pvd": float(np.mean(drops)) if drops else None}
