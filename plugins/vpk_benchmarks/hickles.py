"""PredNet's `X_*.hkl` and `sources_*.hkl`, read as the HDF5 they are. Nothing is unpickled."""

import itertools
from pathlib import Path

import h5py
import numpy as np

from vp_keras.data import ArrayFile, Sequence, Span, shapes_in
from vp_keras.encoding import brightness
from vp_keras.errors import UserError
from vpk_benchmarks.large import Size, cached_on_use, framed, sampled_fingerprint


def drives(folder: Path, part: str, size: Size) -> list[Sequence]:
    """Returns a sequence for each run of frames from one source, or none without the file."""
    if not (path := folder / f"X_{part}.hkl").exists():
        return []
    keys = [key for key, shape in shapes_in(path).items() if shape[3:] == (3,)]
    if len(keys) != 1 or (array := ArrayFile(path, keys[0])).dtype != np.uint8:
        raise UserError(f"{path} does not hold one uint8 array of (frames, height, width, 3).")
    names = _names(folder / f"sources_{part}.hkl", array.shape[0])
    source = sampled_fingerprint(path)

    def as_stored(start: int, stop: int) -> np.ndarray:
        return brightness(array[start:stop])

    def fitted(start: int, stop: int) -> np.ndarray:
        return np.stack([framed(frame, size, "cover") for frame in array[start:stop]])

    identity = source, path.stat().st_mtime_ns, tuple(size)
    same = array.shape[1:3] == tuple(size)
    read = as_stored if same else cached_on_use(identity, fitted, len(names), pictures=True)
    sequences, start = [], 0
    for name, run in itertools.groupby(names):
        stop = start + len(list(run))
        sequences.append(Sequence(name.decode(errors="replace"), Span(source, start, stop), read))
        start = stop
    return sequences


def _names(path: Path, count: int) -> list[bytes]:
    try:
        with h5py.File(path) as file:
            node = file["data_0" if "data_0" in file else "data"]
            if isinstance(node, h5py.Dataset):
                names = list(node[()]) if node.ndim == 1 else []
            else:
                names = [_entry(file, node[f"data{index}"]) for index in range(len(node))]
    except (OSError, KeyError, ValueError) as error:
        raise UserError(f"{path} cannot be read as a list of drive names: {error}") from error
    if len(names) != count or not all(isinstance(name, bytes) for name in names):
        raise UserError(
            f"{path} must name a drive for each of {count} frames, as HDF5 strings. A pickled "
            "list is never loaded."
        )
    return names


def _entry(file: h5py.File, node: h5py.Dataset) -> bytes:
    """hickle 5 stores each string as an array of letters, and a repeat as a reference to it."""
    value = node[()]
    return np.asarray(file[value][()] if isinstance(value, h5py.Reference) else value).tobytes()
