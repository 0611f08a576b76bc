"""Builds SimVP and TAU from weights in OpenSTL's layout."""

import functools
import re
from pathlib import Path

import numpy as np

from vpk_simvp.models import TAU, SimVP

GOLDEN = Path(__file__).parents[2] / "golden"
SIZES = {"filters": 8, "translator_filters": 16, "blocks": 3, "mlp_ratio": 4}
RENAMED = {
    r"^enc\.enc": "encoder",
    r"^dec\.dec": "decoder",
    r"^hid\.enc": "stages",
    r"^dec\.|block\.|attn\.|mlp\.(dwconv\.)?|conv\.(?=conv|norm)|(?<=conv\.)0\.": "",
    "spatial_gating_unit": "gate",
    r"fc\.0\.weight": "squeeze",
    r"fc\.2\.weight": "excite",
    "running_mean": "moving_mean",
    "running_var": "moving_variance",
    r"(norm\d?)\.weight": r"\1.gamma",
    r"(norm\d?)\.bias": r"\1.beta",
    "weight": "kernel",
}


def variable(model, key):
    """Returns the weight that a checkpoint's key names."""
    for theirs, ours in RENAMED.items():
        key = re.sub(theirs, ours, key)
    return functools.reduce(
        lambda owner, part: owner[int(part)] if part.isdigit() else getattr(owner, part),
        key.split("."),
        model,
    )


def fill(model, tensors):
    keys = [key for key in tensors if "." in key and "num_batches" not in key]
    assert len(keys) == len(model.weights)
    for key in keys:
        weight, value = variable(model, key), tensors[key]
        value = value.transpose(2, 3, 1, 0) if value.ndim == 4 else value.T
        weight.assign(value.reshape(weight.shape))


def load(name, **options):
    """Returns the model, its input and OpenSTL's output."""
    vector = np.load(GOLDEN / f"{name}.npz")
    kind, layers = (TAU, 4) if name == "tau" else (SimVP, 2)
    model = kind(layers=layers, **SIZES, **options)
    model.build(vector["input"].shape)
    fill(model, vector)
    return model, vector["input"], vector["output"]
