"""The forms of a predict request and its reply: JSON by row or by column, `.npy` and `.npz`."""

import dataclasses
import re
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from vp_keras.errors import UserError, suggestion
from vp_keras.serving import json_arrays, npy
from vp_keras.serving.limits import Limits, quoted
from vp_keras.serving.servable import Servable, Signature
from vp_keras.typing import Batch

JSON, NPY, NPZ = "application/json", "application/x-npy", "application/x-npz"
PER_CLIP = "horizon", "seed"
JSON_BYTES_PER_VALUE = 16  # Such as `[0.0123456789],`.


@dataclasses.dataclass
class Asked:
    """A request as it was sent. Its inputs have not been checked.

    Attributes:
        layout: In JSON, the key that held the inputs. Otherwise whether they had a batch axis.
    """

    signature: Signature
    inputs: Batch
    media: str
    layout: Literal["instances", "inputs", "batch", "clip"]


def read(
    body: bytes, content_type: str, query: Mapping[str, str], model: Servable, limits: Limits
) -> Asked:
    """Goes by the first bytes too, because `curl -d` labels everything as a form."""
    if body.startswith(npy.NPZ_MAGIC) or content_type == NPZ:
        return _from_arrays(npy.loads_named(body), NPZ, query, model)
    if body.startswith(npy.NPY_MAGIC) or content_type == NPY:
        return _from_arrays(npy.loads(body), NPY, query, model)
    if query:
        raise UserError("A JSON request takes no query. Give signature_name and inputs in it.")
    limits.check_body(4 * body.count(b","))
    return _from_json(json_arrays.loads(body), model)


def write(outputs: Batch, asked: Asked, media: str) -> bytes:
    if asked.layout == "clip":
        outputs = _row(outputs, 0)
    if media == NPZ:
        return npy.dumps_named(outputs)
    first = next(iter(outputs.values()))
    if media == NPY:
        return npy.dumps(outputs.get("prediction", first))
    if asked.layout != "instances":
        return json_arrays.dumps({"outputs": first if len(outputs) == 1 else outputs})
    rows = first if len(outputs) == 1 else [_row(outputs, row) for row in range(len(first))]
    return json_arrays.dumps({"predictions": rows})


def reply_bytes(values: int, media: str) -> int:
    return values * (JSON_BYTES_PER_VALUE if media == JSON else 4)


def _from_json(document: Any, model: Servable) -> Asked:
    if not isinstance(document, dict):
        raise UserError('The JSON must be an object, such as {"instances": [clip, ...]}.')
    _check_names("The JSON", document, ["signature_name", "instances", "inputs"])
    if ("instances" in document) == ("inputs" in document):
        raise UserError("The JSON must have one of 'instances' and 'inputs'.")
    if not isinstance(name := document.get("signature_name", ""), str):
        raise UserError("'signature_name' must be a string.")
    signature = model.signature(name)
    if "inputs" in document:
        return Asked(signature, _named(document["inputs"], signature), JSON, "inputs")
    rows = document["instances"]
    if not isinstance(rows, list):
        return Asked(signature, _named(_tensor("instances", rows), signature), JSON, "instances")
    rows, inputs = [_named(row, signature) for row in rows], {}
    for key in signature.inputs:
        if len({row[key].shape for row in rows}) > 1:
            raise UserError(f"The instances differ in the shape of {key}.")
        inputs[key] = np.stack([row[key] for row in rows])
    return Asked(signature, inputs, JSON, "instances")


def _from_arrays(given: Any, media: str, query: Mapping[str, str], model: Servable) -> Asked:
    _check_names("The query", query, ["signature_name", *PER_CLIP])
    names = {*query, *(given if media == NPZ else ())}
    implied = "forecast" if names & {*PER_CLIP} else ""
    if implied and model.data and model.data.task != "prediction":
        raise UserError(f"This model is for {model.data.task}, and takes no horizon or seed.")
    signature = model.signature(query.get("signature_name", implied))
    tensors = [name for name in signature.inputs if name not in PER_CLIP]
    if media == NPY and len(tensors) != 1:
        raise UserError(f"{signature.name} takes {', '.join(tensors)}. Send them as one .npz.")
    inputs = given if media == NPZ else {tensors[0]: given}
    alone = media == NPY and given.ndim == len(signature.inputs[tensors[0]][0]) - 1
    if alone:
        inputs = {tensors[0]: given[None]}
    clips = max((len(each) for each in inputs.values() if each.ndim), default=1)
    defaults = {"seed": 0} | ({"horizon": model.data.horizon} if model.data else {})
    for name in PER_CLIP:
        if name in query and name in inputs:
            raise UserError(f"{name} is in both the query and the .npz.")
        if name in query:
            if not re.fullmatch(r"-?[0-9]{1,18}", query[name]):
                raise UserError(f"{name} must be a whole number, not {quoted(query[name])}.")
            inputs[name] = np.broadcast_to(int(query[name]), clips)
        elif name in signature.inputs and name in defaults:
            inputs.setdefault(name, np.broadcast_to(defaults[name], clips))
    if signature.gives_state:  # The next request needs all of it, with its batch axis.
        media, alone = NPZ, False
    return Asked(signature, _named(inputs, signature), media, "clip" if alone else "batch")


def _named(given: Any, signature: Signature) -> Batch:
    names = sorted(signature.inputs)
    if not isinstance(given, dict):
        if len(names) != 1:
            raise UserError(f"{signature.name} takes an object with {', '.join(names)}.")
        given = {names[0]: given}
    _check_names(signature.name, given, names)
    if missing := [name for name in names if name not in given]:
        raise UserError(f"Missing named input of {signature.name}: {', '.join(missing)}.")
    return {name: _tensor(name, given[name]) for name in names}


def _tensor(name: str, given: Any) -> np.ndarray:
    if not isinstance(given, np.ndarray | int | float):
        raise UserError(f"{name} must be numbers in nested lists.")
    return np.asarray(given)


def _check_names(owner: str, given: Mapping[str, Any], known: list[str]) -> None:
    for name in given:
        if name not in known:
            raise UserError(
                f"{owner} has no {quoted(name)}.{suggestion(name[:80], known)} "
                f"It takes {', '.join(known)}."
            )


def _row(batch: Batch, row: int) -> Batch:
    return {name: value[row] for name, value in batch.items()}
