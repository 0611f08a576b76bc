"""Writing new pictures into a copy of a video, with its timing, colour, shape and sound."""

import contextlib
import io
import itertools
import logging
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any, Literal

import av
import numpy as np
from annotated_types import Ge, Le

from vp_keras.components import Component
from vp_keras.data import raw_yuv, video_files
from vp_keras.data.compressing import LEAST_SIDE
from vp_keras.data.yuv import Yuv
from vp_keras.description import Layout
from vp_keras.errors import UserError

CONTAINERS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska"}
DEFAULT_RATE = Fraction(25)


class Original:
    """What a video file says beside its pixels.

    Args:
        stamps: Each decoded frame's time, if it has one, and duration.

    Attributes:
        times: When each frame starts and the last one ends, in units of `tick` seconds.
        matrix: How players turn and mirror the picture.
        turns: The quarter turns in that.
        aspect: A pixel's width over its height.
        start: The seconds that are taken off all times. A broadcast's clock starts anywhere.
    """

    def __init__(self, file: Path, layout: Layout, stamps: list[tuple[int | None, int]]) -> None:
        self.file, self.layout = file, layout
        with video_files.opened(file, layout) as container:
            video: Any = container.streams.video[0]
            self.tick, self.aspect = video.time_base, video.sample_aspect_ratio
            self.rate = video.average_rate or video.guessed_rate or DEFAULT_RATE
            broadcast = av.format.Flags.ts_discont in av.format.Flags(container.format.flags)
            self.start = Fraction((broadcast and container.start_time) or 0, av.time_base)
            first = next(container.decode(video))
            self.turns, matrix = (
                round(first.rotation / 90) % 4,
                first.side_data.get("DISPLAYMATRIX"),
            )
            self.matrix = matrix and np.frombuffer(bytes(matrix), "int32").tolist()
        if raw_yuv.is_raw(file):
            self.rate = as_rate(video_files.time_step(file))
            self.tick = 1 / self.rate
        self.times = self._times(stamps)

    def _times(self, stamps: list[tuple[int | None, int]]) -> list[int]:
        step, start = max(1, round(1 / (self.rate * self.tick))), round(self.start / self.tick)
        given = [time for time, _ in stamps if time is not None]
        # Decoders give frames in order, but AVI's stamps for them are shuffled.
        if len(given) < len(stamps) or len(set(given)) < len(given):
            given = _advancing([time for time, _ in stamps], step)
        times = [time - start for time in sorted(given)]
        return [*times, times[-1] + (stamps[-1][1] or step)]


def _advancing(times: list[int | None], step: int) -> list[int]:
    """Puts each frame that has no time, or no later one, a step after the frame before."""
    found = [times[0] or 0]
    for time in times[1:]:
        found.append(time if time is not None and time > found[-1] else found[-1] + step)
    return found


def as_rate(time_step: float | None) -> Fraction:
    return Fraction(1 / time_step).limit_denominator(1001) if time_step else DEFAULT_RATE


class VideoOptions(Component):
    """How a restored video is encoded.

    Args:
        codec: 12-bit video is always `hevc`.
        qp: The constant quantiser. 0 is lossless, which fewer players can read.
    """

    def __init__(
        self, codec: Literal["h264", "hevc"] = "h264", qp: Annotated[int, Ge(0), Le(51)] = 4
    ) -> None:
        self.codec, self.qp = codec, qp

    def stream(self, output: Any, first: Yuv, rate: Fraction, tick: Fraction) -> Any:
        # Psycho-visual tuning adds error on purpose. B-frames would blur the last frame's length.
        if self.codec == "h264" and first.bits <= 10:
            library, settings = "x264", f"qp={self.qp}:psy=0"
        elif min(first.size) < LEAST_SIDE:
            raise UserError(f"HEVC needs {LEAST_SIDE} pixels on each side. Write a .npy file.")
        else:
            quality = f"qp={self.qp}" if self.qp else "lossless=1"
            library, settings = "x265", f"{quality}:psy-rd=0:log-level=none"
        if first.tags["color_range"]:  # Or else a limited range is only implied.
            settings += ":videoformat=component"
        options = {f"{library}-params": f"{settings}:bframes=0"}
        stream = output.add_stream(f"lib{library}", rate, options, time_base=tick)
        (stream.height, stream.width), stream.pix_fmt = first.size, first.format
        for tag, value in first.tags.items():
            setattr(stream.codec_context, tag, value)
        if library == "x265" and output.format.name != "matroska":
            stream.codec_tag = "hvc1"  # Apple's players read no other.
        return stream


def write_video(
    path: Path,
    frames: Iterable[Yuv],
    options: VideoOptions,
    original: Original | None,
    time_step: float | None,
) -> None:
    """Writes one of `CONTAINERS`. Without an `original`, frames are `time_step` apart."""
    rate = original.rate if original else as_rate(time_step)
    tick, times = (original.tick, original.times) if original else (1 / rate, itertools.count())
    rest = (_encodable(frame, keep_chroma=bool(original)) for frame in frames)
    first = next(rest)
    durations: dict[int, int] = {}
    with contextlib.ExitStack() as held:
        container = CONTAINERS[path.suffix.lower()]
        output: Any = held.enter_context(av.open(str(path.absolute()), "w", container))
        video = options.stream(output, first, rate, tick)
        others = _Others(original, output, video, held) if original else None

        def put(frame: av.VideoFrame | None) -> None:
            for packet in video.encode(frame):
                packet.duration = durations.pop(packet.pts)
                if others:
                    others.copy_until(packet.pts * tick)
                output.mux(packet)

        every = zip(itertools.chain([first], rest), itertools.pairwise(times), strict=False)
        for picture, (start, end) in every:
            frame, durations[start] = picture.frame(), end - start
            frame.pts, frame.time_base = start, tick
            put(frame)
        put(None)
        if others:
            others.copy_until(float("inf"))


def _encodable(frame: Yuv, keep_chroma: bool) -> Yuv:
    """Keeps luma as it is. Grey and stills become 4:2:0, which plays everywhere."""
    chroma = frame.format[3:6] if keep_chroma and len(frame.planes) > 1 else "420"
    height, width = frame.size
    if chroma not in ("420", "422") or width % 2 or (height % 2 and chroma == "420"):
        chroma = "444"
    return frame if chroma in frame.format else Yuv.of(frame.frame(), chroma)


def _holds(container: str, stream: Any) -> bool:
    """Tries it, since QuickTime lists codecs that it then refuses, such as Opus."""
    try:
        with av.open(io.BytesIO(), "w", container) as trial:
            trial.add_stream_from_template(stream)
            trial.start_encoding()
    except (ValueError, av.FFmpegError):
        return False
    return True


class _Others:
    """Carries an original's shape, titles, sound and subtitles over to `output`."""

    def __init__(
        self, original: Original, output: Any, video: Any, held: contextlib.ExitStack
    ) -> None:
        source: Any = held.enter_context(video_files.opened(original.file, original.layout))
        self.output, self.start = output, original.start
        video.set_display_matrix(original.matrix)
        if original.aspect:
            video.codec_context.sample_aspect_ratio = original.aspect
        output.metadata.update(source.metadata)
        output.set_chapters(source.chapters())
        self.streams: dict[int, tuple[Any, bool]] = {}
        for stream in (*source.streams.audio, *source.streams.subtitles):
            self._add(stream)
        self.packets = self._packets(source)
        self.next = next(self.packets, None)

    def copy_until(self, seconds: Fraction | float) -> None:
        while self.next is not None and self.next.dts * self.next.time_base <= seconds:
            self.output.mux(self.next)
            self.next = next(self.packets, None)

    def _add(self, stream: Any) -> None:
        codec = stream.codec_context and stream.codec_context.codec.canonical_name
        message = f"This container cannot hold the {stream.type} in {codec}, so it %s. Try .mkv."
        if copied := codec and _holds(self.output.format.name, stream):
            target = self.output.add_stream_from_template(stream)
        elif codec and stream.type == "audio":
            target = self.output.add_stream("aac", 48_000, layout=f"{stream.channels}c")
            target.bit_rate = 96_000 * stream.channels
            logging.getLogger(__name__).warning(message, "becomes AAC")
        else:
            logging.getLogger(__name__).warning(message, "is left out")
            return
        target.metadata.update(stream.metadata)
        target.disposition = stream.disposition
        self.streams[stream.index] = target, copied

    def _packets(self, source: Any) -> Iterator[Any]:
        for packet in source.demux(*self.streams) if self.streams else ():
            target, copied = self.streams[packet.stream.index]
            if packet.dts is not None:
                shift = round(self.start / packet.time_base)
                packet.pts = (packet.dts if packet.pts is None else packet.pts) - shift
                packet.dts -= shift
            if not copied:
                # The last packet is empty, and flushes the decoder.
                for frame in (*packet.decode(), *[None] * (not packet.size)):
                    yield from target.encode(frame)
            elif packet.size and packet.dts is not None:
                packet.stream = target
                yield packet
