"""Clips beside their classes and a classifier's answers."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from vp_keras.description import Description
from vp_keras.pictures import panels
from vp_keras.pictures.sheets import CELL_SIDE, gif, to_bytes

LONGEST_NAME = 100


class Verdict(NamedTuple):
    frames: np.ndarray
    label: int
    probabilities: np.ndarray


def verdicts_gif(verdicts: list[Verdict], data: Description) -> bytes:
    """Plays the clips side by side, under a line for each."""
    lines, marks = [], []
    for number, (_, label, probabilities) in enumerate(verdicts, start=1):
        answer = int(probabilities.argmax())
        truth, said = (data.classes[each][:LONGEST_NAME] for each in (label, answer))
        lines.append(f"{number}. Truth: {truth}. Model: {said}, {probabilities[answer]:.0%}.")
        marks.append(f"{number}: {'correct' if answer == label else 'wrong'}")
    clips = np.stack([to_bytes(each.frames, data.shown_range) for each in verdicts], axis=1)
    size = panels.tile_size(clips.shape[2:4], CELL_SIDE)

    def sheet(frames: np.ndarray) -> Image.Image:
        images = (panels.frame_image(pixels, size) for pixels in frames)
        return panels.sheet(lines, [list(map(panels.Tile, marks, images))])

    return gif(map(sheet, clips), time_step=0.2)
