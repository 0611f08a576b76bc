"""Where source files are found, and where their decoded copies are kept."""

import hashlib
import os
from collections.abc import Collection
from pathlib import Path

import platformdirs
from natsort import natsorted

from vp_keras.errors import OptionError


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
    if not (wanted := [file for file in files if file.suffix.lower() in suffixes]):
        raise OptionError("path", f"{path} holds no file ending in {', '.join(sorted(suffixes))}.")
    return natsorted(wanted, key=lambda file: file.parts)


def cache_file(*identity: object) -> Path:
    """Returns the place for the decoded array that `identity` determines."""
    folder = Path(os.environ.get("VPK_CACHE") or platformdirs.user_cache_dir("vp-keras"))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder / f"{hashlib.sha256(repr(identity).encode()).hexdigest()[:32]}.npy"
