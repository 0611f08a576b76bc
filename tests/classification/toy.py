"""A classifier that trains in a second, and videos for it."""

import keras
import numpy as np
from keras import ops

from tests.samples import write_video
from vp_keras.models import Classifier

WAYS = {"left": (0, -1), "right": (0, 1), "=down": (1, 0)}


class Drift(Classifier):
    """Reads how far the centre of brightness moves from the first frame to the last."""

    def build(self, input_shape):
        self.head = keras.layers.Dense(self.classes, kernel_initializer="zeros")
        self.head.build((None, 2))

    def logits(self, frames, training=False):
        light = ops.sum(frames[:, -1] - frames[:, 0], -1) / 9
        rows, columns = (ops.cast(ops.arange(ops.shape(light)[axis]), "float32") for axis in (1, 2))
        moves = [ops.sum(light * place, (1, 2)) for place in (rows[:, None], columns)]
        return self.head(ops.stack(moves, -1))


def moving_square(way, number, frames=7):
    """uint8 `(T, 16, 20, 1)`: a square that passes near the middle. Each number gives another."""
    video = np.zeros((frames, 16, 20, 1), "uint8")
    for t in range(frames):
        top, left = np.array([6, 8 + number % 2]) + np.multiply(WAYS[way], t - frames // 2)
        video[t, top : top + 3, left : left + 3] = 255 - number
    return video


def stamped(path, number, frames=3):
    """Writes a video that is `number` in every pixel."""
    return write_video(path, np.full((frames, 4, 4, 1), number, "uint8"))


def stamps(splits):
    """Each split's `stamped` numbers, with their classes."""
    return {
        split: {
            round(255 * float(clip["frames"].mean())): splits.description.classes[clip["label"]]
            for clip in (clips[index] for index in range(len(clips)))
        }
        for split, clips in splits.by_name().items()
    }
