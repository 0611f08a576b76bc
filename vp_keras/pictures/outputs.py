"""Writing a forecast in the format that its name asks for."""

from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import h5py
import numpy as np
import tifffile

from vp_keras.description import Description
from vp_keras.errors import UserError
from vp_keras.files import replacing
from vp_keras.pictures.sheets import gif, to_bytes, to_image
from vp_keras.times import UNIX, utc

SUFFIXES = (".mp4", ".gif", ".npy", ".h5")
DEFAULT_TIME_STEP = 0.1
LONGEST_TIME_STEP = 2.0  # Slower series, such as radar, play as a time lapse.
TIME_LAPSE_STEP = 0.25


def check_target(path: Path) -> None:
    """Refuses a name that `write` could not use, before the work of making its content."""
    if path.is_dir():
        if path.suffix.lower() in SUFFIXES or any(path.iterdir()) or path.samefile("."):
            raise UserError(f"{path} is a folder that is in use. Name a file or a new folder.")
    elif path.suffix.lower() not in SUFFIXES and (path.suffix or path.exists()):
        raise UserError(f"Cannot write {path}. Name a {', '.join(SUFFIXES)} file or a new folder.")


def write(path: Path, frames: np.ndarray, data: Description, times: np.ndarray | None) -> None:
    """Writes `(T, H, W, C)` or `(B, T, H, W, C)`. In pictures, a batch's clips go side by side.

    Args:
        times: The Unix seconds that the frames are for, `(T,)` or `(B, T)`.
    """
    suffix = path.suffix.lower()
    with replacing(path) as draft:
        if suffix == ".npy":
            with draft.open("wb") as file:
                np.save(file, frames)
        elif suffix == ".h5":
            _write_hdf5(draft, frames, data, times)
        elif suffix not in SUFFIXES and not data.pictures:
            _write_tiffs(draft, frames, times)
        else:
            pixels = to_bytes(frames, data.shown_range)
            pixels = np.concatenate(pixels, axis=2) if pixels.ndim == 5 else pixels
            time_step = data.time_step or DEFAULT_TIME_STEP
            time_step = time_step if time_step <= LONGEST_TIME_STEP else TIME_LAPSE_STEP
            if suffix == ".mp4":
                _write_mp4(draft, pixels, time_step)
            elif suffix == ".gif":
                draft.write_bytes(gif([to_image(frame) for frame in pixels], time_step))
            else:
                draft.mkdir()
                for number, frame in enumerate(pixels, start=1):
                    to_image(frame).save(draft / f"{number:05}.png")


def _write_hdf5(path: Path, frames: np.ndarray, data: Description, times: Any) -> None:
    with h5py.File(path, "w") as file:
        prediction = file.create_dataset("prediction", data=frames)
        labels = ("sample", "time", "y", "x", "channel")[-frames.ndim :]
        for dimension, label in zip(prediction.dims, labels, strict=True):
            dimension.label = label
        if data.units:
            prediction.attrs["units"] = data.units
        if times is not None:
            file.create_dataset("time", data=times).attrs["units"] = UNIX


def _write_tiffs(folder: Path, frames: np.ndarray, times: Any) -> None:
    """Writes float32 frames named by their time or number, with a folder for each clip."""
    folder.mkdir()
    for index, item in enumerate(frames):
        name = f"{index + 1:05}"
        if frames.ndim == 5:
            _write_tiffs(folder / name, item, None if times is None else times[index])
            continue
        if times is not None and np.all(times % 1 == 0):
            name = f"{utc(times[index]):%Y%m%dT%H%M%SZ}"
        planes = "contig" if item.shape[-1] > 1 else None
        pixels = item if planes else item[..., 0]
        tifffile.imwrite(
            folder / f"{name}.tif", pixels, photometric="minisblack", planarconfig=planes
        )


def _write_mp4(path: Path, pixels: np.ndarray, time_step: float) -> None:
    _, height, width, _ = pixels.shape
    with av.open(str(path.absolute()), "w", format="mp4") as container:
        rate = Fraction(1 / time_step).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, options={"crf": "12"})
        stream.height, stream.width = height, width
        # 4:2:0 plays everywhere, but has no odd sizes.
        stream.pix_fmt = "yuv444p" if height % 2 or width % 2 else "yuv420p"
        for frame in pixels:
            rgb = np.ascontiguousarray(np.broadcast_to(frame, (height, width, 3)))
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        container.mux(stream.encode())
