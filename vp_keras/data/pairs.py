"""Degraded videos beside their originals, and the clips cut from them."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal

import numpy as np

from vp_keras.data.dataset import Clips, Dataset, Span, Splits
from vp_keras.data.footage import Footage
from vp_keras.data.locations import CachedFrames, cached_frames
from vp_keras.data.sequences import Sequence
from vp_keras.data.splitting import HeldOut, SequenceDataset
from vp_keras.data.yuv import Yuv
from vp_keras.description import Description, Field, Layout
from vp_keras.encoding import brightness
from vp_keras.errors import UserError
from vp_keras.typing import Batch, FrameCount, Side

# Raise it whenever the same files would give another copy.
CACHE_VERSION = 1
PLACES = 2**30  # Keeps the draws of a crop's place apart from those of the clips' order.


@dataclasses.dataclass(frozen=True)
class Pair:
    """Successive frames of a degraded video, and of its original.

    Args:
        name: For scores and messages.
        span: Which frames of which original, so that no QP makes a seen video look new.
        copies: Returns the whole degraded video and its original.
        only: The one frame of the span that is trained on and scored. Default: every frame.
    """

    name: str
    span: Span
    copies: Callable[[], tuple[CachedFrames, CachedFrames]]
    only: int | None = None

    @classmethod
    def whole(cls, original: Footage, degraded: CachedFrames, clean: CachedFrames) -> "Pair":
        span = Span(original.source, 0, clean.shape[0])
        return cls(original.name, span, lambda: (degraded, clean))

    def __len__(self) -> int:
        return self.span.stop - self.span.start

    @property
    def centres(self) -> range:
        return range(len(self)) if self.only is None else range(self.only, self.only + 1)

    def videos(self) -> list[np.ndarray]:
        """Maps the degraded frames and the clean ones into memory: integers `(T, H, W, C)`."""
        _, start, stop = self.span
        whole = (np.memmap(c.path, c.dtype, "r", c.offset, c.shape) for c in self.copies())
        return [np.asarray(video[start:stop]) for video in whole]


class PairClips(Clips):
    """A crop around each frame of some pairs, whose end frames repeat as they do in inference.

    Scoring reads whole frames from `pairs` instead.
    """

    def __init__(self, pairs: list[Pair], length: int, crop: tuple[int, int]) -> None:
        self.pairs, self.length, self.crop = pairs, length, crop
        self.spans = [pair.span for pair in pairs]
        self.ends = np.cumsum([len(pair.centres) for pair in pairs])

    def __len__(self) -> int:
        return int(self.ends[-1])

    def draw(self, number: int, seed: int) -> Batch:
        place = np.random.default_rng([seed, number, PLACES]).random(2)
        return self._cropped(self.drawn_index(number, seed), place)

    def locate(self, index: int) -> tuple[Pair, int]:
        """Returns the pair that a clip is from, and its centre frame."""
        which = int(np.searchsorted(self.ends, index, side="right"))
        return self.pairs[which], self.pairs[which].centres[index - self.ends[which]]

    def __getitem__(self, index: int) -> Batch:
        return self._cropped(index, np.array([0.5, 0.5]))

    def _cropped(self, index: int, place: np.ndarray) -> Batch:
        """`place` is the share of the spare rows above the crop, and of the columns to its left."""
        pair, centre = self.locate(index)
        first = centre - self.length // 2
        times = np.arange(first, first + self.length).clip(0, len(pair) - 1)
        videos = pair.videos()
        spare = np.subtract(videos[0].shape[1:3], self.crop)
        top, left = ((spare.clip(0) + 1) * place).astype(int)
        parts = [v[times, top : top + self.crop[0], left : left + self.crop[1]] for v in videos]
        if spare.min() < 0:
            margins = [(0, 0), *((0, max(0, -short)) for short in spare), (0, 0)]
            parts = [np.pad(part, margins, "symmetric") for part in parts]
        return {"frames": brightness(parts[0]), "clean": brightness(parts[1])}


class PairDataset(Dataset):
    """Degraded videos and their originals, which may differ in size.

    Args:
        channels: 1 for luma, which is the Y plane as it is stored; 3 for RGB.
        crop: `[height, width]` of the training clips, taken from anywhere in the frame. A smaller
            video is mirrored to fill it. Scoring and prediction use whole frames.
        context: Frames in a training clip.
    """

    layout = Layout()

    def __init__(
        self,
        channels: Literal[1, 3] = 1,
        crop: tuple[Side, Side] = (80, 80),
        context: FrameCount = 7,
        horizon: Literal[0] = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(context=context, horizon=horizon, **kwargs)
        self.channels = channels
        self.crop = crop

    def describe(self) -> Description:
        shape = None, *self.crop, self.channels
        fields = {"frames": Field(shape, "observed"), "clean": Field(shape, "target")}
        return Description(fields, self.context, 0, layout=self.layout, task="restoration")

    def clips(self, pairs: list[Pair]) -> PairClips:
        return PairClips(pairs, self.context, self.crop)

    def copy(self, name: str, identity: tuple, frames: Iterable[Yuv]) -> CachedFrames:
        """Returns the pixels of `frames` from the cache. If it has them, none is made."""

        def pixels() -> Iterator[np.ndarray]:
            return (frame.pixels(self.channels)[None] for frame in unchanging(name, frames))

        return cached_frames(("pair", CACHE_VERSION, self.channels, *identity), pixels())


class OwnPairs(PairDataset):
    """Pairs that are split by video, the last held out. Too few videos are split in time.

    Args:
        validation: The share of the videos that validates, or names of the files or folders that
            do, such as `[foreman, "city*"]`.
        test: The share that is scored, or names.
        pattern: Reads only the files whose names match, such as `*.y4m`.
        raw_size: `[height, width]` of raw 4:2:0 `.yuv` files whose names do not give it, as
            `clip_416x240.yuv` does.
        raw_bits: Their depth, unless their names say `10bit`.
    """

    def __init__(
        self,
        validation: HeldOut = 0.1,
        test: HeldOut = 0.1,
        pattern: str | None = None,
        raw_size: tuple[Side, Side] | None = None,
        raw_bits: Literal[8, 10] = 8,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.layout = Layout(raw_size=raw_size, raw_bits=raw_bits, pattern=pattern)
        # Any frame can be a clip's centre, so one frame is enough for a split.
        self.splitter = SequenceDataset(validation, test, path=self.path, context=1, horizon=0)

    def split(self, found: list[Pair], *notes: str) -> Splits:
        root = self.path and (self.path if self.path.is_dir() else self.path.parent)
        pairs = {
            pair.span.source: dataclasses.replace(pair, name=pair.name.removeprefix(f"{root}/"))
            for pair in found
        }
        sequences = [Sequence(pair.name, pair.span, pair.copies()[1].read) for pair in found]
        splits = self.splitter.split(sequences, self.describe(), *notes)
        train, validation, test = (
            self.clips([dataclasses.replace(pairs[span.source], span=span) for span in part.spans])
            for part in splits.by_name().values()
        )
        sources = [span.source for part in (train, validation, test) for span in part.spans]
        if len(set(sources)) < len(sources):
            shared = "Too few videos to hold whole ones out: the splits share scenes."
            splits = dataclasses.replace(splits, notes=(*splits.notes, shared))
        return dataclasses.replace(splits, train=train, validation=validation, test=test)


def unchanging(name: str, frames: Iterable[Yuv]) -> Iterator[Yuv]:
    """Passes on the frames, as long as they have the first one's size and layout."""
    forms = set()
    for count, frame in enumerate(frames, start=1):
        forms.add((frame.size, frame.format))
        if len(forms) > 1:
            raise UserError(f"{name} changes size or depth at frame {count}. Cut it in two there.")
        yield frame
