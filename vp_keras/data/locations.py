"""Where source files are found, and where their decoded copies are kept."""

import fnmatch
import functools
import hashlib
import os
from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np
import platformdirs
from natsort import natsort_keygen

from vp_keras.errors import OptionError
from vp_keras.files import replacing


def kind(file: Path) -> str:
    """A file's suffix in lower case. That of a gzipped file is like `.pgm.gz`."""
    suffix = file.suffix.lower()
    return Path(file.stem).suffix.lower() + suffix if suffix == ".gz" else suffix


def listing(path: Path, suffixes: Collection[str]) -> list[Path]:
    """Returns `path` if it is a file, or else the files below it in natural order, bar hidden."""
    if not path.is_dir():
        return [path]
    files = []
    for folder, folders, names in os.walk(path, followlinks=True):
        if {"manifest.json", "recipe.yaml"} <= set(names):  # A run's previews are not data.
            folders.clear()
            continue
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += [Path(folder, name) for name in names if not name.startswith(".")]
    if not (wanted := [file for file in files if kind(file) in suffixes]):
        raise OptionError("path", f"{path} holds no file ending in {', '.join(sorted(suffixes))}.")
    natural = functools.cache(natsort_keygen())  # Folders and frame names recur.
    return sorted(wanted, key=lambda file: tuple(map(natural, file.parts)))


def chosen(path: Path, suffixes: Collection[str], pattern: str | None) -> list[Path]:
    """As `listing`, but of a folder only the files whose names match `pattern`."""
    files = listing(path, suffixes)
    if not pattern or not path.is_dir():
        return files
    if not (matching := [f for f in files if fnmatch.fnmatchcase(f.name.lower(), pattern.lower())]):
        raise OptionError("pattern", f"No name in {path} matches it. One is {files[0].name}.")
    return matching


def cache_file(*identity: object) -> Path:
    """Returns the place for the decoded array that `identity` determines."""
    folder = Path(os.environ.get("VPK_CACHE") or platformdirs.user_cache_dir("vp-keras"))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder / f"{hashlib.sha256(repr(identity).encode()).hexdigest()[:32]}.npy"


class CachedFrames:
    """A `.npy` file in the cache. A read maps nothing and leaves no file open."""

    def __init__(self, path: Path) -> None:
        mapped = np.lib.format.open_memmap(path, "r")
        self.path, self.shape, self.dtype = path, mapped.shape, mapped.dtype
        self.offset, self.stride = mapped.offset, mapped[0].nbytes

    def read(self, start: int, stop: int) -> np.ndarray:
        count = (min(stop, self.shape[0]) - start) * self.stride // self.dtype.itemsize
        values = np.fromfile(self.path, self.dtype, count, offset=self.offset + start * self.stride)
        return values.reshape(-1, *self.shape[1:])


def cached_frames(identity: tuple, parts: Iterable[np.ndarray]) -> CachedFrames:
    """Returns `parts`, each `(T, ...)`, joined in the cache. If it has them, none is made."""
    path = cache_file(*identity)
    if not path.exists():
        with replacing(path) as draft, draft.open("wb") as out:
            count = 0
            for part in parts:
                header = {"descr": part.dtype.str, "fortran_order": False, "shape": part.shape}
                if not count:
                    np.lib.format.write_array_header_1_0(out, header)
                out.write(part.tobytes())
                count += len(part)
            out.seek(0)  # A header leaves room for the first axis to grow.
            np.lib.format.write_array_header_1_0(out, header | {"shape": (count, *part.shape[1:])})
    return CachedFrames(path)
