"""OpenSTL's SimVP (gSTA) and TAU."""

import itertools
import statistics
from collections.abc import Iterator

import numpy as np

from vp_keras.description import Description
from vp_keras.errors import UserError
from vpk_openstl.settings import Sources
from vpk_openstl.weights import Network, Slot, Tensors, count, side

METHODS = ("simvp", "tau")
GATE = "attn.spatial_gating_unit"
SQUEEZE = f"hid.enc.0.block.{GATE}.fc.0.weight"  # Only TAU's blocks have it.
UNUSED = r"hid\.enc\.\d+\.block\.norm[12]\.num_batches_tracked"
AFFINE = {"weight": "gamma", "bias": "beta"}
BATCH_NORM = AFFINE | {"running_mean": "moving_mean", "running_var": "moving_variance"}


def one_pass(method: str, sources: Sources, data: Description, tensors: Tensors) -> Network:
    kind = sources.get("model_type", lambda: "tau" if SQUEEZE in tensors else "gSTA")
    if kind.lower() not in ("gsta", "tau"):
        raise UserError(f"SimVP with model_type {kind} cannot be imported. These can: gSTA, tau.")
    tau, channels = kind.lower() == "tau", data.frame_shape[-1]
    first = "enc.enc.0.conv.conv.weight"
    filters = sources.get("hid_S", lambda: side(tensors, first, 0))
    hidden = sources.get("hid_T", lambda: side(tensors, "hid.enc.1.block.norm1.weight", 0))
    layers = sources.get("N_S", lambda: count(tensors, "enc.enc"))
    blocks = sources.get("N_T", lambda: count(tensors, "hid.enc"))
    encoding = sources.get("spatio_kernel_enc", lambda: side(tensors, first, 2))
    decoding = sources.get(
        "spatio_kernel_dec", lambda: side(tensors, "dec.dec.1.conv.conv.weight", 2)
    )
    ratio = sources.get("mlp_ratio", lambda: _mlp_ratio(tensors))

    slots: list[Slot] = []
    for i in range(layers):
        inputs = filters if i else channels
        slots += _unit(f"enc.enc.{i}.conv", f"encoder.{i}", inputs, filters, encoding)
        slots += _unit(f"dec.dec.{i}.conv", f"decoder.{i}", filters, filters, decoding, i % 2 == 0)
    slots[0] = slots[0]._replace(colours=1)
    folded = data.context * filters
    for j, (width, out) in enumerate(
        itertools.pairwise([folded, *[hidden] * (blocks - 1), folded])
    ):
        slots += _block(f"hid.enc.{j}.block", f"stages.{j}", width, int(width * ratio), tau)
        if out != width:
            slots += _conv(f"hid.enc.{j}.reduction", f"stages.{j}.reduction", width, out)
    slots += [s._replace(colours=0) for s in _conv("dec.readout", "readout", filters, channels)]

    model = {
        "type": "tau" if tau else "simvp",
        "filters": filters,
        "translator_filters": hidden,
        "layers": layers,
        "blocks": blocks,
        "encoder_kernel_size": encoding,
        "decoder_kernel_size": decoding,
        "mlp_ratio": ratio,
        "dropout": sources.get("drop") or 0.0,
        "drop_path": [0.01, sources.get("drop_path") or 0.0],
    }
    # The method, not the kind of block, is what adds the regulariser.
    if tau and (alpha := sources.get("alpha") if method == "tau" else 0.0) is not None:
        model["divergence_weight"] = alpha
    about = (
        f"{'TAU' if tau else 'SimVP (gSTA)'} with hid_S {filters}, hid_T {hidden}, N_S {layers}, "
        f"N_T {blocks}, kernels {encoding} and {decoding}, and mlp_ratio {ratio:g}"
    )
    return Network(model, slots, UNUSED, about)


def _mlp_ratio(tensors: Tensors) -> float:
    """Configs seldom give it. Three tensors vote, so that a faulty one is still the one named."""

    def size(name: str) -> int:
        return side(tensors, f"hid.enc.0.block.{name}", 0)

    wide = (size(f"mlp.{name}") for name in ("fc1.weight", "fc1.bias", "dwconv.dwconv.bias"))
    narrow = (size(name) for name in ("mlp.fc2.weight", "mlp.fc2.bias", "layer_scale_2"))
    return statistics.median(wide) / statistics.median(narrow)


def _unit(
    theirs: str, ours: str, inputs: int, filters: int, kernel: int, up: bool = False
) -> Iterator[Slot]:
    name, outputs = ("conv.0", 4 * filters) if up else ("conv", filters)
    yield from _conv(f"{theirs}.{name}", f"{ours}.conv", inputs, outputs, kernel)
    yield from _vectors(f"{theirs}.norm", f"{ours}.norm", AFFINE, filters)


def _block(theirs: str, ours: str, width: int, wide: int, tau: bool) -> Iterator[Slot]:
    gate = f"{theirs}.{GATE}"
    for n in (1, 2):
        yield from _vectors(f"{theirs}.norm{n}", f"{ours}.norm{n}", BATCH_NORM, width)
        yield Slot(f"{theirs}.layer_scale_{n}", (width,), f"{ours}.layer_scale_{n}")
        yield from _conv(f"{theirs}.attn.proj_{n}", f"{ours}.proj_{n}", width, width)
    yield from _depthwise(f"{gate}.conv0", f"{ours}.gate.conv0", width, 5)
    yield from _depthwise(f"{gate}.conv_spatial", f"{ours}.gate.conv_spatial", width, 7)
    yield from _conv(f"{gate}.conv1", f"{ours}.gate.conv1", width, width if tau else 2 * width)
    if tau:
        narrow = width // max(width // 16, 4)
        yield Slot(f"{gate}.fc.0.weight", (narrow, width), f"{ours}.gate.squeeze")
        yield Slot(f"{gate}.fc.2.weight", (width, narrow), f"{ours}.gate.excite")
    yield from _conv(f"{theirs}.mlp.fc1", f"{ours}.fc1", width, wide)
    yield from _depthwise(f"{theirs}.mlp.dwconv.dwconv", f"{ours}.dwconv", wide, 3)
    yield from _conv(f"{theirs}.mlp.fc2", f"{ours}.fc2", wide, width)


def _conv(theirs: str, ours: str, inputs: int, outputs: int, kernel: int = 1) -> list[Slot]:
    return [
        Slot(f"{theirs}.weight", (outputs, inputs, kernel, kernel), f"{ours}.kernel"),
        Slot(f"{theirs}.bias", (outputs,), f"{ours}.bias"),
    ]


def _depthwise(theirs: str, ours: str, width: int, kernel: int) -> list[Slot]:
    weight, bias = _conv(theirs, ours, 1, width, kernel)
    return [weight._replace(convert=lambda tensor: np.transpose(tensor, (2, 3, 0, 1))), bias]


def _vectors(theirs: str, ours: str, names: dict[str, str], width: int) -> list[Slot]:
    return [Slot(f"{theirs}.{key}", (width,), f"{ours}.{name}") for key, name in names.items()]
