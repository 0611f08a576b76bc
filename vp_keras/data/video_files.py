"""Decoding video files, once."""

import collections
import hashlib
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from vp_keras.data import raw_yuv
from vp_keras.data.dataset import Span
from vp_keras.data.locations import cached_frames
from vp_keras.data.sequences import Sequence
from vp_keras.description import Layout
from vp_keras.encoding import brightness
from vp_keras.errors import UserError
from vp_keras.files import fingerprint

if TYPE_CHECKING:
    import av

SUFFIXES = frozenset(
    {".3gp", ".avi", ".flv", ".gif", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts"}
    | {".ogv", ".ts", ".webm", ".wmv", ".y4m", ".yuv"}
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
    videos, faults = decodable(files, size, channels, Layout())
    if faults:
        raise UserError("\n".join(faults))
    return list(videos.values())


def decodable(
    files: list[Path], size: Size | None, channels: int, layout: Layout
) -> tuple[dict[Path, Video], list[str]]:
    """Returns the files that decode, and what is wrong with each of the others."""
    videos, faults = {}, []
    for file in files:
        try:
            videos[file] = _cached(file, size, channels, layout)
        except UserError as error:
            faults.append(str(error))
    return videos, faults


def last_frames(file: Path, count: int, size: Size, channels: int, layout: Layout) -> np.ndarray:
    """Returns at most the last `count` frames, float32 `(T, H, W, C)` on [0, 1]."""
    last = collections.deque(frames_in(file, layout), maxlen=count)
    return brightness(np.stack([pixels_of(file, frame, size, channels) for frame in last]))


def first_frames(file: Path, count: int, layout: Layout) -> list[np.ndarray]:
    """Returns at most the first `count` frames in RGB, each `(H, W, 3)` on [0, 1]."""
    first = itertools.islice(frames_in(file, layout), count)
    return [brightness(pixels_of(file, frame, None, 3)) for frame in first]


def time_step(file: Path) -> float | None:
    """Returns the seconds between frames of a file that is known to decode."""
    if raw_yuv.is_raw(file):
        rate: Any = raw_yuv.frame_rate(file)
    else:
        with opened(file, Layout()) as container:
            rate = container.streams.video[0].average_rate
    return float(1 / rate) if rate else None


def stream_digest(file: Path) -> str:
    """Identifies a video that is known to decode, whatever its container, tags and sound."""
    found = hashlib.sha256()
    with opened(file, Layout()) as container:
        for packet in container.demux(container.streams.video[0]):
            found.update(bytes(packet))
    return found.hexdigest()[:16]


def opened(file: Path, layout: Layout) -> "av.container.InputContainer":
    import av

    # A playlist can name other places to read. Only local files are allowed.
    options, demuxer = {"protocol_whitelist": "file"}, None
    if raw_yuv.is_raw(file):
        options, demuxer = options | raw_yuv.demuxer_options(file, layout), "rawvideo"
    return av.open(str(file.absolute()), "r", demuxer, options, metadata_errors="replace")


def frames_in(file: Path, layout: Layout) -> Iterator["av.VideoFrame"]:
    """Yields the frames as they are stored, and refuses a file that is damaged or cut short."""
    import av

    def refusal(reason: str) -> UserError:
        return UserError(f"{file} cannot be decoded: {reason}. Repair or remove it.")

    count, end = 0, 0.0
    try:
        with opened(file, layout) as container:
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


def pixels_of(file: Path, frame: "av.VideoFrame", size: Size | None, channels: int) -> np.ndarray:
    """Returns the upright picture `(H, W, C)`: uint8, or uint16 if it has more than 8 bits."""
    from av.video.reformatter import ColorRange

    turns = round(frame.rotation / 90) % 4
    height, width = size[:: -1 if turns % 2 else 1] if size else (frame.height, frame.width)
    layout = PIXEL_FORMATS[channels, frame.format.components[0].bits > 8]
    if channels == 1 and raw_yuv.is_raw(file):
        frame.color_range = ColorRange.JPEG  # So that Y is not stretched from 16-235.
    pixels = frame.reformat(width, height, layout, interpolation="BILINEAR").to_ndarray()
    return np.rot90(pixels.reshape(height, width, channels), turns)


def _cached(file: Path, size: Size | None, channels: int, layout: Layout) -> Video:
    def decode() -> Iterator[np.ndarray]:
        forms = set()
        for count, frame in enumerate(frames_in(file, layout), start=1):
            pixels = pixels_of(file, frame, size, channels)
            forms.add((pixels.shape, pixels.dtype))
            if len(forms) > 1:
                raise UserError(f"{file} changes size or depth at frame {count}. Set data.size.")
            yield pixels[None]

    source = fingerprint(file)
    raw = raw_yuv.reading(file, layout)
    copy = cached_frames((CACHE_VERSION, source, size, channels, *raw), decode())

    def read(start: int, stop: int) -> np.ndarray:
        return brightness(copy.read(start, stop))

    return Video(Sequence(str(file), Span(source, 0, copy.shape[0]), read), copy.shape[1:])
