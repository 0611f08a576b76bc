"""Drawing a model's own maps, such as masks or attention, beside the frames that they go with."""

import dataclasses
import functools
import io

import numpy as np
from PIL import Image

from vp_keras.description import Description
from vp_keras.pictures import panels
from vp_keras.pictures.films import Film, Legend, Scene, shown_steps
from vp_keras.pictures.panels import Scale, Tile, frame_image, sheet, tile_size, wrapped
from vp_keras.pictures.sheets import LARGEST_SIDE, gif, to_bytes

MOST_MAPS = 23
FILMED_MAPS = 11
FILMED_STEPS = 20
GIF_COLUMNS = 6
SHEET_COLUMNS = 10
TIME_STEP = 0.4
COLOURED = "shares", "signed", "heat"


@dataclasses.dataclass(frozen=True)
class Maps:
    """One picture of one clip.

    Attributes:
        style: As that of a `vp_keras.models.Picture`.
        labels: One for each map, or for each frame of the style `frames`.
        values: `(T, h, w, K)`.
        first: The frame of `clip` that the first step goes with.
        extent: How far down and across `values` the frame reaches, which can end within a cell.
            None for maps that do not lie over the frame.
        clip: The context and any forecast, `(T, H, W, C)` in the data's units.
        context: How many of those frames are context.
        prediction: The model's answer, whatever its task.
    """

    style: str
    caption: str
    labels: tuple[str, ...]
    values: np.ndarray
    first: int
    extent: tuple[float, float] | None
    clip: np.ndarray
    context: int
    data: Description
    prediction: np.ndarray

    @functools.cached_property
    def scale(self) -> Scale:
        """One for all steps and maps, so that they can be compared."""
        if self.style not in ("signed", "heat"):
            return Scale(panels.GREY, 0, 1)
        most = float(np.abs(self.values).max(initial=0, where=np.isfinite(self.values))) or 1.0
        return (
            Scale(panels.HEAT, 0, most)
            if self.style == "heat"
            else Scale(panels.SIGNED, -most, most)
        )

    def gif(self) -> bytes:
        """An animation of the frame and its maps."""
        steps = range(len(self.values))
        return gif([self._sheet(wrapped(self.tiles(t), GIF_COLUMNS)) for t in steps], TIME_STEP)

    def png(self) -> bytes:
        """A still with a row for the frames and for each map, and evenly spaced steps across."""
        steps = shown_steps(len(self.values), SHEET_COLUMNS)
        rows = [list(row) for row in zip(*map(self.tiles, steps), strict=True)]
        self._sheet(rows).save(file := io.BytesIO(), "PNG")
        return file.getvalue()

    def scene(self, name: str) -> Scene:
        """A film of the frames, and one of each of the first maps."""
        steps = [self.tiles(step) for step in shown_steps(len(self.values), FILMED_STEPS)]
        legend = Legend.of(self.scale, name) if self.style in COLOURED else None
        labels = "frame", *self.labels[:FILMED_MAPS]
        films = [
            Film.of_images(label, [tile.image for tile in tiles], legend)
            for label, tiles in zip(labels, zip(*steps, strict=True), strict=False)
        ]
        more = f" The first {FILMED_MAPS} of {len(self.labels)} are shown."
        note = self.caption + more * (len(self.labels) > FILMED_MAPS)
        return Scene(name, note, [tiles[0].label for tiles in steps], films)

    def tiles(self, step: int) -> list[Tile]:
        """The frame that a step goes with, then its maps."""
        when, frame = self.frame_tile(self.first + step)
        maps = np.split(self.values[step], len(self.labels), axis=-1)
        shown = zip(self.labels[:MOST_MAPS], maps, strict=False)
        return [Tile(when, frame), *(Tile(label, self._drawn(one, frame)) for label, one in shown)]

    def frame_tile(self, number: int) -> Tile:
        when = f"{'context' if self.data.horizon else 'frame'} {number + 1}"
        if number >= self.context:
            when = f"forecast +{number - self.context + 1}"
        pixels = self._pixels(self.clip[number])
        return Tile(when, frame_image(pixels, tile_size(pixels.shape[:2], LARGEST_SIDE)))

    def _drawn(self, values: np.ndarray, frame: Image.Image) -> Image.Image:
        """Draws one map `(h, w, 1)`, or one frame on [0, 1], as large as `frame`."""
        height, width = self.extent or values.shape[:2]
        size, box = frame.size, (0, 0, width, height)
        if not self.extent:
            zoom = min(frame.width / width, frame.height / height)
            zoom = int(zoom) or zoom
            size = max(1, int(width * zoom)), max(1, int(height * zoom))
        if self.style == "heat" and self.extent:
            plane = Image.fromarray(np.abs(values[..., 0]))
            heat = self.scale.paint(np.asarray(plane.resize(size, Image.Resampling.BILINEAR, box)))
            return Image.blend(frame, heat, 0.5)
        if self.style == "frames":
            low, high = self.data.scale
            image = frame_image(self._pixels(values * (high - low) + low), values.shape[1::-1])
        else:
            image = self.scale.paint(values[..., 0])
        return image.resize(size, Image.Resampling.BOX, box)

    def _pixels(self, frame: np.ndarray) -> np.ndarray:
        pixels = to_bytes(frame, self.data.shown_range)
        return pixels[:, : frame.shape[1]]  # Of channels that would go side by side, the first.

    def _sheet(self, rows: list[list[Tile]]) -> Image.Image:
        heading = [self.caption]
        if len(self.labels) > MOST_MAPS:
            heading.append(f"The first {MOST_MAPS} of {len(self.labels)} are shown.")
        if self.clip.shape[-1] not in (1, 3):
            heading.append("Frames show their first channel.")
        return sheet(heading, [*rows, [self.scale.legend()]] if self.style in COLOURED else rows)
