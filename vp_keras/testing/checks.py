"""The checks. Each raises a `Fault` that says what is wrong and where to look."""

import json

import keras
import numpy as np

from vp_keras.data.statistics import fitted
from vp_keras.errors import Mismatch
from vp_keras.models import InUnits, Model
from vp_keras.testing import jax_process
from vp_keras.testing.results import (
    Fault,
    arrays,
    ensemble,
    losses,
    outputs,
    require_same,
    results,
    rows,
)
from vp_keras.testing.specimen import LEAST_GAIN, Specimen, unchanged
from vp_keras.typing import Batch

TOLERANCE = 1e-4
BETWEEN_BACKENDS = 1e-3  # They may convolve by different algorithms.


def builds(specimen: Specimen) -> None:
    data, clips = fitted(specimen.splits), specimen.clips
    model, count = InUnits(specimen.parts.model, data), len(clips["id"])
    weights = len(model.weights)
    prediction = arrays(outputs(model, clips))["prediction"]
    each = (
        (len(data.classes),) if data.classes else (data.horizon or data.context, *data.frame_shape)
    )
    if prediction.shape != (wanted := (count, *each)):
        raise Fault(f"Its prediction is {prediction.shape}, but {data.task} needs {wanted}.")
    for name, term in arrays(losses(model, clips)).items():
        if term.shape != (count,):
            raise Fault(
                f"Its {name} is {term.shape} for {count} clips.\n"
                "Return one value for each clip. Training takes the mean over all devices."
            )
    if late := len(model.weights) - weights:
        raise Fault(
            f"Running it created {late} more weights, which no optimiser would see.\n"
            "Build every layer in `build`."
        )
    grouped = {id(weight) for group in model.model.groups().values() for weight in group}
    if idle := [weight.path for weight in model.trainable_weights if id(weight) not in grouped]:
        raise Fault(
            f"{len(idle)} trainable weights, such as {idle[0]}, are in none of its groups.\n"
            "No optimiser would see them. Add them in `groups`, or make them not trainable."
        )


def learns(specimen: Specimen) -> None:
    if not specimen.has_learnt(specimen.run):
        first, best = specimen.first_and_best(specimen.run)
        settings = specimen.parts.train
        raise Fault(
            f"In {settings.steps} steps its validation {settings.monitor.name} went from "
            f"{first:.4g} to {best:.4g} at best. It has to improve by {LEAST_GAIN:.0%}.\n"
            "See that the loss reaches the weights that `infer` uses, or train for more steps."
        )


def is_independent_of_its_batch(specimen: Specimen) -> None:
    model, clips = specimen.run.model, specimen.clips
    with unchanged(model):
        together, again = (arrays(outputs(model, clips)) for _ in range(2))
        advice = "Keep no state between calls, and draw random numbers only from `noise`."
        require_same(again, together, "Given the same clips and seeds again", advice, TOLERANCE)
        advice = "Nothing may mix the clips of a batch at inference, or depend on a clip's row."
        for row in range(len(clips["id"])):
            alone = arrays(outputs(model, rows(clips, [row])))
            when = "When a clip is forecast alone rather than in a batch"
            require_same(alone, rows(together, [row]), when, advice, TOLERANCE)


def uses_seeds_as_it_says(specimen: Specimen) -> None:
    model, clips = specimen.run.model, specimen.clips
    seeds = np.stack([clips["id"], clips["id"] + 1000], axis=1)
    with unchanged(model):
        other = arrays(outputs(model, clips | {"id": seeds[:, 1]}))
    first = {name: specimen.expected[name] for name in other}
    if not model.model.stochastic:
        advice = "Make `stochastic` true. Otherwise an ensemble is one forecast, repeated."
        require_same(other, first, "With other seeds", advice, TOLERANCE)
    elif np.array_equal(other["prediction"], first["prediction"], equal_nan=True):
        raise Fault(
            "It is `stochastic`, but other seeds give the same prediction.\n"
            "Draw its random numbers from the `noise` that `infer` is given."
        )
    if type(model.model).ensemble is not Model.ensemble:
        with unchanged(model):
            together = arrays(ensemble(model, clips, seeds))
        advice = "`ensemble` must give what `infer` does for each clip, repeated in a row."
        for column, alone in enumerate((first, other)):
            drawn = {name: value[column::2] for name, value in together.items()}
            require_same(drawn, alone, "In an ensemble", advice, TOLERANCE)


def ignores_targets(specimen: Specimen) -> None:
    """Inference runs beside its own clips' targets, then beside other clips'.

    Both batches hold the same clips, so running statistics move alike after either.
    """
    model, clips = specimen.run.model, specimen.clips

    def beside(seen: Batch) -> Batch:
        fields = model.data.fields
        with unchanged(model):
            losses(model, seen)
            targets = {name: seen[name] for name in fields if not fields[name].is_input}
            return arrays(outputs(model, clips, targets))

    others = {name: np.roll(value, 1, axis=0) for name, value in clips.items()}
    advice = "`infer` must read no target field, and nothing that `loss_terms` kept."
    require_same(beside(others), beside(clips), "When only the targets change", advice, TOLERANCE)


def reloads_from_its_run(specimen: Specimen) -> None:
    """Training scored the live model, and then the one that it loaded from the run folder."""
    run, name = specimen.run, specimen.parts.train.monitor.name
    _, live = specimen.first_and_best(run)
    loaded = json.loads(run.folder.scores.read_bytes())["metrics"][name]
    require_same(
        {f"validation {name}": loaded},
        {f"validation {name}": live},
        "Loaded from its run folder",
        "Whatever is random or learnt must be a weight, in a layer that Keras tracks.",
        TOLERANCE,
    )


def reloads_from_a_keras_file(specimen: Specimen) -> None:
    run, file = specimen.run, specimen.folder / "model.keras"
    advice = (
        "Register each class with `keras.saving.register_keras_serializable`, and make whatever "
        "shapes the model a constructor argument or a weight."
    )
    try:
        keras.saving.save_model(run.model.model, file)
        loaded = keras.saving.load_model(file)
    except (TypeError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        raise Fault(f"It does not load from a .keras file: {reason:.300}\n{advice}") from error
    actual = arrays(results(InUnits(loaded, run.data), specimen.clips))
    require_same(actual, specimen.expected, "Loaded from a .keras file", advice, TOLERANCE)


def exports(specimen: Specimen) -> None:
    """An export compares each signature with the run, those that stream and take seeds too."""
    run = specimen.run
    try:
        with unchanged(run.model):
            run.export(specimen.folder / "export")
    except Mismatch as error:
        advice = (
            "`infer` must not depend on which sizes are known in advance. If the model streams, "
            "`advance` must take the same steps."
        )
        raise Fault(f"{error}\n{advice}") from None
    except Exception as error:
        advice = (
            "An export leaves the batch size, the lengths and the frame size open. Read them with "
            "`keras.ops.shape`, and loop with `vp_keras.backend.scan`."
        )
        raise Fault(f"It does not export: {type(error).__name__}: {error}\n{advice}") from error


def runs_on_jax(specimen: Specimen) -> None:
    expected = specimen.expected
    actual = jax_process.results(specimen.run.folder.path, specimen.clips, specimen.folder)
    require_same(actual, expected, "On JAX", jax_process.ADVICE, BETWEEN_BACKENDS)
