"""From stored numbers to the data's units."""

import numpy as np


def brightness(stored: np.ndarray) -> np.ndarray:
    """Maps a picture's integers to float32 on [0, 1]. Only uint16 is taken as 16-bit."""
    wide = stored.dtype.kind == "u" and stored.dtype.itemsize == 2
    return stored.astype("float32") / np.float32(65535 if wide else 255)


def in_units(stored: np.ndarray, pictures: bool) -> np.ndarray:
    if pictures and stored.dtype.kind in "iu":
        return brightness(stored)
    return np.array(stored, "float32")
