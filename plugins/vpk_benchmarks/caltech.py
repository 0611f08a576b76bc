"""The Caltech Pedestrian videos: Norpix `.seq` files of JPEG frames."""

import io
import struct
from pathlib import Path

import numpy as np
from PIL import Image

from vp_keras.data import Sequence, Span
from vp_keras.errors import UserError
from vpk_benchmarks.large import Size, cached_on_use, framed, in_parallel, sampled_fingerprint

# The magic number, then at byte 568 the image format and the number of frames.
HEADER = struct.Struct("<I564xII448x")
MAGIC, JPEG_FORMATS = 0xFEED, (102, 201)
EVERY = 3  # From 30 frames a second to KITTI's 10.


def video(path: Path, size: Size) -> Sequence:
    places = _index(path)[EVERY - 1 :: EVERY]

    def load(index: int) -> np.ndarray:
        offset, count = places[index]
        try:
            jpeg = io.BytesIO(np.fromfile(path, "uint8", count, offset=offset).tobytes())
            pixels = np.asarray(Image.open(jpeg, formats=["JPEG"]).convert("RGB"))
        except (OSError, Image.DecompressionBombError) as error:
            raise UserError(f"{path} is damaged at frame {EVERY * (index + 1)}.") from error
        return framed(pixels, size, "cover")

    source = sampled_fingerprint(path)
    identity = source, path.stat().st_mtime_ns, tuple(size)
    read = cached_on_use(identity, in_parallel(load), len(places), pictures=True)
    return Sequence(str(path), Span(source, 0, len(places)), read)


def _index(path: Path) -> list[tuple[int, int]]:
    """Returns the offset and size of each JPEG."""
    places: list[tuple[int, int]] = []
    place, end = HEADER.size, path.stat().st_size
    with path.open("rb", buffering=0) as file:
        magic, form, promised = HEADER.unpack(file.read(HEADER.size).ljust(HEADER.size))
        if magic != MAGIC or form not in JPEG_FORMATS:
            raise UserError(f"{path} is not a Norpix sequence of JPEG frames.")
        while place < end and len(places) < (promised or end):
            # A frame is its size, which counts these 4 bytes, the JPEG, and an 8-byte time stamp.
            # Some writers add 8 empty bytes.
            file.seek(place)
            size = int.from_bytes(file.read(4), "little")
            if size and not 4 < size <= end - place:
                break
            if size:
                places.append((place + 4, size - 4))
            place += size + 8
    if len(places) < max(1, promised - 1):
        raise UserError(f"{path} is cut short, at {len(places)} of {promised} frames.")
    return places
