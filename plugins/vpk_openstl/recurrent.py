"""OpenSTL's ConvLSTM, PredRNN, PredRNN++ and MIM."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from vp_keras.description import Description
from vp_keras.errors import UserError
from vpk_openstl.settings import Sources
from vpk_openstl.weights import Network, Slot, Tensors, count, side

TITLES = {"convlstm": "ConvLSTM", "predrnn": "PredRNN", "predrnnpp": "PredRNN++", "mim": "MIM"}

# Of each cell, our convolutions. For each, OpenSTL's name, its gates, and the memories that it
# reads, of which 0 stands for the layer's input.
CONVLSTM = {"gates.x": ("conv_x", 4, 0), "gates.h": ("conv_h", 4, 1)}
SHARED = CONVLSTM | {"gates.x": ("conv_x", 7, 0), "gates.m": ("conv_m", 3, 1)}
ST_LSTM = SHARED | {"output_gate.cm": ("conv_o", 1, 2)}
CAUSAL_LSTM = SHARED | {
    "gates.c": ("conv_c", 3, 1),
    "cascade.c": ("conv_c2m", 4, 1),
    "output_gate.m": ("conv_om", 1, 1),
}
GHU = {"gates.x": ("x_concat", 2, 1), "gates.z": ("z_concat", 2, 1)}
MIM_BLOCK = {
    "gates.x": ("conv_x_cc", 4, 1),
    "gates.h": ("conv_t_cc", 3, 1),
    "gates.m": ("conv_s_cc", 4, 1),
}
MIM_INNER = {"gates.u": ("conv_x_concat", 4, 1), "gates.v": ("conv_h_concat", 4, 1)}

UNUSED = {
    "convlstm": r"cell_list\.\d+\.(conv_o\.[01]\.(weight|bias)|conv_last\.weight)",
    "predrnnpp": r"cell_list\.\d+\.conv_o\.[01]\.(weight|bias)",
    "mim": r"stlstm_layer_diff\.\d+\.conv_last\.weight",
}
# The registered cell of OpenSTL since December 2023, and that of v0.3.0 and before.
CELLS = {
    "convlstm": {"fixed": "convlstm", "legacy": "memoryless_convlstm"},
    "predrnnpp": {"fixed": "causal_lstm", "legacy": "causal_lstm_gated_by_m"},
}


def recurrent(
    method: str, cells: str, sources: Sources, data: Description, tensors: Tensors
) -> Network:
    """`cells` is `fixed` or `legacy`."""
    stack = "stlstm_layer" if method == "mim" else "cell_list"
    first, (height, width, channels) = f"{stack}.0.conv_x", data.frame_shape
    sources.get("stride")
    widths = sources.get(
        "num_hidden",
        lambda: [
            side(tensors, f"{stack}.{0 if method == 'mim' else i}.conv_h.0.weight", 1)
            for i in range(count(tensors, stack))
        ],
    )
    kernel = sources.get("filter_size", lambda: side(tensors, f"{first}.0.weight", 2))
    norm = sources.get("layer_norm", lambda: f"{first}.1.weight" in tensors)
    patch = sources.get(
        "patch_size", lambda: max(1, math.isqrt(side(tensors, "conv_last.weight", 0) // channels))
    )
    if method != "convlstm" and len(set(widths)) > 1:
        raise UserError(f"num_hidden is {widths}, but {TITLES[method]}'s layers share one width.")

    layout = _Layout(kernel, norm, (math.ceil(height / patch), math.ceil(width / patch)))
    slots = list(layout.stack(method, widths, patch * patch * channels))
    sizes = {"kernel_size": kernel, "norm": "full" if norm else "none"}
    model = _model(method, cells, widths, sizes) | {"patch_size": patch}
    about = (
        f"{TITLES[method]} with num_hidden {','.join(map(str, widths))}, filter_size {kernel}, "
        f"patch_size {patch} and layer_norm {norm:d}"
    )
    return Network(model, slots, UNUSED.get(method, "(?!)"), about)


def _model(method: str, cells: str, widths: list[int], sizes: dict[str, Any]) -> dict[str, Any]:
    """A paper's named model where that can express it, and otherwise a list of cells."""
    if method in CELLS and (cells == "legacy" or len(set(widths)) > 1):
        stack = [{"type": CELLS[method][cells], "filters": each} | sizes for each in widths]
        if method == "predrnnpp":
            stack.insert(1, stack[0] | {"type": "ghu"})
        return {"type": "recurrent", "cell": stack}
    equations = {"equations": "openstl"} if method == "mim" else {}
    return {"type": method, "filters": widths[0], "layers": len(widths)} | equations | sizes


@dataclasses.dataclass(frozen=True)
class _Layout:
    kernel: int
    norm: bool
    grid: tuple[int, int]

    def stack(self, method: str, widths: list[int], depth: int) -> Iterator[Slot]:
        for i, filters in enumerate(widths):
            ours = f"cells.{i + 1 if method == 'predrnnpp' and i else i}"
            theirs = f"{'stlstm_layer' if method == 'mim' else 'cell_list'}.{i}"
            cell = {"convlstm": CONVLSTM, "predrnnpp": CAUSAL_LSTM}.get(method, ST_LSTM)
            if method == "mim" and i:
                cell = MIM_BLOCK
                yield from self.inner(theirs, f"{ours}.mim_s", filters)
                yield from self.inner(f"stlstm_layer_diff.{i - 1}", f"{ours}.mim_n", filters)
            for slot in self.gates(cell, theirs, ours, filters, widths[i - 1] if i else depth):
                reads_frames = slot.key == f"{theirs}.conv_x.0.weight" and not i
                yield slot._replace(colours=1) if reads_frames else slot
            if method != "convlstm":
                shape = filters, 2 * filters, 1, 1
                yield Slot(f"{theirs}.conv_last.weight", shape, f"{ours}.projection.kernel")
        if method == "predrnnpp":
            yield from self.gates(GHU, "gradient_highway", "cells.1", widths[0])
        yield Slot("conv_last.weight", (depth, widths[-1], 1, 1), "head.kernel", colours=0)

    def gates(
        self, cell: dict[str, Any], theirs: str, ours: str, filters: int, inputs: int = 0
    ) -> Iterator[Slot]:
        for attribute, (name, gates, memories) in cell.items():
            key, place = f"{theirs}.{name}", f"{ours}.{attribute.replace('.', '.convolutions.')}"
            shape = gates * filters, memories * filters or inputs, self.kernel, self.kernel
            yield Slot(f"{key}.0.weight", shape, f"{place}.kernel")
            if self.norm:
                yield Slot(f"{key}.1.weight", (shape[0], *self.grid), f"{place}.norm.gamma")
                yield Slot(f"{key}.1.bias", (shape[0], *self.grid), f"{place}.norm.beta")

    def inner(self, theirs: str, ours: str, filters: int) -> Iterator[Slot]:
        def by_gate(tensor: np.ndarray) -> np.ndarray:
            return tensor.reshape(-1, filters, *self.grid).transpose(0, 2, 3, 1)

        yield from self.gates(MIM_INNER, theirs, ours, filters)
        for name, gates in (("ct_weight", 2), ("oc_weight", 1)):
            shape = gates * filters, *self.grid
            yield Slot(f"{theirs}.{name}", shape, f"{ours}.peepholes", by_gate)
