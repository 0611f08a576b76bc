"""The `tracked` data set."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Ge, Le
from natsort import natsorted

from vp_keras.data import formats, tracks, video_files
from vp_keras.data.dataset import Clips, Splits
from vp_keras.data.from_frames import frame_source, series_of
from vp_keras.data.sequences import Sequence, Windows
from vp_keras.data.splitting import SequenceDataset
from vp_keras.data.tracks import Timeline, Tracks
from vp_keras.description import Description, Layout
from vp_keras.errors import OptionError, UserError
from vp_keras.typing import Batch, FrameCount, Side


class Tracked(SequenceDataset):
    """Videos or folders of pictures, each with a CSV of its entities' centres or boxes.

    `clip.csv` goes with `clip.mp4` or `clip/`, and so does the only CSV in a folder. Its columns
    are `frame`, `entity`, and `x,y` or `x0,y0,x1,y1` or `left,top,width,height`, in pixels of the
    stored frames or as fractions of their sides. An entity with no row in a frame is missing there.

    Args:
        size: `[height, width]` to resize to. Default: the files' own, which must then agree.
        channels: 3 for RGB, 1 for grey.
        entities: Places in a clip; spare ones are padding. Default: the most in any one frame.
        first_frame: The tables' number for a sequence's first frame. Default: the number in a
            picture's name, or else 0 or 1, whichever alone fits.
        pattern: Reads only the videos or pictures whose names match, such as `*.mp4`.
        context: Frames that the model is given.
    """

    def __init__(
        self,
        size: tuple[Side, Side] | None = None,
        channels: Literal[1, 3] = 3,
        entities: Annotated[int, Ge(1), Le(tracks.MAX_ENTITIES)] | None = None,
        first_frame: Annotated[int, Ge(0)] | None = None,
        pattern: str | None = None,
        context: FrameCount = 1,
        **kwargs: Any,
    ) -> None:
        super().__init__(context=context, **kwargs)
        self.layout = Layout(pattern=pattern, size=size)
        self.channels, self.entities, self.first_frame = channels, entities, first_frame

    def open(self) -> Splits:
        path = self.existing_path("a folder of videos, or of folders of pictures, with CSVs")
        family, files, _ = formats.videos_or_frames(path, self.layout)
        found = self._videos(files) if family == "videos" else self._pictures(files)
        sizes = {self.layout.size or timeline.size: timeline.path for _, timeline in found}
        if len(sizes) > 1:
            listed = " and ".join(f"{at} is {h}×{w}" for (h, w), at in list(sizes.items())[:2])
            raise OptionError("size", f"{listed}. Set a size to resize them to.")
        tables = {sequence.name: self._tracks(timeline) for sequence, timeline in found}
        centres, entities = self._placed(tables)

        notes = []
        if bare := sum(int(np.isnan(each).all((1, 2)).sum()) for each in centres.values()):
            notes.append(f"Frames with no entity: {bare:,} of {sum(map(len, centres.values())):,}.")
        step = video_files.time_step(files[0]) if family == "videos" else None
        data = tracks.with_centres(self._description(next(iter(sizes)), step), entities)
        splits = self.split([sequence for sequence, _ in found], data, *notes)
        parts: dict[str, Any] = {
            name: _WithCentres(windows, centres, entities, self.context)
            for name, windows in splits.by_name().items()
        }
        return dataclasses.replace(splits, **parts)

    def _description(self, size: tuple[int, ...], time_step: float | None = None) -> Description:
        facts = {"context": self.context, "horizon": self.horizon, "layout": self.layout}
        return Description.of_frames((*size, self.channels), time_step=time_step, **facts)

    def _videos(self, files: list[Path]) -> list[tuple[Sequence, Timeline]]:
        videos = video_files.decoded(files, self.layout.size, self.channels)
        return [
            (video.sequence, Timeline.of_video(file, len(video.sequence), self.layout))
            for file, video in zip(files, videos, strict=True)
        ]

    def _pictures(self, files: list[Path]) -> list[tuple[Sequence, Timeline]]:
        found = []
        for series in series_of(files):
            source = frame_source(series, channels=self.channels)
            timeline = Timeline(Path(series.name), len(series.files), source.shape[1:3], series)
            found.append((source.sequence(self._description(timeline.size)), timeline))
        return found

    def _tracks(self, timeline: Timeline) -> Tracks:
        if not (table := tracks.table_of(timeline.path)):
            raise UserError(
                f"{timeline.path} has no table of centres. Put a .csv of the same name beside it."
            )
        found = tracks.read_tracks(table, timeline, self.first_frame)
        if np.isfinite(found.centres).any((1, 2)).sum() < min(2, timeline.length):
            raise UserError(f"{table} places entities in under two frames. Add a column `frame`.")
        return found

    def _placed(self, tables: dict[str, Tracks]) -> tuple[dict[str, np.ndarray], int]:
        """If there is room, a name has one place in all sequences, as a skeleton's joints need."""
        most = max(tracks.most_at_once(each.centres) for each in tables.values())
        if (entities := self.entities or most) < most:
            raise OptionError("entities", f"Some frame has {most} entities. Make room for them.")
        names = natsorted({name for each in tables.values() for name in each.names})
        if len(names) > entities:
            return {sequence: each.centres for sequence, each in tables.items()}, entities
        placed = {}
        for sequence, each in tables.items():
            placed[sequence] = np.full((len(each.centres), entities, 2), np.nan, "float32")
            placed[sequence][:, [names.index(name) for name in each.names]] = each.centres
        return placed, entities


class _WithCentres(Clips):
    """Where a sequence has more entities than places, a clip has those of its last given frame."""

    def __init__(
        self, frames: Any, centres: dict[str, np.ndarray], entities: int, context: int
    ) -> None:
        def of_centres(sequence: Sequence) -> Sequence:
            whole = centres[sequence.name]
            return dataclasses.replace(sequence, read=lambda start, stop: whole[start:stop])

        self.frames, self.spans = frames, frames.spans
        self.entities, self.context = entities, context
        sequences = list(map(of_centres, frames.sequences))
        self.centres = Windows("", sequences, frames.length, list(frames.strides))

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, index: int) -> Batch:
        (centres,) = self.centres[index].values()
        if centres.shape[1] > self.entities:
            centres = tracks.present_in(centres, self.context - 1)
        return self.frames[index] | {"centres": tracks.padded_entities(centres, self.entities)}
