"""Writing a forecast in the format that its name asks for."""

from fractions import Fraction
from pathlib import Path

import av
import h5py
import numpy as np

from vp_keras.errors import UserError
from vp_keras.files import replacing
from vp_keras.pictures.sheets import gif, to_bytes, to_image

SUFFIXES = (".mp4", ".gif", ".npy", ".h5")
DEFAULT_TIME_STEP = 0.1


def check_target(path: Path) -> None:
    """Refuses a name that `write` could not use, before the work of making its content."""
    if path.is_dir():
        if path.suffix.lower() in SUFFIXES or any(path.iterdir()) or path.samefile("."):
            raise UserError(f"{path} is a folder that is in use. Name a file or a new folder.")
    elif path.suffix.lower() not in SUFFIXES and (path.suffix or path.exists()):
        raise UserError(f"Cannot write {path}. Name a {', '.join(SUFFIXES)} file or a new folder.")


def write(
    path: Path, frames: np.ndarray, value_range: tuple[float, float], time_step: float | None
) -> None:
    """Writes `(T, H, W, C)` or `(B, T, H, W, C)`. In pictures, a batch's clips go side by side."""
    suffix = path.suffix.lower()
    with replacing(path) as draft:
        if suffix == ".npy":
            with draft.open("wb") as file:
                np.save(file, frames)
        elif suffix == ".h5":
            with h5py.File(draft, "w") as file:
                file["prediction"] = frames
        else:
            pixels = to_bytes(frames, value_range)
            pixels = np.concatenate(pixels, axis=2) if pixels.ndim == 5 else pixels
            time_step = time_step or DEFAULT_TIME_STEP
            if suffix == ".mp4":
                _write_mp4(draft, pixels, time_step)
            elif suffix == ".gif":
                draft.write_bytes(gif([to_image(frame) for frame in pixels], time_step))
            else:
                draft.mkdir()
                for number, frame in enumerate(pixels, start=1):
                    to_image(frame).save(draft / f"{number:05}.png")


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
