"""Writes files as `torch.save` does, without PyTorch. Those in tests/golden are its own."""

import collections
import io
import json
import pickle
import zipfile
from typing import NamedTuple

import numpy as np

from tests import openstl_vectors

STORAGES = {
    "float32": "FloatStorage",
    "float64": "DoubleStorage",
    "float16": "HalfStorage",
    "bfloat16": "BFloat16Storage",
    "int64": "LongStorage",
}
# Of some of the vectors, the tensors that OpenSTL saves but never reads.
UNUSED = {
    "convlstm": r"cell_list\.\d\.conv_(o|last)\.",
    "predrnnpp": r"conv_o\.",
    "mim_ln": r"diff\.\d\.conv_last",
    "simvp_gsta": "num_batches_tracked",
    "tau": "num_batches_tracked",
}


class View(NamedTuple):
    """A tensor with any offset, shape and strides."""

    storage: np.ndarray
    offset: int
    shape: tuple
    strides: tuple


def save(path, top, protocol=2):
    storages, pickled = {}, io.BytesIO()

    class Pickler(pickle._Pickler):
        def save(self, value, **options):
            if isinstance(value, np.ndarray):
                strides = tuple(step // value.itemsize for step in value.copy().strides)
                value = View(value.ravel(), 0, value.shape, strides)
            if not isinstance(value, View):
                return super().save(value, **options)
            storages[key := str(len(storages))] = value.storage.tobytes()
            self.write(b"ctorch._utils\n_rebuild_tensor_v2\n((")
            self.save("storage")
            self.write(f"ctorch\n{STORAGES[value.storage.dtype.name]}\n".encode())
            for item in (key, "cuda:3", value.storage.size):
                self.save(item)
            self.write(pickle.TUPLE + pickle.BINPERSID)
            for item in (*value[1:], False, collections.OrderedDict()):
                self.save(item)
            self.write(pickle.TUPLE + pickle.REDUCE)

    Pickler(pickled, protocol).dump(top)
    return archive(path, pickled.getvalue(), storages)


def archive(path, pickled, storages=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("any name/data.pkl", pickled)
        for key, content in (storages or {}).items():
            file.writestr(f"any name/data/{key}", content)
    return path


def experiment(folder, name, change=None, **settings):
    """Writes a vector as OpenSTL v0.3.0 leaves its best model, and returns that file."""
    tensors, config, _ = openstl_vectors.read(name)
    file = save(folder / "checkpoint.pth", change(tensors) if change else tensors)
    (folder / "model_param.json").write_text(json.dumps(config | settings))
    return file


def prefixed(prefix, tensors):
    return collections.OrderedDict((prefix + key, value) for key, value in tensors.items())
