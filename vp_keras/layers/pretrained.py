"""Weights that others trained, from the Hugging Face hub or a folder. Reading them runs no code."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from vp_keras.errors import UserError
from vp_keras.extras import import_extra

FILE = "model.safetensors"


def pretrained_arrays(
    shapes: Mapping[str, tuple[int, ...]], hub_model: str | None, folder: Path | None, option: str
) -> dict[str, np.ndarray]:
    """Reads the arrays named in `shapes` as float32, in the file's own layout.

    Args:
        hub_model: Such as `timm/vgg16.tv_in1k`. It is downloaded once, unless `folder` is given.
        folder: Holds `model.safetensors`. The file itself will do too.
        option: How messages name the option that gives `folder`.
    """
    safetensors = import_extra("safetensors", "pretrained")
    advice = f"Set {option} to a folder that holds {FILE}"
    advice += f" from the hub model {hub_model}." if hub_model else "."
    if folder is not None:
        path = Path(folder) if Path(folder).is_file() else Path(folder, FILE)
    elif hub_model is None:
        raise UserError(f"These weights have no download. {advice}")
    else:
        try:
            path = import_extra("huggingface_hub", "pretrained").hf_hub_download(hub_model, FILE)
        except OSError as error:
            reason = str(error).partition("\n")[0]
            raise UserError(f"{hub_model} could not be downloaded: {reason}\n{advice}") from error
    try:
        with safetensors.safe_open(path, "numpy") as file:
            arrays = {name: file.get_tensor(name).astype("float32") for name in shapes}
    except (OSError, TypeError, safetensors.SafetensorError) as error:
        raise UserError(f"{path} does not load: {error}\n{advice}") from error
    for name, shape in shapes.items():
        if arrays[name].shape != shape:
            raise UserError(f"In {path}, {name} is {arrays[name].shape}, not {shape}.\n{advice}")
    return arrays
