"""Reading the frames that a forecast continues."""

import logging
from pathlib import Path

import numpy as np

from vp_keras.data import video_files
from vp_keras.data.array_files import ArrayFile
from vp_keras.description import Description
from vp_keras.errors import UserError

# Pictures this bright are on another scale, such as 0-255, rather than overshooting 1.
BRIGHTEST = 10


def context_from_file(path: Path, data: Description) -> tuple[np.ndarray, float | None]:
    """Returns a file's last frames in the data's units, and the seconds between them."""
    if not path.is_file():
        raise UserError(f"{path} is not a file. Give a video or a .npy array.")
    if path.suffix.lower() == ".npy":
        return context_from_array(ArrayFile(path), data, str(path)), data.time_step
    height, width, channels = data.frame_shape
    if not data.pictures or channels not in (1, 3):
        raise UserError(f"This run was not trained on pictures. Give a .npy array, not {path}.")
    frames = video_files.last_frames(path, data.context, (height, width), channels, data.layout)
    return context_from_array(frames, data, str(path)), video_files.time_step(path)


def context_from_array(stored: np.ndarray | ArrayFile, data: Description, name: str) -> np.ndarray:
    """Checks `(T, H, W, C)` or `(B, T, H, W, C)`, and returns its last frames in data's units."""
    shape, channels = stored.shape, data.frame_shape[-1]
    if len(shape) not in (4, 5) or shape[-1] != channels or 0 in shape:
        raise UserError(
            f"{name} is shaped {shape}, not (T, H, W, {channels}) or (B, T, H, W, {channels})."
        )
    if shape[-4] < data.context:
        raise UserError(f"{name} has {shape[-4]} frames, but a forecast needs {data.context}.")
    frames = data.decode(stored[..., -data.context :, :, :, :])
    if not np.isfinite(frames).all():
        raise UserError(f"{name} has NaN or infinity in its last {data.context} frames.")
    low, high = frames.min(), frames.max()
    if low < data.range[0] or high > data.range[1]:
        fault = f"{name} goes from {low:g} to {high:g}, but the run's range is {list(data.range)}."
        if data.pictures and high > BRIGHTEST:
            raise UserError(f"{fault} Give floats on [0, 1], or uint8.")
        logging.getLogger(__name__).warning(fault)
    return frames
