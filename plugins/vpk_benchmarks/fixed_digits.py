"""PredRNN's fixed clips of Moving MNIST."""

import functools
import zipfile
from pathlib import Path

import numpy as np

from vp_keras.data import ArrayFile, Sequence, Span
from vp_keras.encoding import brightness
from vp_keras.errors import OptionError, UserError

FILES = {
    "train": "moving-mnist-train.npz",
    "validation": "moving-mnist-valid.npz",
    "test": "moving-mnist-test.npz",
}


def fixed_clips(path: Path, size: tuple[int, int]) -> list[Sequence]:
    """Returns each clip's context joined to its target, or none without the file."""
    if not path.exists():
        return []
    inputs = ArrayFile(path, "input_raw_data")
    try:
        with np.load(path, allow_pickle=False) as file:
            clips, apart = file["clips"].astype(int), len(file["dims"]) == 2
    except (KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise UserError(f"{path} needs the arrays `clips` and `dims`: {error}") from error
    targets = ArrayFile(path, "output_raw_data") if apart else inputs
    if not inputs.shape[1:] == targets.shape[1:] == (1, *size):
        raise OptionError("size", f"{path} is shaped {inputs.shape}, not (frames, 1, *{size}).")
    ends = np.array([[inputs.shape[0]], [targets.shape[0]]])
    if clips.shape[::2] != (2, 2) or (clips < 0).any() or (clips.sum(-1) > ends).any():
        raise UserError(f"{path} must have `clips` of (2, N, 2) that lie within its frames.")

    def read(clip: int, start: int, stop: int) -> np.ndarray:
        (first, seen), (later, unseen) = clips[:, clip]
        frames = np.concatenate([inputs[first : first + seen], targets[later : later + unseen]])
        return brightness(np.moveaxis(frames[start:stop], 1, -1))

    return [
        Sequence(
            str(path), Span(f"{inputs.fingerprint}:{clip}", 0, count), functools.partial(read, clip)
        )
        for clip, count in enumerate(clips[..., 1].sum(0).tolist())
    ]
