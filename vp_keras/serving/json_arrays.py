"""JSON whose nested lists of numbers are NumPy arrays, with NaN and Infinity as bare tokens.

An ordinary parser makes a Python list of each pixel. That takes about 100 bytes a value, and
stops every other thread until it is done. Here a tensor's shape is read from its brackets, and
its numbers are parsed as flat lists, a piece at a time.
"""

import json
import re
from typing import Any

import numpy as np
import orjson

from vp_keras.errors import UserError

MAX_DEPTH = 16
MAX_PARTS = 20_000  # Strings and tensors.
MAX_OUTLINE = 2**20  # Bytes outside the tensors.
PIECE = 2**18

_STRING_OR_LIST = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|\[[^"{}]*+', re.DOTALL)
_NOT_MARKS = bytes(set(range(256)) - set(b"[],"))
_NO_BRACKETS = bytes.maketrans(b"[]", b"  ")
_TOO_DEEP = f"The JSON is nested more than {MAX_DEPTH} deep."


def loads(text: bytes) -> Any:
    """Lists that hold no string or object come back as arrays of bool, int64 or float64."""
    outline, tensors, at = bytearray(), list[bytes](), 0
    for count, match in enumerate(_STRING_OR_LIST.finditer(text)):
        if count == MAX_PARTS:
            raise UserError(f"The JSON has over {MAX_PARTS:,} strings and tensors.")
        start = match.start()
        if text[start] == ord("[") and (end := text.rfind(b"]", *match.span()) + 1):
            outline += text[at:start] + b"[%d]" % len(tensors)
            tensors.append(text[start:end])
            at = end
    outline += text[at:]
    if len(outline) > MAX_OUTLINE:
        raise UserError("The body is not a .npy file, nor JSON with at most 1 MiB beside tensors.")
    try:
        document = json.loads(outline.decode("utf-8-sig"))
    except RecursionError:
        raise UserError(_TOO_DEEP) from None
    except ValueError as error:
        raise UserError(f"JSON Parse error: {getattr(error, 'msg', error)}.") from None
    return _filled(document, tensors, MAX_DEPTH)


def dumps(value: Any) -> bytes:
    """Writes dicts and lists of arrays. A float32 has the fewest digits that give it back."""
    if isinstance(value, dict):
        pairs = (orjson.dumps(name) + b":" + dumps(each) for name, each in value.items())
        return b"{%b}" % b",".join(pairs)
    if isinstance(value, list) or (value.ndim > 1 and value.size > PIECE):
        return b"[%b]" % b",".join(map(dumps, value))
    if np.isinf(value).any():  # orjson writes null for these and for NaN alike.
        return json.dumps(value.tolist(), separators=(",", ":")).encode()
    whole = np.ascontiguousarray(value) if value.ndim else value
    return orjson.dumps(whole, option=orjson.OPT_SERIALIZE_NUMPY).replace(b"null", b"NaN")


def _filled(node: Any, tensors: list[bytes], depth: int) -> Any:
    """Puts each tensor where the outline has its number."""
    if not isinstance(node, dict | list):
        return node
    if not depth:
        raise UserError(_TOO_DEEP)
    if isinstance(node, dict):
        return {name: _filled(each, tensors, depth - 1) for name, each in node.items()}
    if len(node) == 1 and isinstance(node[0], int):
        return _array(tensors[node[0]], depth)
    return [_filled(each, tensors, depth - 1) for each in node]


def _array(text: bytes, depth: int) -> np.ndarray:
    shape = _shape(text.translate(None, _NOT_MARKS), depth)
    compact = text.translate(None, b" \t\r\n")
    if any(gap in compact for gap in (b"[]", b"[,", b",]")):
        raise UserError("A tensor in the JSON has an empty list or a missing value.")
    # Every place now holds a value, so one outside its brackets is a syntax error below.
    flat, pieces, at = text.translate(_NO_BRACKETS), [], 0
    try:
        while at < len(flat):
            end = comma if (comma := flat.find(b",", at + PIECE)) >= 0 else len(flat)
            piece = b"[%b]" % flat[at:end]
            parse: Any = json.loads if b"N" in piece or b"I" in piece else orjson.loads
            pieces.append(np.array(parse(piece)))
            at = end + 1
        array = np.concatenate(pieces).reshape(shape)
    except ValueError:
        raise UserError("JSON Parse error: a tensor has a value that is not a number.") from None
    has_words = b"l" in flat or b"u" in flat  # Which no number has: true, false or null.
    if array.dtype.kind not in ("b" if has_words else "iuf"):
        raise UserError("A tensor must hold only numbers or only booleans. No data is NaN.")
    return array


def _shape(marks: bytes, depth: int) -> list[int]:
    """Reads each axis from its first list, and checks that all the others look the same."""
    rank = len(marks) - len(marks.lstrip(b"["))
    if rank > depth:
        raise UserError(_TOO_DEEP)
    shape, expected = list[int](), b""
    for level in range(1, rank + 1):
        length = marks.find(b"]" * level) + level - (rank - level)
        shape.insert(0, max(1, (length - 1) // (len(expected) + 1)))
        expected = b"[%b%b]" % ((expected + b",") * (shape[0] - 1), expected)
    if expected != marks:
        raise UserError("A tensor in the JSON has lists of unequal length, or unmatched brackets.")
    return shape
