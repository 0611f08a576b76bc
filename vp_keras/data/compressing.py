"""Putting clean frames through a real codec."""

import itertools
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated, Any, Literal

from annotated_types import Ge, Le

from vp_keras.data.footage import Footage
from vp_keras.data.locations import CachedFrames
from vp_keras.data.pairs import PairDataset, unchanging
from vp_keras.data.yuv import Yuv
from vp_keras.errors import UserError

if TYPE_CHECKING:
    import av

LEAST_SIDE = 16  # x265 takes nothing smaller.


class Compressing(PairDataset):
    """Pairs made by compressing whole videos in 4:2:0, once, into the cache.

    Args:
        codec: `hevc` is x265, and `h264` is x264, each at its default preset.
        qp: The constant quantiser. Higher is worse.
        loop_filters: Whether deblocking and SAO are on, as they are in nearly all real video.
        b_frames: The most B-frames in a row.
        shrink: Divides the sides of the originals first, which also hides their own artefacts.
    """

    def __init__(
        self,
        codec: Literal["hevc", "h264"] = "hevc",
        qp: Annotated[int, Ge(1), Le(51)] = 37,
        loop_filters: bool = False,
        b_frames: Annotated[int, Ge(0), Le(16)] = 0,
        shrink: Annotated[float, Ge(1)] = 1,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.codec, self.shrink = codec, float(shrink)
        # With one frame at a time, the stream does not depend on the number of cores.
        self.settings = f"qp={qp}:bframes={b_frames}" + ":no-deblock=1" * (not loop_filters)
        if codec == "hevc":
            self.settings += ":no-sao=1" * (not loop_filters) + ":frame-threads=1:log-level=none"
        else:
            self.settings += ":threads=1"
        self.note = (
            f"{'HEVC' if codec == 'hevc' else 'H.264'} at QP {qp}, loop filters "
            f"{'on' if loop_filters else 'off'}, {'with' if b_frames else 'no'} B-frames."
        )

    def compressed(self, video: Footage) -> tuple[CachedFrames, CachedFrames]:
        """Returns the video after the codec, and as the codec was given it."""

        def clean() -> Iterator[Yuv]:
            for frame in video.frames():
                yield Yuv.of(frame, "420", self.shrink, most_bits=10).even()

        identity = video.source, video.reading, self.shrink
        decoded = self._round_trip(video.name, unchanging(video.name, clean()))
        return (
            self.copy(video.name, (*identity, self.codec, self.settings), decoded),
            self.copy(video.name, identity, clean()),
        )

    def _round_trip(self, name: str, frames: Iterator[Yuv]) -> Iterator[Yuv]:
        import av

        first = next(frames)
        if min(first.size) < LEAST_SIDE:
            height, width = first.size
            raise UserError(f"{name} is {height}×{width}: a codec needs {LEAST_SIDE} on each side.")
        decoder: Any = av.CodecContext.create(self.codec, "r")
        for packet in itertools.chain(self._packets(first, frames), [None]):
            for frame in decoder.decode(packet):
                yield Yuv(Yuv.of(frame).planes, first.format, first.tags)

    def _packets(self, first: Yuv, rest: Iterable[Yuv]) -> Iterator["av.Packet"]:
        import av

        library = "x265" if self.codec == "hevc" else "x264"
        encoder: Any = av.CodecContext.create(f"lib{library}", "w")
        (encoder.height, encoder.width), encoder.pix_fmt = first.size, first.format
        encoder.framerate, encoder.time_base = 25, Fraction(1, 25)
        encoder.options = {f"{library}-params": self.settings}
        for number, picture in enumerate(itertools.chain([first], rest)):
            frame = picture.frame()
            frame.pts = number
            yield from encoder.encode(frame)
        yield from encoder.encode()
