"""Checking a state dict against what a model needs, and assigning it."""

import collections
import dataclasses
import functools
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from vp_keras.errors import UserError
from vp_keras.typing import Shape

Tensors: TypeAlias = Mapping[str, np.ndarray]
MOST_NAMED = 20


def channels_last(tensor: np.ndarray) -> np.ndarray:
    """Reorders a vector, a dense matrix, a `(C, H, W)` map or a convolution's kernel for Keras."""
    return tensor.transpose({1: (0,), 2: (1, 0), 3: (1, 2, 0), 4: (2, 3, 1, 0)}[tensor.ndim])


class Slot(NamedTuple):
    """One of OpenSTL's tensors, and its place in our model.

    Args:
        key: In the state dict.
        shape: In PyTorch's layout.
        place: The dotted attributes, keys and indices that lead to the variable. Slots with one
            place are joined along its first axis.
        convert: To the variable's layout.
        colours: Its axis that runs over a frame's channels, patch by patch, if it has one.
    """

    key: str
    shape: Shape
    place: str
    convert: Callable[[np.ndarray], np.ndarray] = channels_last
    colours: int | None = None


@dataclasses.dataclass(frozen=True)
class Network:
    """What OpenSTL builds from some settings.

    Args:
        model: A recipe's `model` section.
        slots: All the tensors that it uses.
        unused: Matches the keys that OpenSTL saves but never reads.
        about: Its name and sizes, for the user.
    """

    model: dict[str, Any]
    slots: list[Slot]
    unused: str
    about: str

    def check(self, tensors: Tensors, clips: str) -> None:
        """Needs no model, so settings cannot ask for more memory than the tensors have."""
        shapes = {slot.key: slot.shape for slot in self.slots}
        faults = {
            "Missing": [key for key in shapes if key not in tensors],
            "Left over": [
                key for key in tensors if key not in shapes and not re.fullmatch(self.unused, key)
            ],
            "Of the wrong shape": [
                f"{key} is {tensors[key].shape}, not {shape}"
                for key, shape in shapes.items()
                if key in tensors and tensors[key].shape != shape
            ],
            "Not finite": [
                key for key in shapes if key in tensors and not np.isfinite(tensors[key]).all()
            ],
        }
        lines = []
        for fault, keys in faults.items():
            lines += [f"{fault}: {key}" for key in keys[:MOST_NAMED]]
            lines += [f"{fault}: {len(keys) - MOST_NAMED} more"] * (len(keys) > MOST_NAMED)
        if lines:
            raise UserError("\n  ".join([f"The tensors do not fit {self.about}, {clips}.", *lines]))

    def fill(self, model: Any, tensors: Tensors, bgr: bool = False) -> None:
        """Assigns checked tensors to a built model. With `bgr`, they are reordered to take RGB."""
        parts = collections.defaultdict(list)
        for slot in self.slots:
            tensor = tensors[slot.key].astype("float32")
            if bgr and slot.colours is not None:
                order = np.arange(slot.shape[slot.colours]).reshape(-1, 3)[:, ::-1].ravel()
                tensor = tensor.take(order, slot.colours)
            parts[slot.place].append(slot.convert(tensor))
        for place, values in parts.items():
            functools.reduce(_child, place.split("."), model).assign(np.concatenate(values))


def side(tensors: Tensors, key: str, axis: int) -> int:
    """Returns one size of a tensor, in place of a setting that no file gave."""
    if key not in tensors or tensors[key].ndim <= axis or not tensors[key].size:
        raise UserError(f"The checkpoint's tensor {key} is missing or of the wrong shape.")
    return tensors[key].shape[axis]


def count(tensors: Tensors, prefix: str) -> int:
    """Returns the length of a list of modules, such as `cell_list`."""
    found = (re.match(rf"{re.escape(prefix)}\.(\d{{1,3}})\.", key) for key in tensors)
    return 1 + max((int(match[1]) for match in found if match), default=0)


def _child(parent: Any, name: str) -> Any:
    if name.isdecimal():
        return parent[int(name)]
    return parent[name] if isinstance(parent, Mapping) else getattr(parent, name)
