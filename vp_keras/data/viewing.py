"""Cutting clips of one length and size from videos of any, to classify them."""

import dataclasses
import math
from collections.abc import Callable, Iterator
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from annotated_types import Ge, Le
from PIL import Image

from vp_keras.data.stored import resized
from vp_keras.encoding import brightness
from vp_keras.errors import OptionError

Views: TypeAlias = tuple[Annotated[int, Ge(1), Le(1000)], Annotated[int, Ge(1), Le(100)]]
Size = tuple[int, int]
Box = tuple[int, int, int, int]
"""Top, left, height and width."""

# Frames are kept large enough that a crop of half the area need not be enlarged.
HEADROOM = math.sqrt(2)
MAX_CLIP_BYTES = 2**30


class Reel(NamedTuple):
    """A video. `read` maps rising frame numbers to `(N, H, W, C)`: uint8, or decoded floats."""

    length: int
    read: Callable[[list[int]], np.ndarray]


@dataclasses.dataclass(frozen=True)
class Viewing:
    """Where a video's clips lie. Each field is the option of that name of `LabelledVideos`."""

    context: int
    size: Size
    channels: int
    frame_stride: int = 1
    views: Views = (1, 1)
    crop_area: tuple[float, float] = (1.0, 1.0)
    crop_aspect: tuple[float, float] = (1.0, 1.0)

    def __post_init__(self) -> None:
        most = MAX_CLIP_BYTES // (4 * math.prod(self.size) * self.channels)
        if self.context > most:
            raise OptionError("context", f"A clip is at most 1 GiB: {most:,} frames of this size.")

    @property
    def span(self) -> int:
        """The frames from a clip's first to its last. A shorter video is looped."""
        return (self.context - 1) * self.frame_stride + 1

    def kept_size(self, size: Size) -> Size:
        """What frames of `size` are shrunk to when they are read."""
        scale = min(1, HEADROOM / self._zoom(size))
        return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))

    def spaced(self, reel: Reel) -> Iterator[np.ndarray]:
        """Yields the views: evenly spaced clips, each cropped evenly along the long side."""
        clips, crops = self.views
        times = [self._times(reel, start) for start in _spaced(reel.length - self.span, clips)]
        for clip in _clips(reel, times):
            height, width = self._sides(clip.shape[1:3])
            below, beside = clip.shape[1] - height, clip.shape[2] - width
            for offset in _spaced(max(below, beside), crops):
                top, left = (offset, beside // 2) if below > beside else (below // 2, offset)
                yield self._cut(clip, (top, left, height, width))

    def middle(self, reel: Reel) -> np.ndarray:
        """Returns the one view that is central in time and in the frame."""
        return next(dataclasses.replace(self, views=(1, 1)).spaced(reel))

    def drawn(self, reel: Reel, random: np.random.Generator) -> np.ndarray:
        """Returns a training clip: a random start, and one random crop for all its frames."""
        start = int(random.integers(max(0, reel.length - self.span) + 1))
        (clip,) = _clips(reel, [self._times(reel, start)])
        area = random.uniform(*self.crop_area)
        aspect = math.exp(random.uniform(*np.log(self.crop_aspect)))
        height, width = self._sides(clip.shape[1:3], area, aspect)
        top, left = random.integers([clip.shape[1] - height + 1, clip.shape[2] - width + 1])
        return self._cut(clip, (top, left, height, width))

    def _times(self, reel: Reel, start: int) -> np.ndarray:
        return (start + self.frame_stride * np.arange(self.context)) % reel.length

    def _zoom(self, size: Size) -> float:
        """How many times larger than a clip's frame the largest crop of `size` is."""
        return min(size[0] / self.size[0], size[1] / self.size[1])

    def _sides(self, size: Size, area: float = 1.0, aspect: float = 1.0) -> Size:
        zoom, stretch = self._zoom(size) * math.sqrt(area), math.sqrt(aspect)
        height, width = round(self.size[0] * zoom / stretch), round(self.size[1] * zoom * stretch)
        return min(max(1, height), size[0]), min(max(1, width), size[1])

    def _cut(self, clip: np.ndarray, box: Box) -> np.ndarray:
        top, left, height, width = box
        return brightness(scaled(clip[:, top : top + height, left : left + width], self.size))


def scaled(frames: np.ndarray, size: Size) -> np.ndarray:
    """As `resized`, for `(T, H, W, C)`. Pictures in uint8 stay so, which is faster."""
    if frames.dtype != np.uint8 or frames.shape[1:3] == tuple(size):
        return resized(frames, size)
    planes = frames[..., 0] if frames.shape[-1] == 1 else frames
    images = (Image.fromarray(one).resize(size[::-1], Image.Resampling.BILINEAR) for one in planes)
    return np.stack(list(map(np.asarray, images))).reshape(len(frames), *size, -1)


def _spaced(spare: int, most: int) -> list[int]:
    """At most `most` different places from 0 to `spare`. One alone is in the middle."""
    count = min(most, spare + 1)
    if count <= 1:
        return [max(0, spare) // 2]
    return [round(index * spare / (count - 1)) for index in range(count)]


def _clips(reel: Reel, times: list[np.ndarray]) -> Iterator[np.ndarray]:
    """Reads the video once for all the clips."""
    wanted = np.unique(times)
    frames = reel.read(wanted.tolist())
    return (frames[np.searchsorted(wanted, each)] for each in times)
