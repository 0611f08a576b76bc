"""Arrays as `.npy` and `.npz` bytes. Nothing is unpickled or inflated."""

import io
import math
import zipfile

import numpy as np

from vp_keras.errors import UserError
from vp_keras.serving.limits import quoted

NPY_MAGIC, NPZ_MAGIC = np.lib.format.MAGIC_PREFIX, b"PK\x03\x04"
MAX_MEMBERS = 1024
HEADER_READERS = {
    (1, 0): np.lib.format.read_array_header_1_0,
    (2, 0): np.lib.format.read_array_header_2_0,
}


def loads(body: bytes) -> np.ndarray:
    """Returns a view of `body`, so a header cannot cause an allocation."""
    file = io.BytesIO(body)
    try:
        shape, fortran, dtype = HEADER_READERS[np.lib.format.read_magic(file)](file)
    except Exception as error:  # NumPy lets the errors of Python's own parser through.
        raise UserError(f"The .npy header cannot be read: {quoted(str(error))}.") from None
    if dtype.kind not in "biuf":
        raise UserError(f"The .npy holds {quoted(dtype.name)}, not numbers.")
    present = len(body) - file.tell()
    try:
        if min(shape, default=1) > 0 and math.prod(shape) * dtype.itemsize == present:
            return np.ndarray(shape, dtype, body, file.tell(), order="F" if fortran else "C")
    except (ValueError, TypeError):
        pass
    raise UserError(
        f"The .npy is empty or damaged: {present:,} bytes follow a header for {dtype.name} "
        f"shaped {quoted(shape)}."
    )


def loads_named(body: bytes) -> dict[str, np.ndarray]:
    if body.count(b"PK\x01\x02") > MAX_MEMBERS:  # Opening the archive lists every entry.
        raise UserError(f"The .npz has over {MAX_MEMBERS} arrays.")
    try:
        archive = zipfile.ZipFile(io.BytesIO(body))
        members = archive.infolist()
        stored = all(member.compress_type == zipfile.ZIP_STORED for member in members)
        if not stored or sum(member.compress_size for member in members) > len(body):
            raise ValueError("it is compressed; write it with np.savez")
        files = {member.filename: archive.read(member) for member in members}
    except Exception as error:  # zipfile raises half a dozen kinds.
        raise UserError(f"The .npz cannot be read: {quoted(str(error))}.") from None
    return {name.removesuffix(".npy"): loads(file) for name, file in files.items()}


def dumps(array: np.ndarray) -> bytes:
    header, array = io.BytesIO(), np.asarray(array, order="C")
    np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(array))
    return b"".join([header.getvalue(), array.data])


def dumps_named(arrays: dict[str, np.ndarray]) -> bytes:
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **arrays)
    return file.getvalue()
