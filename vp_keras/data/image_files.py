"""Reading one frame from a file, at its full depth."""

import contextlib
import gzip
import io
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile
from PIL import Image, ImageOps

from vp_keras.data import array_files, attributes
from vp_keras.data.array_files import ArrayFile
from vp_keras.data.locations import kind
from vp_keras.errors import UserError

PILLOW_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "PPM", "WEBP")
_IMAGES = {".png", ".jpg", ".jpeg", ".gif", ".bmp", ".pgm", ".ppm", ".pnm", ".webp"}
IMAGE_SUFFIXES = frozenset(_IMAGES | array_files.TIFF_SUFFIXES | {".pgm.gz", ".ppm.gz"})
SUFFIXES = IMAGE_SUFFIXES | array_files.SUFFIXES
LUMA = np.array([0.299, 0.587, 0.114])


class Frame(NamedTuple):
    """`pixels` are `(H, W, C)`. If there is a `palette` of RGB rows, they index it."""

    pixels: np.ndarray
    palette: np.ndarray | None = None
    stated: dict[str, Any] | None = None
    alpha: bool = False

    def as_picture(self, channels: int | None) -> np.ndarray:
        """Its colours without alpha, as grey or RGB if `channels` is 1 or 3."""
        pixels = self.pixels[..., :-1] if self.alpha else self.pixels
        if self.palette is not None:
            pixels = self.palette.take(pixels[..., 0], axis=0, mode="clip")
        if (pixels.shape[-1], channels) == (1, 3):
            return pixels.repeat(3, axis=-1)
        if (pixels.shape[-1], channels) == (3, 1):
            grey = (pixels @ LUMA)[..., None]
            return (grey if pixels.dtype.kind == "f" else np.rint(grey)).astype(pixels.dtype)
        return pixels


def read_frame(path: Path, key: str | None = None) -> Frame:
    if kind(path) not in IMAGE_SUFFIXES:
        return _array(path, key)
    try:
        data = path.read_bytes()
        if kind(path) in array_files.TIFF_SUFFIXES:
            return _tiff(data)
        opener: Any = gzip.open if path.suffix.lower() == ".gz" else contextlib.nullcontext
        with opener(io.BytesIO(data)) as file:
            return _image(Image.open(file, formats=PILLOW_FORMATS), data)
    except Image.UnidentifiedImageError as error:
        raise UserError(f"{path} cannot be decoded: it is empty or not an image.") from error
    except (
        *(OSError, ValueError, EOFError, SyntaxError, RuntimeError),
        *(zlib.error, Image.DecompressionBombError),
    ) as error:
        raise UserError(f"{path} cannot be decoded: {error}.") from error


def holds_several(path: Path) -> bool:
    """Whether a GIF is an animation, or a TIFF a stack."""
    with array_files.reading(path):
        if kind(path) in array_files.TIFF_SUFFIXES:
            with tifffile.TiffFile(path) as file:
                return _pages(file) > 1
        with Image.open(path, formats=["GIF"]) as image:
            return bool(getattr(image, "is_animated", False))


def _image(image: Any, data: bytes) -> Frame:
    if image.format != "MPO" and getattr(image, "is_animated", False):
        raise ValueError("it is an animation, not one frame")
    arguments: Any = image.tile[0].args if image.tile else None
    if image.format == "PNG" and arguments in ("RGB;16B", "RGBA;16B", "LA;16B"):
        import imagecodecs

        pixels = imagecodecs.png_decode(data)  # Pillow would keep only 8 bits of these.
        return Frame(pixels, alpha=pixels.shape[-1] != 3)
    stretched = image.format == "PPM" and image.tile[0].codec_name in ("ppm", "ppm_plain")
    if stretched and image.mode == "RGB" and arguments[-1] > 255:
        raise ValueError("16-bit colour is read from PNG and TIFF, but not from PPM")
    if image.mode in ("1", "CMYK"):
        image, stretched = image.convert("L" if image.mode == "1" else "RGB"), False
    ImageOps.exif_transpose(image, in_place=True)
    pixels = np.atleast_3d(np.asarray(image))
    if image.mode == "I":
        pixels = pixels.astype("uint16")
    if stretched:  # Pillow has scaled the header's maximum to the type's.
        pixels = np.rint(pixels * (arguments[-1] / np.iinfo(pixels.dtype).max)).astype(pixels.dtype)
    palette = np.array(image.getpalette(), "uint8").reshape(-1, 3) if image.mode == "P" else None
    return Frame(pixels, palette, alpha=image.mode in ("LA", "RGBA"))


def _pages(file: tifffile.TiffFile) -> int:
    """Counts those that are not a thumbnail or a mask of another."""
    pages = (page.aspage() for page in file.pages)
    return sum(not (page.is_reduced or page.is_mask) for page in pages)


def _tiff(data: bytes) -> Frame:
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        if (pages := _pages(file)) != 1:
            raise ValueError(f"it has {pages} pages, not one. Read a stack with data.type=arrays")
        page = file.pages.first
        pixels = page.asarray()
        pixels = np.moveaxis(pixels, 0, -1) if page.axes[0] == "S" else np.atleast_3d(pixels)
        indexed = page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.colormap is not None
        palette = (np.asarray(page.colormap).T >> 8).astype("uint8") if indexed else None
        tag = page.tags.get("GDAL_NODATA")
        stated = {"no_data": [float(tag.value)]} if tag and np.isfinite(float(tag.value)) else None
        return Frame(pixels, palette, stated, alpha=any(page.extrasamples))


def _array(path: Path, key: str | None) -> Frame:
    array = ArrayFile(path, key, reread=False)
    shape = array.shape
    while len(shape) > 2 and shape[0] == 1:
        shape = shape[1:]
    if len(shape) not in (2, 3) or (len(shape) == 3 and shape[2] >= min(shape[:2])):
        raise UserError(f"{path} is shaped {array.shape}, not as one frame: (H, W) or (H, W, C).")
    return Frame(np.atleast_3d(array[...].reshape(shape)), stated=attributes.stated(array))
