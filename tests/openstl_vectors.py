"""Builds our models from the OpenSTL weights in `golden/`, as the importer does."""

import json
from pathlib import Path

import numpy as np

from vp_keras import registry
from vp_keras.models import InUnits
from vpk_openstl.checkpoint import Checkpoint
from vpk_openstl.importer import OpenSTL

GOLDEN = Path(__file__).parent / "golden"
NAMES = ["convlstm", "predrnn", "predrnnpp", "mim", "mim_ln", "simvp_gsta", "tau"]


def read(name):
    """Returns a vector's state dict, its config, and its other arrays."""
    with np.load(GOLDEN / f"{name}.npz") as vector:
        arrays = dict(vector)
    tensors = {key: arrays.pop(key) for key in list(arrays) if "." in key}
    return tensors, json.loads(str(arrays.pop("config"))), arrays


def load(name):
    """Returns the model, its input and OpenSTL's output."""
    tensors, config, arrays = read(name)
    return build(tensors, config), arrays["input"], arrays["output"]


def build(tensors, config, **options):
    """Needs no TensorFlow, as building a whole recipe would."""
    found = OpenSTL(**options).convert(Checkpoint(tensors, {}, True), {"config": config})
    section = dict(found.recipe["model"])
    model = InUnits(registry.load("models", section.pop("type"))(**section), found.data).model
    found.fill(model)
    return model
