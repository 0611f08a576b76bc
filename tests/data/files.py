"""Writing small files as users have them, and reading a data set back whole."""

import numpy as np
from PIL import Image


def write_frames(folder, frames, names=None):
    """`frames` are `(T, H, W)` or `(T, H, W, 3)`. The default names are 1.png, 2.png and so on."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, frame in zip(
        names or [f"{t + 1}.png" for t in range(len(frames))], frames, strict=True
    ):
        Image.fromarray(frame).save(folder / name)
    return folder


def counting(count, dtype="uint8"):
    """Frames `(T, 4, 5)` in which frame t is t everywhere."""
    return np.broadcast_to(np.arange(count, dtype=dtype)[:, None, None], (count, 4, 5)).copy()


def whole(dataset):
    """Every sequence's frames, in the data's units."""
    return [each.read(each.span.start, each.span.stop) for each in dataset.find().sequences]


def corners(splits):
    """The first pixel's values in each clip of each split."""
    return [
        np.rint(clips[i]["frames"][:, 0, 0, 0]).astype(int).tolist()
        for clips in splits.by_name().values()
        for i in range(len(clips))
    ]
