"""Reading parts of arrays in `.npy`, `.npz` and HDF5 files, without loading or unpickling them."""

import contextlib
import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from vp_keras.data.locations import cache_file
from vp_keras.errors import OptionError, UserError, suggestion
from vp_keras.files import fingerprint, replacing

HDF5_SUFFIXES = frozenset({".h5", ".hdf5"})
SUFFIXES = HDF5_SUFFIXES | {".npy", ".npz"}


class ArrayFile:
    """One array of numbers on disk. `key` picks it from a file that holds several."""

    def __init__(self, path: Path, key: str | None = None) -> None:
        self.path = self.stored_at = path
        self.key = ""
        try:
            if path.suffix.lower() == ".npz":
                self.stored_at = self._unpack(key)
            elif path.suffix.lower() in HDF5_SUFFIXES:
                self.stored_at = self._unchunk(key and key.lstrip("/"))
            with self._opened() as array:
                self.shape, self.dtype = array.shape, array.dtype
        except UserError:
            raise
        except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
            raise UserError(f"{path} cannot be read as an array: {error}") from error
        if self.dtype.kind not in "biuf" or not self.shape or 0 in self.shape:
            raise UserError(f"{path} holds no frames: it is {self.dtype}, shaped {self.shape}.")

    def __getitem__(self, index: Any) -> np.ndarray:
        with self._opened() as array:
            return np.array(array[index])

    @contextlib.contextmanager
    def _opened(self) -> Iterator[Any]:
        # Anew for each read, so that neither open files nor resident pages pile up.
        if self.stored_at.suffix.lower() in HDF5_SUFFIXES:
            with h5py.File(self.stored_at) as file:
                yield file[self.key]
        else:
            yield np.lib.format.open_memmap(self.stored_at, mode="r")

    def _choose(self, key: str | None, keys: list[str]) -> str:
        if key in keys or (key is None and len(keys) == 1):
            return key or keys[0]
        fault = f"has no array {key!r}.{suggestion(key, keys)}" if key else "needs a key."
        raise OptionError("key", f"{self.path} {fault} It holds: {', '.join(keys) or 'nothing'}.")

    def _unpack(self, key: str | None) -> Path:
        """Copies a member of an `.npz` into the cache, where it can be memory-mapped."""
        with zipfile.ZipFile(self.path) as archive:
            keys = [name[:-4] for name in archive.namelist() if name.endswith(".npy")]
            self.key = self._choose(key, keys)
            member = archive.getinfo(f"{self.key}.npy")
            copy = cache_file(fingerprint(self.path), self.key)
            if not copy.exists():
                with replacing(copy) as draft, draft.open("wb") as out, archive.open(member) as src:
                    shutil.copyfileobj(src, out)
        return copy

    def _unchunk(self, key: str | None) -> Path:
        """Copies a compressed HDF5 array into the cache: each clip would inflate whole chunks."""
        with h5py.File(self.path) as file:
            self.key = self._choose(key, _datasets(file))
            array = file[self.key]
            if not array.compression:
                return self.path
            copy = cache_file(fingerprint(self.path), self.key)
            if not copy.exists():
                with replacing(copy) as draft:
                    out = np.lib.format.open_memmap(draft, "w+", array.dtype, array.shape)
                    for chunk in array.iter_chunks():
                        out[chunk] = array[chunk]
                    out.flush()
        return copy


def _datasets(file: h5py.File) -> list[str]:
    names: list[str] = []
    file.visit(names.append)
    return [name for name in names if isinstance(file[name], h5py.Dataset)]
