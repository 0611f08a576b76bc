"""Starting from another run's weights."""

import dataclasses

from vp_keras.description import Description
from vp_keras.errors import OptionError, UserError
from vp_keras.models import InUnits, Model
from vp_keras.recipes import Recipe
from vp_keras.runs.folder import RunFolder


def model_from(parent: RunFolder, model: Model, data: Description) -> InUnits:
    """Gives `model` the parent's best weights, and its scale if the data is of the same kind."""
    try:
        theirs = parent.description()
        if not data.pictures and (data.units or data.range) == (theirs.units or theirs.range):
            bounds = tuple(zip(*(side.tolist() for side in theirs.scale), strict=True))
            data = dataclasses.replace(data, bounds=bounds)
        ours = InUnits(model, data)
        _check_same_shapes(parent, ours)
        parent.load_weights(ours)
    except UserError as error:
        raise OptionError("from_run", str(error)) from error
    return ours


def _check_same_shapes(parent: RunFolder, ours: InUnits) -> None:
    """Keras would load a shallower model from a deeper one's file without a word."""
    theirs = InUnits(Recipe(parent.recipe).build()[0].model, parent.description())
    if [w.shape for w in theirs.weights] != [w.shape for w in ours.weights]:
        raise UserError(
            f"The weights of {parent.path} do not fit: it has {theirs.count_params():,} for frames "
            f"of {theirs.data.frame_shape}, and this model {ours.count_params():,} for "
            f"{ours.data.frame_shape}. Use the `model` section of {parent.recipe}."
        )
