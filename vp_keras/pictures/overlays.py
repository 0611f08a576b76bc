"""Drawing a model's boxes and arrows over the frames."""

import io
import math

import numpy as np
from PIL import Image, ImageDraw

from vp_keras.pictures.films import Film, Scene
from vp_keras.pictures.maps import MOST_MAPS, TIME_STEP, Maps
from vp_keras.pictures.panels import PAPER, Tile, sheet
from vp_keras.pictures.sheets import GAP, gif

SELECTED, OTHER = (255, 60, 50), (70, 150, 255)
COLOURS = SELECTED, OTHER, (60, 220, 90), (255, 210, 40), (230, 90, 255), (50, 230, 230)
FAINTEST = 0.3
BARB = 6  # Pixels.


class Boxes(Maps):
    """`values` is `(T, N, 5)`: x0, y0, x1 and y1 as fractions of the frame, and a strength."""

    def tiles(self, step: int) -> list[Tile]:
        """The frame with every box, then the frame with each box alone."""
        when, frame = self.frame_tile(self.first + step)
        shown = range(min(len(self.labels), MOST_MAPS))
        tiles = [Tile(when, self._with_boxes(frame, step, shown))]
        for box in shown if len(shown) > 1 else ():
            label = f"{self.labels[box]}: {self.values[step, box, 4]:.2f}"
            tiles.append(Tile(label, self._with_boxes(frame, step, range(box, box + 1))))
        return tiles

    def _with_boxes(self, frame: Image.Image, step: int, boxes: range) -> Image.Image:
        image = frame.copy()
        draw = ImageDraw.Draw(image, "RGBA")
        for box in boxes:
            track = np.nan_to_num(self.values[: step + 1, box])
            corners = track[:, :4].clip(-1, 2).reshape(-1, 2, 2) * image.size
            opacity = np.interp(track[-1, 4], (0, 1), (FAINTEST, 1))
            colour = *COLOURS[box % len(COLOURS)], round(255 * opacity)
            draw.rectangle(np.sort(corners[-1], axis=0).ravel().tolist(), outline=colour)
            draw.line(corners.mean(axis=1).ravel().tolist(), colour)
        return image


class Arrows(Maps):
    """`values` is `(A, 7)`: from a frame's number, x and y, to another's, and 1 if selected."""

    def gif(self) -> bytes:
        return gif([self._drawing()], TIME_STEP)

    def png(self) -> bytes:
        self._drawing().save(file := io.BytesIO(), "PNG")
        return file.getvalue()

    def scene(self, name: str) -> Scene:
        label, row = self._row()
        return Scene(name, self.caption, [""], [Film.of_images(label, [row], None)])

    def _drawing(self) -> Image.Image:
        return sheet([self.caption], [[self._row()]])

    def _row(self) -> Tile:
        frames = [self.frame_tile(number).image for number in range(len(self.clip))]
        width, height = frames[0].size
        row = Image.new("RGB", (len(frames) * (width + GAP) - GAP, height), PAPER)
        for number, frame in enumerate(frames):
            row.paste(frame, (number * (width + GAP), 0))
        draw = ImageDraw.Draw(row)
        for *ends, selected in sorted(np.nan_to_num(self.values).tolist(), key=lambda a: a[6]):
            start, tip = (
                (number * (width + GAP) + x * width, y * height)
                for number, x, y in (ends[:3], ends[3:])
            )
            colour = SELECTED if selected > 0.5 else OTHER
            back = math.atan2(start[1] - tip[1], start[0] - tip[0])
            left, right = (
                (tip[0] + BARB * math.cos(angle), tip[1] + BARB * math.sin(angle))
                for angle in (back - 0.4, back + 0.4)
            )
            draw.line([start, tip, left, tip, right], colour)
        return Tile(f"frames 1 to {len(frames)}; red is selected", row)
