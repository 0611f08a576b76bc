"""Builds our models from the OpenSTL weights in `golden/`."""

import json
from pathlib import Path

import numpy as np

from vp_keras import registry

NAMES = ["convlstm", "predrnn", "predrnnpp", "mim", "mim_ln"]

# For each cell: our `Gates` attribute and input -> OpenSTL's convolution.
SHARED = {"gates.x": "conv_x", "gates.h": "conv_h"}
CONVOLUTIONS = {
    "ConvLSTMCell": SHARED,
    "STLSTMCell": SHARED | {"gates.m": "conv_m", "output_gate.cm": "conv_o"},
    "CausalLSTMCell": SHARED
    | {"gates.c": "conv_c", "gates.m": "conv_m", "cascade.c": "conv_c2m"}
    | {"output_gate.m": "conv_om"},
    "GHUCell": {"gates.x": "x_concat", "gates.z": "z_concat"},
    "MIMBlock": {"gates.x": "conv_x_cc", "gates.h": "conv_t_cc", "gates.m": "conv_s_cc"},
    "PeepholeMemory": {"gates.u": "conv_x_concat", "gates.v": "conv_h_concat"},
}


def load(name):
    """Returns the model, its input and OpenSTL's output."""
    vector = np.load(Path(__file__).parent / "golden" / f"{name}.npz")
    config = json.loads(str(vector["config"]))
    kind = config["method"].lower()
    options = {"equations": "openstl"} if kind == "mim" else {}
    norm = "full" if config["layer_norm"] else "none"
    model = registry.load("models", kind)(
        filters=8, layers=3, kernel_size=3, patch_size=2, norm=norm, **options
    )
    model.build(vector["input"].shape)

    prefixes = [f"{'stlstm_layer' if kind == 'mim' else 'cell_list'}.{i}." for i in range(3)]
    if kind == "predrnnpp":
        prefixes.insert(1, "gradient_highway.")
    for index, (cell, prefix) in enumerate(zip(model.cells, prefixes, strict=True)):
        _fill(cell, vector, prefix)
        if hasattr(cell, "mim_n"):
            _fill(cell.mim_s, vector, prefix)
            _fill(cell.mim_n, vector, f"stlstm_layer_diff.{index - 1}.")
    model.head.kernel.assign(vector["conv_last.weight"].transpose(2, 3, 1, 0))
    return model, vector["input"], vector["output"]


def _fill(layer, vector, prefix):
    for ours, theirs in CONVOLUTIONS[type(layer).__name__].items():
        gates, name = ours.split(".")
        convolution = getattr(layer, gates).convolutions[name]
        convolution.kernel.assign(vector[f"{prefix}{theirs}.0.weight"].transpose(2, 3, 1, 0))
        if convolution.norm:
            convolution.norm.gamma.assign(vector[f"{prefix}{theirs}.1.weight"].transpose(1, 2, 0))
            convolution.norm.beta.assign(vector[f"{prefix}{theirs}.1.bias"].transpose(1, 2, 0))
    if hasattr(layer, "projection"):
        layer.projection.kernel.assign(vector[prefix + "conv_last.weight"].transpose(2, 3, 1, 0))
    if hasattr(layer, "peepholes"):
        both = [*np.split(vector[prefix + "ct_weight"], 2), vector[prefix + "oc_weight"]]
        layer.peepholes.assign(np.stack(both).transpose(0, 2, 3, 1))
