"""Videos and folders of pictures, read a frame at a time as a codec would be given them."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vp_keras.data import formats, raw_yuv, video_files
from vp_keras.data.from_frames import frame_source, series_of
from vp_keras.data.stored import Stored
from vp_keras.description import Layout
from vp_keras.errors import OptionError
from vp_keras.files import fingerprint

if TYPE_CHECKING:
    import av


class Footage(NamedTuple):
    """One video.

    Args:
        name: For messages, and for holding it out.
        source: Identifies its content.
        frames: Starts reading it.
        reading: Whatever else decides the frames, such as a raw file's size.
    """

    name: str
    source: str
    frames: Callable[[], Iterator["av.VideoFrame"]]
    reading: tuple = ()


def footage_in(path: Path, layout: Layout) -> list[Footage]:
    """Returns each video file at or below `path`, or else each series of pictures."""
    family, files, _ = formats.videos_or_frames(path, layout)
    if family == "videos":
        return [of_video(file, layout) for file in files]
    sources = [frame_source(series) for series in series_of(files)]
    return [Footage(s.name, s.origin(), functools.partial(_pictures, s)) for s in sources]


def of_video(file: Path, layout: Layout) -> Footage:
    frames = functools.partial(video_files.frames_in, file, layout)
    return Footage(str(file), fingerprint(file), frames, raw_yuv.reading(file, layout))


def as_frame(picture: np.ndarray) -> "av.VideoFrame":
    """Takes grey or RGB `(H, W, C)`, uint8 or uint16."""
    import av

    layout = video_files.PIXEL_FORMATS[picture.shape[-1], picture.dtype != np.uint8]
    pixels = picture[..., 0] if picture.shape[-1] == 1 else picture
    return av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), layout)


def _pictures(source: Stored) -> Iterator["av.VideoFrame"]:
    if source.dtype not in (np.uint8, np.uint16) or source.shape[-1] not in (1, 3):
        raise OptionError("path", f"{source.name} does not hold grey or RGB of 8 or 16 bits.")
    for index in range(source.shape[0]):
        yield as_frame(source.read(index, index + 1)[0])
