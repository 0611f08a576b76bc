"""Decoding video files, once."""

import collections
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from vp_keras.data.array_files import ArrayFile
from vp_keras.data.dataset import Span
from vp_keras.data.locations import cache_file
from vp_keras.data.sequences import Sequence
from vp_keras.data.values import brightness
from vp_keras.errors import UserError
from vp_keras.files import fingerprint, replacing

SUFFIXES = frozenset(
    {".3gp", ".avi", ".flv", ".gif", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts"}
    | {".ogv", ".ts", ".webm", ".wmv", ".y4m"}
)
PIXEL_FORMATS = {
    (1, False): "gray",
    (1, True): "gray16le",
    (3, False): "rgb24",
    (3, True): "rgb48le",
}
# Raise it whenever the same file would decode to other values.
CACHE_VERSION = 1

Size = tuple[int, int]


class Video(NamedTuple):
    sequence: Sequence
    frame_shape: tuple[int, ...]


def decoded(files: list[Path], size: Size | None, channels: int) -> list[Video]:
    """Decodes each file into the cache, unless it is there. Names every file that fails."""
    videos, faults = [], []
    for file in files:
        try:
            videos.append(_cached(file, size, channels))
        except UserError as error:
            faults.append(str(error))
    if faults:
        raise UserError("\n".join(faults))
    return videos


def last_frames(file: Path, count: int, size: Size, channels: int) -> np.ndarray:
    """Returns at most the last `count` frames, float32 `(T, H, W, C)` on [0, 1]."""
    last = collections.deque(_frames(file), maxlen=count)
    return brightness(np.stack([_pixels(frame, size, channels) for frame in last]))


def time_step(file: Path) -> float | None:
    """Returns the seconds between frames of a file that is known to decode."""
    with _open(file) as container:
        rate = container.streams.video[0].average_rate
    return float(1 / rate) if rate else None


def _open(file: Path) -> av.container.InputContainer:
    # A playlist can name other places to read. Only local files are allowed.
    options = {"protocol_whitelist": "file"}
    return av.open(str(file.absolute()), options=options, metadata_errors="replace")


def _frames(file: Path) -> Iterator[av.VideoFrame]:
    def refusal(reason: str) -> UserError:
        return UserError(f"{file} cannot be decoded: {reason}. Repair or remove it.")

    count, end = 0, 0.0
    try:
        with _open(file) as container:
            if not container.streams.video:
                raise refusal("it has no video stream")
            video = container.streams.video[0]
            for packet in container.demux():
                if (stamp := packet.pts or packet.dts) and packet.time_base:
                    end = max(end, float((stamp + (packet.duration or 0)) * packet.time_base))
                if packet.stream is not video:
                    continue
                for frame in video.decode(packet):
                    if packet.is_corrupt or frame.is_corrupt:
                        raise refusal(f"it is damaged or cut short at frame {count + 1}")
                    count += 1
                    yield frame
            promised = (container.duration or 0) / av.time_base
    except av.FFmpegError as error:
        raise refusal(str(error.strerror)) from error
    if not count:
        raise refusal("it has no frames")
    if 0 < end < 0.9 * promised - 0.25:
        raise refusal(f"it is cut short, ending at {end:.1f} s of {promised:.1f} s")


def _pixels(frame: av.VideoFrame, size: Size | None, channels: int) -> np.ndarray:
    """Returns the upright picture `(H, W, C)`: uint8, or uint16 if it has more than 8 bits."""
    turns = round(frame.rotation / 90) % 4
    height, width = size[:: -1 if turns % 2 else 1] if size else (frame.height, frame.width)
    layout = PIXEL_FORMATS[channels, frame.format.components[0].bits > 8]
    pixels = frame.reformat(width, height, layout, interpolation="BILINEAR").to_ndarray()
    return np.rot90(pixels.reshape(height, width, channels), turns)


def _cached(file: Path, size: Size | None, channels: int) -> Video:
    source = fingerprint(file)
    copy = cache_file(CACHE_VERSION, source, size, channels)
    if not copy.exists():
        with replacing(copy) as draft:
            _decode_into(draft, file, size, channels)
    array = ArrayFile(copy)
    count, *frame_shape = array.shape

    def read(start: int, stop: int) -> np.ndarray:
        return brightness(array[start:stop])

    return Video(Sequence(str(file), Span(source, 0, count), read), tuple(frame_shape))


def _decode_into(target: Path, file: Path, size: Size | None, channels: int) -> None:
    """Streams frames into a `.npy` file, whose header leaves room for the count to grow."""
    header: dict = {}
    with target.open("wb") as out:
        for count, frame in enumerate(_frames(file), start=1):
            pixels = _pixels(frame, size, channels)
            if count == 1:
                header = np.lib.format.header_data_from_array_1_0(pixels[None].copy())
                np.lib.format.write_array_header_1_0(out, header)
            elif (pixels.shape, pixels.dtype.str) != (header["shape"][1:], header["descr"]):
                raise UserError(f"{file} changes size or depth at frame {count}. Set data.size.")
            out.write(pixels.tobytes())
        out.seek(0)
        header["shape"] = (count, *pixels.shape)
        np.lib.format.write_array_header_1_0(out, header)
