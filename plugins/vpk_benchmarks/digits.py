"""Pictures of digits: read from MNIST's files, or drawn."""

import gzip
import struct
import zlib
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vp_keras.errors import UserError

SIDE = 28


def find_mnist(folder: Path, part: str) -> Path | None:
    """Returns the images of `train` or `t10k`, gzipped or not, if the folder has them."""
    return min((f for f in folder.glob(f"{part}-images?idx3-ubyte*") if f.is_file()), default=None)


def read_mnist(path: Path) -> np.ndarray:
    """Returns uint8 `(N, 28, 28)`."""
    try:
        raw = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        _, *shape = struct.unpack(">4I", raw[:16])
        return np.frombuffer(raw, "uint8", offset=16).reshape(shape)
    except (OSError, EOFError, ValueError, struct.error, zlib.error) as error:
        raise UserError(f"{path} is not an MNIST image file: {error}") from error


def draw_digits(count: int) -> np.ndarray:
    """Returns uint8 `(count, 28, 28)`: bold digits of varied size and slant, always the same."""
    random = np.random.default_rng(0)
    fonts = [ImageFont.load_default(size) for size in range(24, 31)]
    digits = []
    for index in range(count):
        image = Image.new("L", (SIDE, SIDE))
        font = fonts[random.integers(len(fonts))]
        centre = SIDE / 2, SIDE / 2
        ImageDraw.Draw(image).text(centre, str(index % 10), 255, font, "mm", stroke_width=1)
        digits.append(np.asarray(image.rotate(random.uniform(-20, 20), Image.Resampling.BILINEAR)))
    return np.stack(digits)


def resized(digits: np.ndarray, side: int) -> np.ndarray:
    if digits.shape[1:] == (side, side):
        return digits
    return np.stack([np.asarray(Image.fromarray(digit).resize((side, side))) for digit in digits])
