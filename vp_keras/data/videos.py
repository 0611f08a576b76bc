"""The `videos` data set."""

from typing import Any, Literal

from vp_keras.data import video_files
from vp_keras.data.locations import chosen
from vp_keras.data.splitting import Found, SequenceDataset
from vp_keras.data.video_sets import median_step, unreadable
from vp_keras.description import Description, Layout
from vp_keras.errors import OptionError
from vp_keras.typing import Side


class Videos(SequenceDataset):
    """A video file, or a folder of them at any depth. Each file is one sequence.

    Args:
        size: `[height, width]` to resize to. Default: the files' own, which must then agree.
        channels: 3 for RGB, 1 for grey. Grey from raw YUV is its Y plane as stored.
        raw_size: `[height, width]` of raw 4:2:0 `.yuv` files whose names do not give it, as
            `clip_416x240.yuv` does.
        raw_bits: Their depth, unless their names say `10bit`.
        pattern: Reads only the files whose names match, such as `*.mp4`.
        skip_unreadable: Leave out the files that cannot be decoded, and count them.
    """

    def __init__(
        self,
        size: tuple[Side, Side] | None = None,
        channels: Literal[1, 3] = 3,
        raw_size: tuple[Side, Side] | None = None,
        raw_bits: Literal[8, 10] = 8,
        pattern: str | None = None,
        skip_unreadable: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.size = size
        self.channels = channels
        self.layout = Layout(raw_size=raw_size, raw_bits=raw_bits, pattern=pattern)
        self.skip_unreadable = skip_unreadable

    def describe(self) -> Description:
        return self._description((*self.size, self.channels)) if self.size else super().describe()

    def find(self) -> Found:
        path = self.existing_path("a video or a folder of videos")
        files = chosen(path, video_files.SUFFIXES, self.layout.pattern)
        videos, faults = video_files.decodable(files, self.size, self.channels, self.layout)
        notes = unreadable(faults, self.skip_unreadable, bool(videos))
        first, (_, shape) = next(iter(videos.items()))
        for file, (_, other) in videos.items():
            if other != shape:
                raise OptionError(
                    "size",
                    f"{first} is {shape[0]}×{shape[1]}, but {file} is {other[0]}×{other[1]}. "
                    "Set a size to resize them to.",
                )
        step, rates = median_step(map(video_files.time_step, videos))
        sequences = [video.sequence for video in videos.values()]
        return Found(sequences, self._description(shape, step), notes + rates)

    def _description(self, shape: tuple[int, ...], time_step: float | None = None) -> Description:
        lengths = {"context": self.context, "horizon": self.horizon}
        return Description.of_frames(shape, time_step=time_step, layout=self.layout, **lengths)
