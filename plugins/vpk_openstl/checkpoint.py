"""The files that `torch.save` writes, read without PyTorch."""

import dataclasses
import math
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

from vp_keras.errors import UserError
from vp_keras.typing import Shape
from vpk_openstl import pickles
from vpk_openstl.pickles import Call, Name, Persistent

MAX_PICKLE_BYTES = 2**26
MAX_TENSORS = 20_000
MAX_AXES = 8
MAX_BYTES = 2**32  # Of the model's tensors. An optimiser's are never read.

TYPES: dict[str, Any] = {
    "FloatStorage": "<f4",
    "DoubleStorage": "<f8",
    "HalfStorage": "<f2",
    "BFloat16Storage": ml_dtypes.bfloat16,
    "LongStorage": "<i8",
}
WRAPPERS = re.compile(r"^(?:(?:model|module)\.)*")
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    OverflowError,
    RuntimeError,
    LookupError,
    TypeError,
    ValueError,
)


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    """What matters in a `.pth` or `.ckpt` file.

    Args:
        tensors: The state dict in PyTorch's layout, less the prefixes of any wrappers.
        settings: Lightning's `hyper_parameters`, or nothing.
        from_lightning: Whether its name or content says that Lightning wrote it.
    """

    tensors: dict[str, np.ndarray]
    settings: dict[str, Any]
    from_lightning: bool


def read_checkpoint(path: Path) -> Checkpoint:
    with path.open("rb") as file:
        if not b"PK\x03\x04".startswith(file.read(4)):
            raise UserError(
                f"{path} is not a checkpoint, which since PyTorch 1.6 is a zip file. If it is "
                "older, load it and save it again in PyTorch."
            )
        try:
            return _Archive(path, zipfile.ZipFile(file)).checkpoint()
        except UserError:
            raise
        except DAMAGE as error:
            raise UserError(f"{path} is truncated or damaged: {error}") from error


class _Archive:
    def __init__(self, path: Path, archive: zipfile.ZipFile) -> None:
        self.path, self.archive = path, archive
        tops = [name for name in archive.namelist() if re.fullmatch(r"[^/]+/data\.pkl", name)]
        if len(tops) != 1:
            raise UserError(f"{path} is a zip file, but not one that `torch.save` wrote.")
        self.folder = tops[0].removesuffix("data.pkl")
        self.storages: dict[str, bytes] = {}
        self.stored = self.viewed = 0

    def checkpoint(self) -> Checkpoint:
        states_order = f"{self.folder}byteorder" in self.archive.namelist()
        if states_order and self._read("byteorder", MAX_PICKLE_BYTES) == b"big":
            raise UserError(f"{self.path} is big-endian. Save it again on another machine.")
        top = pickles.parse(self._read("data.pkl", MAX_PICKLE_BYTES))
        state = top.get("state_dict", top) if isinstance(top, dict) else None
        if not isinstance(state, dict) or not state:
            raise UserError(f"{self.path} holds no state dict. Save `model.state_dict()`.")
        if len(state) > MAX_TENSORS:
            raise UserError(f"{self.path} has over {MAX_TENSORS:,} tensors.")
        tensors = {}
        for key, value in state.items():
            if (name := WRAPPERS.sub("", key)) in tensors:
                raise UserError(f"{self.path} has {name} twice, under different prefixes.")
            try:
                tensors[name] = self._tensor(key, value)
            except UserError:
                raise
            except DAMAGE as error:
                raise ValueError(f"{key}: {error}") from error
        settings = top.get("hyper_parameters")
        lightning = self.path.suffix.lower() == ".ckpt" or "pytorch-lightning_version" in top
        return Checkpoint(tensors, settings if isinstance(settings, dict) else {}, lightning)

    def _tensor(self, key: str, value: Any) -> np.ndarray:
        match value:
            case Call(function=("torch._utils", "_rebuild_parameter"), arguments=[tensor, *_]):
                value = tensor
        match value:
            case Call(
                function=("torch._utils", "_rebuild_tensor_v2"),
                arguments=[
                    Persistent(["storage", Name("torch", kind), str(storage), *_]),
                    int(offset),
                    tuple(shape),
                    tuple(strides),
                    *_,
                ],
            ) if kind in TYPES:
                return self._view(self._storage(storage), TYPES[kind], offset, shape, strides)
        raise UserError(
            f"{self.path}: {key} is not a dense tensor of floats. A checkpoint is a state dict, or "
            "has one under `state_dict`."
        )

    def _view(
        self, storage: bytes, dtype: Any, offset: int, shape: Shape, strides: Shape
    ) -> np.ndarray:
        """The offset and strides count elements."""
        numbers = offset, *shape, *strides
        if len(shape) > MAX_AXES or not all(isinstance(n, int) and 0 <= n < 2**40 for n in numbers):
            raise ValueError("its offset, shape or strides are impossible")
        values = np.frombuffer(storage, dtype)
        self.viewed += math.prod(shape) * values.itemsize
        self._check_size(self.viewed)
        last = offset + sum((side - 1) * step for side, step in zip(shape, strides, strict=True))
        if last >= len(values) and all(shape):
            raise ValueError("it reaches past the end of its storage")
        return np.ndarray(
            shape, dtype, storage, offset * values.itemsize, [n * values.itemsize for n in strides]
        )

    def _storage(self, key: str) -> bytes:
        if key not in self.storages:
            self.stored += self.archive.getinfo(f"{self.folder}data/{key}").file_size
            self._check_size(self.stored)
            self.storages[key] = self._read(f"data/{key}", MAX_BYTES)
        return self.storages[key]

    def _check_size(self, total: int) -> None:
        if total > MAX_BYTES:
            raise UserError(f"The model in {self.path} is over {MAX_BYTES / 2**30:g} GiB.")

    def _read(self, name: str, most: int) -> bytes:
        entry = self.archive.getinfo(self.folder + name)
        if entry.file_size > most:
            raise UserError(f"{self.path}: {name} is over {most / 2**20:g} MiB.")
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{name} is compressed in a way that PyTorch does not read")
        with self.archive.open(entry) as file:
            return file.read(entry.file_size)
