"""Comparing an export with its run."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from vp_keras.description import Description
from vp_keras.errors import Mismatch
from vp_keras.evaluation.inference import Inference
from vp_keras.export.forecasting import input_specs
from vp_keras.models import InUnits
from vp_keras.typing import Batch

Signatures: TypeAlias = dict[str, Callable[..., Batch]]  # Each takes and gives named arrays.
SEEDS = 7, 2**31 - 1
WAVE_NUMBERS = np.geomspace(0.03, 0.7, 8)  # Radians a pixel.


def check(
    signatures: Signatures,
    model: InUnits,
    inference: Inference,
    tolerance: float,
    data: Description | None = None,
) -> None:
    """Runs every signature on two made-up clips.

    Args:
        tolerance: Of the data's range, or of another output's largest value.
        data: Gives the clips' sizes, if they are not the trained ones.
    """
    data = data or model.data
    seen = data.inputs(data.random_batch(2, seed=0))
    inputs = {name: seen[name] for name in input_specs(model)} | {"frames": waves(data)}
    if not data.pictures:  # One pixel that is never observed, and one that is lost at the end.
        inputs["frames"][0, :, 0, 0] = inputs["frames"][1, -1, 0, 0] = np.nan
    framelike = () if data.classes else ("prediction", *model.model.frame_outputs)
    horizon = np.full(2, data.horizon, "int32")

    def compare(what: str, actual: Batch, expected: Batch) -> None:
        for name, wanted in expected.items():
            found, wanted = actual[name].astype("float64"), wanted.astype("float64")
            if found.shape != wanted.shape:
                raise Mismatch(
                    f"The export's {what} gives {name} {found.shape}, not {wanted.shape}."
                )
            largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
            scale = data.range[1] - data.range[0] if name in framelike else largest
            if (wrong := ~np.isclose(found, wanted, 0, tolerance * scale, equal_nan=True)).any():
                error = np.abs(found - wanted)[wrong].max()
                raise Mismatch(f"The export's {what} differs from the run by {error:g} in {name}.")

    def forecast(*seeds: int) -> Batch:
        return signatures["forecast"](**inputs, horizon=horizon, seed=np.array(seeds, "int32"))

    expected = inference(inputs, data.horizon)
    if "serving_default" in signatures:
        compare("serving_default", signatures["serving_default"](**inputs), expected)
    if "impute" in signatures:
        imputed = signatures["impute"](frames=inputs["frames"])
        compare("impute", imputed, {"prediction": expected["imputed"]})
    if "forecast" not in signatures:
        return
    compare("forecast", unseeded := forecast(0, 0), expected)

    if model.model.stochastic:
        first, second = (inference(inputs, data.horizon, seed) for seed in SEEDS)
        mixed = {name: np.stack([first[name][0], second[name][1]]) for name in first}
        seeded = forecast(*SEEDS)
        compare("forecast, with seeds,", seeded, mixed)
        compare("forecast, with the same seeds again,", forecast(*SEEDS), mixed)
        # The tolerance could hide faint noise that the export had lost.
        if _same(seeded, unseeded) and not _same(mixed, expected):
            raise Mismatch("The export's forecast ignores its seed, unlike the run.")

    if "step" in signatures:
        frames, future = inputs["frames"], expected["prediction"]
        state = signatures["start"](frames=frames[:, : max(1, data.context - 1)])
        if data.context > 1:
            del state["prediction"]
            state = signatures["step"](frame=frames[:, -1], **state)
        compare("step", {"prediction": state.pop("prediction")}, {"prediction": future[:, 0]})
        compare("ahead", signatures["ahead"](horizon=horizon, **state), {"prediction": future})


def waves(data: Description) -> np.ndarray:
    """Two contexts of drifting waves, the longer ones higher, as in real frames.

    In noise, or in short waves alone, a model that tracks motion magnifies rounding.
    """
    random, (height, width, channels) = np.random.default_rng(0), data.frame_shape
    t, y, x, c = np.ogrid[: data.context, :height, :width, :channels]
    clips = np.zeros((2, data.context, *data.frame_shape), "float32")
    heights = WAVE_NUMBERS**-0.5 / np.sum(WAVE_NUMBERS**-0.5)
    for clip, (down, right) in zip(clips, random.uniform(-1, 1, (2, 2)), strict=True):
        for index, number in enumerate(WAVE_NUMBERS):
            along = np.sin(2 * index) * (y - down * t) + np.cos(2 * index) * (x - right * t)
            clip += heights[index] * np.sin(number * along + random.uniform(0, 7) * (c + 1))
    low, high = data.scale
    return low + (high - low) * (1 + clips) / 2


def _same(one: Batch, other: Batch) -> bool:
    return np.array_equal(one["prediction"], other["prediction"], equal_nan=True)
