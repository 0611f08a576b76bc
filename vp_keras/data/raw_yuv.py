"""Raw YUV 4:2:0, which has no header: its name or the recipe says what it holds."""

import re
from pathlib import Path

from vp_keras.description import Layout
from vp_keras.errors import UserError

SIZE = re.compile(r"(\d+)x(\d+)(?:[_-](\d{1,3}(?:\.\d+)?)(?:fps|hz|(?![\da-z])))?", re.I)
TEN_BITS = re.compile(r"10[_-]?bit|420p10|_10b(?![a-z])", re.I)


def is_raw(file: Path) -> bool:
    return file.suffix.lower() == ".yuv"


def frame_rate(file: Path) -> float | None:
    named = SIZE.search(file.stem)
    return float(named[3]) or None if named and named[3] else None


def reading(file: Path, layout: Layout) -> tuple[str, ...]:
    """What decides a video's frames beside its content. Only a raw one has any."""
    return tuple(demuxer_options(file, layout).values()) if is_raw(file) else ()


def demuxer_options(file: Path, layout: Layout) -> dict[str, str]:
    """Tells FFmpeg what the file holds, after checking that it is whole frames of that."""
    named = SIZE.search(file.stem)
    if not (size := (int(named[2]), int(named[1])) if named else layout.raw_size) or 0 in size:
        raise UserError(f"{file} has no header. Give its size, as in data.raw_size=[240,416].")
    height, width = size
    bits = 10 if TEN_BITS.search(file.stem) else layout.raw_bits
    samples = height * width + 2 * -(-height // 2) * -(-width // 2)
    frames, spare = divmod(file.stat().st_size, samples * (1 if bits == 8 else 2))
    if spare or not frames:
        raise UserError(
            f"{file} is not whole frames of {bits}-bit 4:2:0, {height} high and {width} wide: it "
            f"has {frames} and {spare} bytes more. Check its name, data.raw_size and data.raw_bits."
        )
    pixel_format = "yuv420p" if bits == 8 else "yuv420p10le"
    return {"video_size": f"{width}x{height}", "pixel_format": pixel_format}
