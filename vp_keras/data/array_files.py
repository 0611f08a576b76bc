"""Reading parts of arrays in `.npy`, `.npz` and HDF5 files, without loading or unpickling them."""

import shutil
import zipfile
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
        self.is_hdf5 = path.suffix.lower() in HDF5_SUFFIXES
        try:
            if self.is_hdf5:
                with h5py.File(path) as file:
                    self.key = self._choose(key and key.lstrip("/"), _datasets(file))
                    self.shape, self.dtype = file[self.key].shape, file[self.key].dtype
            else:
                if path.suffix.lower() == ".npz":
                    self.stored_at = self._unpack(key)
                array = np.lib.format.open_memmap(self.stored_at, mode="r")
                self.shape, self.dtype = array.shape, array.dtype
        except UserError:
            raise
        except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
            raise UserError(f"{path} cannot be read as an array: {error}") from error
        if self.dtype.kind not in "biuf" or not self.shape or 0 in self.shape:
            raise UserError(f"{path} holds no frames: it is {self.dtype}, shaped {self.shape}.")

    def __getitem__(self, index: Any) -> np.ndarray:
        # Opened anew each time, so that neither open files nor resident pages pile up.
        if self.is_hdf5:
            with h5py.File(self.path) as file:
                return file[self.key][index]
        return np.array(np.lib.format.open_memmap(self.stored_at, mode="r")[index])

    def _choose(self, key: str | None, keys: list[str]) -> str:
        if key in keys or (key is None and len(keys) == 1):
            return key or keys[0]
        fault = f"has no array {key!r}.{suggestion(key, keys)}" if key else "needs a key."
        raise OptionError("key", f"{self.path} {fault} It holds: {', '.join(keys) or 'nothing'}.")

    def _unpack(self, key: str | None) -> Path:
        """Copies a member of an `.npz` into the cache, where it can be memory-mapped."""
        with zipfile.ZipFile(self.path) as archive:
            self.key = self._choose(key, [n.removesuffix(".npy") for n in archive.namelist()])
            member = archive.getinfo(f"{self.key}.npy")
            copy = cache_file(fingerprint(self.path), self.key, member.CRC)
            if not copy.exists():
                with replacing(copy) as draft, draft.open("wb") as out, archive.open(member) as src:
                    shutil.copyfileobj(src, out)
        return copy


def _datasets(file: h5py.File) -> list[str]:
    names: list[str] = []
    file.visit(names.append)
    return [name for name in names if isinstance(file[name], h5py.Dataset)]
