"""The clips that a checkpoint was trained on."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from vp_keras.description import Description, Layout
from vp_keras.encoding import Encoding
from vp_keras.errors import UserError
from vpk_openstl.settings import Sources

ARRAYS = {"type": "arrays", "axes": "NTHWC"}


class Known(NamedTuple):
    """One of OpenSTL's data sets: its `in_shape`, its horizon, and our `data` section for it."""

    shape: tuple[int, int, int, int]
    horizon: int
    section: dict[str, Any] = ARRAYS


KTH = Known((10, 1, 128, 128), 20, {"type": "kth"})
KNOWN = {
    "mmnist": Known((10, 1, 64, 64), 10, {"type": "moving_mnist", "digits": "mnist"}),
    "mfmnist": Known((10, 1, 64, 64), 10),
    "mmnist_cifar": Known((10, 3, 64, 64), 10),
    "kth": KTH,
    "kth20": KTH,
    "kth40": KTH._replace(horizon=40),
    "taxibj": Known((4, 2, 32, 32), 4, {"type": "taxibj"}),
    "human": Known((4, 3, 256, 256), 4, {"type": "human36m", "protocol": "openstl"}),
    "kitticaltech": Known((10, 3, 128, 160), 1, {"type": "kitti"}),
}
# How the names of the sets that are not on [0, 1] begin.
STANDARDISED = "weather", "sevir", "kinetics"
# Its dataset.npz is on [-1, 1], which OpenSTL maps to [0, 1].
TAXIBJ = {
    "pictures": False,
    "encoding": Encoding(gain=0.5, offset=0.5),
    "layout": Layout(axes="NTCHW", key="X_test"),
}


def name_in_paths(checkpoint: Path, config: Path | None) -> dict[str, dict[str, str]]:
    """Returns a source of `dataname`: `configs/kth/MIM.py`, or `kth20_mim_one_ep100.pth`."""
    for name in sorted([*KNOWN, *STANDARDISED], key=len, reverse=True):
        if config and f"/configs/{name}/" in config.absolute().as_posix():
            return {"the config's folder": {"dataname": name}}
        if re.match(rf"{name}\d*_", checkpoint.name):
            return {"the checkpoint's name": {"dataname": name}}
    return {}


def clips(sources: Sources) -> tuple[Description, dict[str, Any]]:
    """Returns their description, and a recipe's `data` section that lacks only their path."""
    known = KNOWN.get(sources.get("dataname"))
    if not (shape := sources.get("in_shape") or (known and known.shape)):
        raise UserError(
            "Nothing gives the frames' shape. Pass the experiment's model_param.json as --config, "
            f"or add in_shape=[T,C,H,W], or dataname=NAME with one of: {', '.join(KNOWN)}."
        )
    frames, channels, height, width = shape
    context = sources.get("pre_seq_length") or frames
    if not (horizon := sources.get("aft_seq_length")):
        total = sources.get("total_length")
        horizon = total - context if total else known.horizon if known else context
    if horizon < 1:
        raise UserError(f"total_length must be over pre_seq_length, which is {context}.")

    # OpenSTL's default name stays in the settings of those who bring their own loaders.
    section = known.section if known and known.shape[1:] == shape[1:] else ARRAYS
    facts = TAXIBJ if section["type"] == "taxibj" else {}
    data = Description.of_frames(
        (height, width, channels), context=context, horizon=horizon, **facts
    )
    return data, section
