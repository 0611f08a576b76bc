"""Reading parts of arrays in NumPy, HDF5, NetCDF-4 and TIFF files. Nothing is unpickled."""

import contextlib
import fnmatch
import functools
import math
import shutil
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import tifffile
from natsort import natsorted

from vp_keras.data.locations import cache_file
from vp_keras.errors import OptionError, UserError, suggestion
from vp_keras.files import fingerprint, replacing

NETCDF_SUFFIXES = frozenset({".nc", ".nc4"})
HDF5_SUFFIXES = NETCDF_SUFFIXES | {".h5", ".hdf5", ".hdf", ".hkl"}
TIFF_SUFFIXES = frozenset({".tif", ".tiff"})
SUFFIXES = HDF5_SUFFIXES | TIFF_SUFFIXES | {".npy", ".npz"}
BYTES_PER_MAPPING = 2**26


class ArrayFile:
    """One array of numbers on disk.

    Args:
        key: Picks it from a file that holds several.
        reread: Whether it will be read many times, so that compressed HDF5 is worth unpacking.
        sibling: Another array of the same file, whose fingerprint saves reading it again.
    """

    def __init__(
        self,
        path: Path,
        key: str | None = None,
        reread: bool = True,
        sibling: "ArrayFile | None" = None,
    ) -> None:
        self.sibling = sibling
        self.path = self.stored_at = path
        self.key = ""
        suffix = path.suffix.lower()
        with reading(path):
            if suffix == ".npz":
                self.key = _choose(path, key, list(shapes_in(path)))
                self._unpack(self._copy_member)
            elif suffix in TIFF_SUFFIXES:
                self._unpack(self._copy_pages)
            elif suffix in HDF5_SUFFIXES:
                with h5py.File(path) as file:
                    known = key and isinstance(file.get(key), h5py.Dataset)
                    self.key = key.lstrip("/") if key and known else _choose(path, key, _keys(file))
                    compressed = file[self.key].compression
                if compressed and reread:  # Each clip would inflate whole chunks.
                    self._unpack(self._copy_chunks)
            with self._opened() as array:
                self.shape, self.dtype = array.shape, array.dtype
        if self.dtype.kind not in "biuf" or not self.shape or 0 in self.shape:
            raise UserError(f"{path} holds no frames: it is {self.dtype}, shaped {self.shape}.")

    @functools.cached_property
    def fingerprint(self) -> str:
        return self.sibling.fingerprint if self.sibling else fingerprint(self.path)

    def __getitem__(self, index: Any) -> np.ndarray:
        with reading(self.path), self._opened() as array:
            return np.array(array[index])

    @contextlib.contextmanager
    def _opened(self) -> Iterator[Any]:
        # Anew for each read, so that neither open files nor resident pages pile up.
        if self.stored_at.suffix.lower() in HDF5_SUFFIXES:
            with h5py.File(self.stored_at) as file:
                yield file[self.key]
        else:
            yield np.lib.format.open_memmap(self.stored_at, mode="r")

    def _unpack(self, write: Callable[[Path], None]) -> None:
        """Has `write` put the array into the cache as `.npy`, where it can be memory-mapped."""
        self.stored_at = cache_file(self.fingerprint, self.key)
        if not self.stored_at.exists():
            with replacing(self.stored_at) as draft:
                write(draft)

    def _copy_member(self, target: Path) -> None:
        with (
            zipfile.ZipFile(self.path) as archive,
            archive.open(f"{self.key}.npy") as member,
            target.open("wb") as out,
        ):
            shutil.copyfileobj(member, out)

    def _copy_pages(self, target: Path) -> None:
        with tifffile.TiffFile(self.path) as file, target.open("wb") as out:
            first = file.pages.first
            shape = len(file.pages), *first.shape
            if math.prod(file.series[0].shape) == math.prod(shape):
                shape = file.series[0].shape
            header = {"descr": np.dtype(first.dtype).str, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(out, header)
            for number, page in enumerate(file.pages, start=1):
                pixels = page.asarray()
                if (pixels.shape, pixels.dtype) != (first.shape, first.dtype):
                    raise UserError(f"{self.path} changes size or depth at page {number}.")
                out.write(pixels.tobytes())

    def _copy_chunks(self, target: Path) -> None:
        with h5py.File(self.path) as file:
            array = file[self.key]
            out, written = np.lib.format.open_memmap(target, "w+", array.dtype, array.shape), 0
            for chunk in array.iter_chunks():
                out[chunk] = array[chunk]
                if (written := written + out[chunk].nbytes) > BYTES_PER_MAPPING:
                    out, written = np.lib.format.open_memmap(target, "r+"), 0


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns a library's complaint about `path` into a `UserError`."""
    try:
        yield
    except UserError:
        raise
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        netcdf = path.suffix.lower() in NETCDF_SUFFIXES
        hint = ". If it is NetCDF-3, convert it with `nccopy -k nc4`." if netcdf else ""
        raise UserError(f"{path} cannot be read as an array: {error}{hint}") from error


def shapes_in(path: Path) -> dict[str, tuple[int, ...]]:
    """The arrays of an `.npz` or HDF5 file, by key. Other files have no keys."""
    with reading(path):
        if path.suffix.lower() in HDF5_SUFFIXES:
            with h5py.File(path) as file:
                return {key: file[key].shape or () for key in _keys(file)}
        if path.suffix.lower() == ".npz":
            with zipfile.ZipFile(path) as archive:
                names = [name for name in archive.namelist() if name.endswith(".npy")]
                return {name[:-4]: _member_shape(archive, name) for name in names}
    return {}


def keys_matching(path: Path, key: str | None) -> list[str | None]:
    """Expands a key with wildcards, such as `*/dbz`."""
    if key and "*" in key and (keys := list(shapes_in(path))):
        return [*matching(keys, key)] or [_choose(path, key, keys)]
    return [key]


def matching(keys: Iterable[str], pattern: str) -> list[str]:
    pattern = pattern.lstrip("/")
    return natsorted(key for key in keys if key == pattern or fnmatch.fnmatchcase(key, pattern))


def _member_shape(archive: zipfile.ZipFile, name: str) -> tuple[int, ...]:
    with archive.open(name) as member:
        first = np.lib.format.read_magic(member) == (1, 0)
        read = np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0
        return read(member)[0]


def _choose(path: Path, key: str | None, keys: list[str]) -> str:
    if key in keys or (key is None and len(keys) == 1):
        return key or keys[0]
    fault = f"has no array {key!r}.{suggestion(key, keys)}" if key else "needs a key."
    more = f", and {len(keys) - 20} more" if len(keys) > 20 else ""
    listed = ", ".join(keys[:20]) or "nothing"
    raise OptionError("key", f"{path} {fault} It holds: {listed}{more}.")


def _keys(file: h5py.File) -> list[str]:
    names: list[str] = []
    file.visit(names.append)
    return [name for name in names if isinstance(file[name], h5py.Dataset)]
