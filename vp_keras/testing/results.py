"""What a model gives for a few clips, on any backend, and whether two such results agree."""

import numpy as np
from keras import ops

from vp_keras.backend import Noise
from vp_keras.models import InUnits, TrainingStep
from vp_keras.typing import Batch

# Early in a run, where schedules still draw noise.
STEP, STEPS = 10, 100


class Fault(Exception):
    """What a check found wrong."""


def outputs(model: InUnits, clips: Batch, extra: Batch | None = None) -> Batch:
    """Runs inference on what it may see of whole clips, unclipped. Each clip's `id` is its seed."""
    inputs = _tensors(model.data.inputs(clips) | (extra or {}))
    return model.infer(inputs, model.data.horizon, ops.convert_to_tensor(clips["id"]), clip=False)


def ensemble(model: InUnits, clips: Batch, seeds: np.ndarray) -> Batch:
    """As `outputs`, for each of a clip's `seeds` `(B, N)`."""
    inputs = _tensors(model.data.inputs(clips))
    return model.ensemble(inputs, model.data.horizon, ops.convert_to_tensor(seeds), clip=False)


def losses(model: InUnits, clips: Batch) -> Batch:
    """Returns the terms of every parameter group."""
    terms, number = {}, ops.convert_to_tensor(STEP, "int32")
    for group in model.model.groups():
        step = TrainingStep(number, STEPS, model.data.context, Noise(clips["id"]), group)
        for name, term in model.loss_terms(_tensors(clips), step).items():
            terms[f"loss term {name} of {group}"] = term
    return terms


def results(model: InUnits, clips: Batch) -> Batch:
    """The losses come last, since computing them may update running statistics."""
    return outputs(model, clips) | losses(model, clips)


def arrays(batch: Batch) -> Batch:
    return {name: ops.convert_to_numpy(value) for name, value in batch.items()}


def rows(batch: Batch, chosen: list[int]) -> Batch:
    return {name: value[chosen] for name, value in batch.items()}


def require_same(actual: Batch, expected: Batch, when: str, advice: str, tolerance: float) -> None:
    """Raises a `Fault` unless all agree to `tolerance` of their largest value, NaN with NaN."""
    if set(actual) != set(expected):
        raise Fault(f"{when}, it gives {sorted(actual)}, not {sorted(expected)}.\n{advice}")
    for name in expected:
        found, wanted = (np.asarray(each[name], "float64") for each in (actual, expected))
        if found.shape != wanted.shape:
            raise Fault(f"{when}, its {name} is {found.shape}, not {wanted.shape}.\n{advice}")
        largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
        differs = ~np.isclose(found, wanted, rtol=0, atol=tolerance * largest, equal_nan=True)
        if differs.any():
            error = np.abs(found - wanted)[differs].max()
            raise Fault(
                f"{when}, its {name} changes by {error:.3g}, in values of up to {largest:.3g}.\n"
                f"{advice}"
            )


def _tensors(batch: Batch) -> Batch:
    return {name: ops.convert_to_tensor(value) for name, value in batch.items()}
