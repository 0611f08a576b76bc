"""Writing restored frames as they come, in the format that a name asks for."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import h5py
import imagecodecs
import numpy as np

from vp_keras.data import video_copy
from vp_keras.data.reels import Reel, Shot, quantised
from vp_keras.data.video_copy import VideoOptions
from vp_keras.data.yuv import Yuv
from vp_keras.description import Description
from vp_keras.errors import UserError
from vp_keras.files import replacing
from vp_keras.pictures import sheets

ARRAYS = ".npy", ".h5"
SUFFIXES = (*video_copy.CONTAINERS, ".yuv", ".gif", *ARRAYS)
MOST_GIF_PIXELS = 2**29  # Pillow holds them all.


class Restored(NamedTuple):
    """One frame: as it was read, as the model was given it, and as the model returned it."""

    reel: Reel
    shot: Shot
    given: np.ndarray
    answer: np.ndarray

    def array(self, limits: tuple[float, float] | None) -> np.ndarray:
        """The model's channels, or those of an array that had others, kept within `limits`."""
        if self.reel.is_array and (picture := self.picture()).shape != self.answer.shape:
            return picture.clip(*limits) if limits else picture
        return self.reel.upright(self.answer)

    def picture(self) -> np.ndarray:
        return self.reel.upright(self.shot.as_picture(self.answer - self.given))

    def yuv(self) -> Yuv:
        return self.shot.as_yuv(self.answer - self.given)


def write_arrays(path: Path, frames: Iterator[np.ndarray], leading: tuple[int, ...]) -> None:
    """Writes float32 `(*leading, H, W, C)`."""
    first = next(frames)
    shape, frames = (*leading, *first.shape), itertools.chain([first], frames)
    with replacing(path) as draft:
        if path.suffix.lower() == ".h5":
            with h5py.File(draft, "w") as group:
                array = group.create_dataset("prediction", shape, "float32")
                for place, frame in zip(np.ndindex(leading), frames, strict=True):
                    array[place] = frame
            return
        with draft.open("wb") as file:
            header = {"descr": "<f4", "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
            file.writelines(frame.astype("<f4").tobytes() for frame in frames)


def write_pictures(
    path: Path, reel: Reel, frames: Iterator[Restored], data: Description, options: VideoOptions
) -> None:
    """Writes a video or a folder of PNG files, in colour if the input was."""
    suffix = path.suffix.lower()
    if not data.pictures or data.frame_shape[-1] not in (1, 3):
        raise UserError("This run was not trained on pictures. Write a .npy or .h5 file.")
    if suffix == ".gif" and reel.length * math.prod(reel.size) > MOST_GIF_PIXELS:
        raise UserError(f"{reel.name} is too large for a GIF. Write a .mp4 file.")
    with replacing(path) as draft:
        if suffix in video_copy.CONTAINERS:
            planes = map(Restored.yuv, frames)
            video_copy.write_video(draft, planes, options, reel.original, data.time_step)
        elif suffix == ".yuv":
            with draft.open("wb") as file:
                for frame in frames:
                    file.writelines(p.tobytes() for p in Yuv.of(frame.yuv().frame(), "420").planes)
        elif suffix == ".gif":
            rate = reel.original.rate if reel.original else video_copy.as_rate(data.time_step)
            images = (sheets.to_image(quantised(frame.picture(), False)) for frame in frames)
            draft.write_bytes(sheets.gif(images, float(1 / rate)))
        else:
            draft.mkdir()
            for number, frame in enumerate(frames, start=1):
                pixels = np.ascontiguousarray(quantised(frame.picture(), reel.deep))
                (draft / f"{number:05}.png").write_bytes(imagecodecs.png_encode(pixels))
