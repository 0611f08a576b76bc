"""What every set of labelled videos shares, however its labels are stored."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, TypeAlias

import numpy as np
from annotated_types import Ge, Gt, Le, Lt

from vp_keras.data import mirroring
from vp_keras.data.dataset import SPLITS, Clips, Dataset, Span, Splits
from vp_keras.data.recordings import Facts, Recording, checked
from vp_keras.data.sequences import TooFewFrames
from vp_keras.data.stratifying import Labelled, stratified, without_leaks
from vp_keras.data.video_sets import median_step, unreadable
from vp_keras.data.viewing import Reel, Viewing, Views
from vp_keras.description import Description, Field
from vp_keras.errors import OptionError
from vp_keras.typing import Batch, FrameCount, Positive, Side

MAX_CLASSES = 2000

Share: TypeAlias = Annotated[float, Gt(0), Lt(1)]
Area: TypeAlias = Annotated[float, Gt(0), Le(1)]


class Catalogue(NamedTuple):
    """What a data set's files list. `classes` are in the order of their labels."""

    classes: tuple[str, ...]
    videos: list[Labelled]
    notes: list[str]


class VideoClips(Clips):
    """One item for each video: its middle view, or in training a random one."""

    def __init__(
        self, reels: list[Reel], labels: list[int], spans: list[Span], viewing: Viewing
    ) -> None:
        self.reels, self.labels, self.spans, self.viewing = reels, labels, spans, viewing

    def __len__(self) -> int:
        return len(self.reels)

    def __getitem__(self, index: int) -> Batch:
        return self._item(index, self.viewing.middle(self.reels[index]))

    def draw(self, number: int, seed: int) -> Batch:
        index = self.drawn_index(number, seed)
        # The last number keeps this apart from the stream that orders the videos.
        random = np.random.default_rng([seed, number, 1])
        return self._item(index, self.viewing.drawn(self.reels[index], random))

    def views(self, index: int) -> Iterator[np.ndarray]:
        """Yields the clips whose probabilities are averaged to classify a video."""
        return self.viewing.spaced(self.reels[index])

    def _item(self, index: int, frames: np.ndarray) -> Batch:
        return {"frames": frames, "label": np.int32(self.labels[index])}


class LabelledVideos(Dataset):
    """Videos, or folders of frames, that each have one class. A subclass gives `catalogue`.

    Args:
        path: Where the data is.
        context: Frames in a clip.
        frame_stride: How far apart they are. A video that is too short is looped.
        size: `[height, width]` of a clip. Frames are scaled to cover it, and cropped.
        channels: 3 for RGB, 1 for grey.
        views: `[clips, crops]`, evenly spaced in time and along the long side. Testing and
            prediction average their probabilities.
        validation_views: The same for the validation split.
        crop_area: The least and most that a training crop covers, as a share of a test crop.
        crop_aspect: The least and most that its width is stretched against its height.
        mirror_pairs: The classes that a horizontal flip swaps, such as `[[east, west]]`, or `[]`.
            Default: names that differ in left and right, or in clockwise and counterclockwise.
            If there are none, `flip` is refused.
        validation: The share of each class's training videos that validates, unless the files
            have a split for it.
        skip_unreadable: Leave out the videos that cannot be decoded, and count them.
        cache_gb: The most disk that decoded copies take. Other videos are decoded at each use.
    """

    def __init__(
        self,
        path: Path | None = None,
        context: FrameCount = 8,
        frame_stride: FrameCount = 1,
        size: tuple[Side, Side] = (112, 112),
        channels: Literal[1, 3] = 3,
        views: Views = (4, 3),
        validation_views: Views = (1, 1),
        crop_area: tuple[Area, Area] = (0.5, 1.0),
        crop_aspect: tuple[Positive, Positive] = (0.9, 1.1),
        mirror_pairs: list[tuple[str, str]] | None = None,
        validation: Share = 0.1,
        skip_unreadable: bool = False,
        cache_gb: Annotated[float, Ge(0)] = 16,
    ) -> None:
        super().__init__(path, context, horizon=0)
        for option, (least, most) in (("crop_area", crop_area), ("crop_aspect", crop_aspect)):
            if least > most:
                raise OptionError(option, f"Give the least first: [{most}, {least}].")
        self.viewing = Viewing(context, size, channels, frame_stride, views, crop_area, crop_aspect)
        self.validation_views = validation_views
        self.mirror_pairs = mirror_pairs
        self.shares = {"validation": validation}
        self.skip_unreadable = skip_unreadable
        self.cache_gb = cache_gb

    def catalogue(self, folder: Path) -> Catalogue:
        """Lists the classes and the videos, and decodes nothing."""
        raise NotImplementedError

    def describe(self) -> Description:
        return self._description(self.listed().classes, None)[0]

    def open(self) -> Splits:
        classes, videos, notes = self.listed()
        facts = self._readable(videos, notes)
        videos = [video for video in videos if video.recording in facts]
        videos, leaks = without_leaks(videos, [facts[video.recording].content for video in videos])
        parts = self._divided(videos, notes + leaks)
        used = {video.recording: facts[video.recording] for video in videos}
        step, rates = median_step(each.time_step for each in used.values())
        data, swaps = self._description(classes, step and step * self.viewing.frame_stride)
        notes += leaks + self._looped(used) + rates + _absences(classes, parts) + swaps
        return Splits(data, **self._clips(classes, parts, used), notes=tuple(notes))

    def listed(self) -> Catalogue:
        """Returns the `catalogue` of `path`, if it is one that can be trained on."""
        folder = self.existing_path("the folder that holds the labelled videos")
        if not folder.is_dir():
            raise OptionError("path", f"{folder} is a file. Give the folder of labelled videos.")
        found = self.catalogue(folder)
        if not 2 <= len(found.classes) <= MAX_CLASSES:
            fault = (
                f"There can be 2 to {MAX_CLASSES:,} classes, but {folder} has "
                f"{len(found.classes):,}: {', '.join(found.classes[:5]) or 'none'}."
            )
            raise OptionError("path", "\n".join([fault, *found.notes]))
        return found

    def _readable(self, videos: list[Labelled], notes: list[str]) -> dict[Recording, Facts]:
        recordings = list(dict.fromkeys(video.recording for video in videos))
        found = dict(zip(recordings, checked(recordings, Path(self.path or "")), strict=True))
        facts = {recording: each for recording, each in found.items() if isinstance(each, Facts)}
        faults = [each for each in found.values() if isinstance(each, str)]
        notes += unreadable(faults, self.skip_unreadable, bool(facts))
        return facts

    def _divided(self, videos: list[Labelled], notes: list[str]) -> dict[str, list[Labelled]]:
        given = {split: [video for video in videos if video.split == split] for split in SPLITS}
        lacking = [split for split in ("test", "validation") if not given[split]]
        shares = {split: self.shares[split] for split in lacking if split in self.shares}
        parts = given | stratified(given["train"], shares)
        if empty := [split for split in SPLITS if not parts[split]]:
            fault = (
                f"The {empty[0]} split has no video, of {len(videos):,} in {self.path}. To be in "
                "every split, a class needs 3 different videos, or 3 groups of them."
            )
            raise TooFewFrames("\n".join([fault, *notes]))
        return parts

    def _description(
        self, classes: tuple[str, ...], time_step: float | None
    ) -> tuple[Description, list[str]]:
        """Also returns a note on any mirror pairs that were taken from the names."""
        pairs, notes, viewing = self.mirror_pairs, [], self.viewing
        if pairs is None and (pairs := mirroring.named_pairs(classes)):
            swaps = "; ".join(" and ".join(map(repr, pair)) for pair in pairs)
            notes.append(f"By their names, a flip swaps only these classes: {swaps}.")
        fields = {
            "frames": Field((None, *viewing.size, viewing.channels), "observed"),
            "label": Field((), "target", "int32"),
        }
        return Description(
            fields,
            self.context,
            horizon=0,
            time_step=time_step,
            task="classification",
            classes=classes,
            mirrored=None if pairs is None else mirroring.mirrored(classes, pairs),
        ), notes

    def _looped(self, facts: dict[Recording, Facts]) -> list[str]:
        span = self.viewing.span
        short = sum(each.length < span for each in facts.values())
        return [f"Videos under {span} frames, which are looped: {short:,}."] if short else []

    def _clips(
        self,
        classes: tuple[str, ...],
        parts: dict[str, list[Labelled]],
        facts: dict[Recording, Facts],
    ) -> dict[str, VideoClips]:
        label_of = {name: label for label, name in enumerate(classes)}
        room, clips = self.cache_gb * 1e9, {}
        for split in SPLITS:
            viewing, reels, labels, spans = self.viewing, [], [], []
            if split == "validation":
                viewing = dataclasses.replace(viewing, views=self.validation_views)
            # In the order of the classes, so that evenly spaced videos keep their proportions.
            for video in sorted(parts[split], key=lambda each: label_of[each.label]):
                its = facts[video.recording]
                room -= its.cached_bytes(viewing)
                reels.append(video.recording.reel(its, viewing, cached=room >= 0))
                labels.append(label_of[video.label])
                spans.append(Span(its.source, 0, its.length))
            clips[split] = VideoClips(reels, labels, spans, viewing)
        return clips


def _absences(classes: tuple[str, ...], parts: dict[str, list[Labelled]]) -> list[str]:
    notes = []
    for split in SPLITS:
        present = {video.label for video in parts[split]}
        if absent := [name for name in classes if name not in present]:
            notes.append(f"Classes with no {split} video: {len(absent)}, such as {absent[0]!r}.")
    return notes
