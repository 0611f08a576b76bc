"""Pedestrians on black, cut from MOTSChallenge (Voigtlaender et al., 2019) by its masks."""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from annotated_types import Ge, Le
from PIL import Image

from vp_keras.data import Clips, Span, Splits, cached_frames, read_frame, resized
from vp_keras.description import Description, Field
from vp_keras.encoding import brightness
from vp_keras.errors import OptionError, UserError
from vp_keras.files import digest
from vp_keras.typing import Batch, Fraction, FrameCount, Side
from vpk_benchmarks.benchmark import Benchmark
from vpk_benchmarks.large import CACHE_VERSION, FrameFiles, recordings

PEDESTRIANS = range(2000, 3000)  # A mask holds 1000 × class + instance.
LEAST_SHARE = 2**-10  # Of the square frame, which a pedestrian must cover on average to be chosen.
BILINEAR, NEAREST = Image.Resampling.BILINEAR, Image.Resampling.NEAREST


class MOTS(Benchmark):
    """`images/NNNN/*.jpg` beside the 16-bit masks `instances/NNNN/*.png`.

    A clip keeps the grey pixels of a few tracked pedestrians, padded square. The last videos by
    name are the test set, and the last tenth of the others validates. `visibility` is NaN
    for the pedestrians that a clip lacks.

    Args:
        size: Side of the square frame.
        pedestrians: The most in a clip. They are drawn from those in its first and last frames.
        drift: The most that a clip slides at each frame along each axis, as a share of its side.
        test: The share of the videos that is scored; at least one.
        context: Frames that the model is given.
        horizon: Frames that it predicts.
    """

    signs = ("instances/0002/000001.png", "train/instances/0002/000001.png")

    def __init__(
        self,
        size: Side = 256,
        pedestrians: Annotated[int, Ge(1), Le(16)] = 3,
        drift: Fraction = 0.035,
        test: Fraction = 0.2,
        context: FrameCount = 10,
        horizon: FrameCount = 5,
        **kwargs: Any,
    ) -> None:
        super().__init__(context=context, horizon=horizon, **kwargs)
        self.size, self.pedestrians, self.drift, self.test = size, pedestrians, drift, test

    def describe(self) -> Description:
        fields = {
            "frames": Field((None, self.size, self.size, 1), "observed"),
            "visibility": Field((None, self.pedestrians), "scoring"),
        }
        return Description(fields, self.context, self.horizon)

    def open(self) -> Splits:
        root = self.existing_path("MOTSChallenge's folder, with images and instances")
        root = root / "train" if (root / "train/instances").is_dir() else root
        images = recordings(root / "images", r"(?P<name>[^/]+)/(?P<number>\d+)\.(jpg|png)")
        masks = recordings(root / "instances", r"(?P<name>[^/]+)/(?P<number>\d+)\.png")
        if not masks:
            raise OptionError("path", f"{root} has no masks such as instances/0002/000001.png.")
        videos = [self._video(name, images.get(name, []), files) for name, files in masks.items()]
        held = max(1, round(self.test * len(videos)))
        parts = {"train": videos[:-held], "test": videos[-held:]}
        note = "The paper's own clips are not published, so scores compare with its only roughly."
        return self.divided(self.describe(), parts, functools.partial(Walks, self), note)

    def _video(self, name: str, *numbered: list[tuple[int, str]]) -> "Video":
        pictures, labels = ({number for number, _ in files} for files in numbered)
        if pictures != labels:
            lone = min(pictures ^ labels)
            raise UserError(f"Frame {lone} of video {name} needs both an image and a mask.")
        images, masks = (FrameFiles(name, files) for files in numbered)
        identity = CACHE_VERSION, "mots", images.version, masks.version, self.size
        layers = (_layers(*pair, self.size) for pair in zip(images.files, masks.files, strict=True))
        span = Span(digest((images.span, masks.span)), 0, len(images.files))
        return Video(span, np.array(images.numbers), cached_frames(identity, layers))


class Video(NamedTuple):
    """`layers` are uint16 `(T, S, S, 2)`: the grey picture, and 1 + the pedestrian's number."""

    span: Span
    numbers: np.ndarray
    layers: Any


class Walks(Clips):
    """The windows that have a pedestrian. Training also mirrors and reverses them at random."""

    def __init__(self, options: MOTS, split: str, videos: list[Video]) -> None:
        self.options = options
        self.spans = [video.span for video in videos]
        stride = 1 if split == "train" else options.length
        self.windows = [window for video in videos for window in self._windows(video, stride)]
        if not self.windows:
            raise OptionError(
                "path", f"No pedestrian of the {split} split stays for {options.length} frames."
            )

    def __len__(self) -> int:
        return len(self.windows)

    def __getitem__(self, index: int) -> Batch:
        return self._clip(index, np.random.default_rng(index), turns=(1, 1))

    def draw(self, number: int, seed: int) -> Batch:
        random = np.random.default_rng([seed, number])
        return self._clip(int(random.integers(len(self))), random, random.choice([1, -1], 2))

    def _windows(self, video: Video, stride: int) -> Iterator[tuple[Video, int, np.ndarray]]:
        length, count = self.options.length, len(video.numbers)
        masks = (video.layers.read(t, t + 1)[..., 1].ravel() for t in range(count))
        areas = np.stack([np.bincount(mask, minlength=len(PEDESTRIANS) + 1) for mask in masks])
        areas[:, 0] = 0
        for start in range(0, count - length + 1, stride):
            held = areas[start : start + length]
            large = held.mean(0) >= LEAST_SHARE * self.options.size**2
            candidates = np.flatnonzero(large & held[[0, -1]].all(0))
            if len(candidates) and np.ptp(video.numbers[start : start + length]) < length:
                yield video, start, candidates

    def _clip(self, index: int, random: np.random.Generator, turns: Any) -> Batch:
        options, (video, start, candidates) = self.options, self.windows[index]
        chosen = random.permutation(candidates)[: options.pedestrians]
        drift = random.uniform(-options.drift, options.drift, 2) * options.size
        layers = video.layers.read(start, start + options.length)[:: turns[0], :, :: turns[1]]
        frames = np.empty((*layers.shape[:3], 1), "float32")
        visibility = np.full((options.length, options.pedestrians), np.nan, "float32")
        for t, (grey, mask) in enumerate(np.moveaxis(layers, -1, 1)):
            frames[t, ..., 0] = _slid(grey * np.isin(mask, chosen) / 255, t * drift, BILINEAR)
            visibility[t, : len(chosen)] = np.isin(chosen, _slid(mask, t * drift, NEAREST))
        return {"frames": frames, "visibility": visibility}


def _slid(picture: np.ndarray, offset: np.ndarray, resampling: Image.Resampling) -> np.ndarray:
    image, matrix = Image.fromarray(picture.astype("float32")), (1, 0, offset[0], 0, 1, offset[1])
    return np.asarray(image.transform(image.size, Image.Transform.AFFINE, matrix, resampling))


def _layers(image: str, mask: str, side: int) -> np.ndarray:
    """Returns one frame of `Video.layers`."""
    grey, labels = brightness(read_frame(Path(image)).as_picture(1)), read_frame(Path(mask)).pixels
    if labels.shape != grey.shape or labels.dtype != np.uint16:
        raise UserError(f"{mask} must be a 16-bit mask of one channel, as large as {image}.")
    height, width = (max(1, round(side * n / max(grey.shape[:2]))) for n in grey.shape[:2])
    small = Image.fromarray(labels[..., 0]).resize((width, height), NEAREST)
    people = np.asarray(small, "int32") - PEDESTRIANS.start + 1
    people[(people < 0) | (people > len(PEDESTRIANS))] = 0
    layers = np.zeros((1, side, side, 2), "uint16")
    top, left = (side - height) // 2, (side - width) // 2
    inside = layers[0, top : top + height, left : left + width]
    inside[:] = np.dstack([np.rint(255 * resized(grey, (height, width))), people])
    return layers
