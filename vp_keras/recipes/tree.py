"""A recipe's values, each with the place where it was written."""

import dataclasses
import os
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import TaggedScalar
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode
from ruamel.yaml.scalarbool import ScalarBoolean

from vp_keras.errors import UserError

MAX_BYTES = 100_000
MAX_VALUES = 10_000
MAX_DEPTH = 32


@dataclasses.dataclass(frozen=True)
class Node:
    """A scalar, or a list or dict of nodes.

    Args:
        where: Such as `my.yaml:9`.
        folder: What a relative path in it is relative to.
    """

    value: Any
    where: str
    folder: Path

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.plain() for node in self.value]
        return self.value

    def holding(self, value: Any) -> "Node":
        return dataclasses.replace(self, value=value)

    def nearest(self, keys: list[str]) -> "Node":
        """Returns the node at `keys`, or the last one on the way there."""
        if keys and isinstance(self.value, dict) and keys[0] in self.value:
            return self.value[keys[0]].nearest(keys[1:])
        return self


def located(text: str, folder: Path) -> Path:
    """Returns the path that `text` means in a recipe written in `folder`.

    An accent can be one character or two, which look alike: a Mac's files often have the second
    form, and keyboards type the first.
    """
    text = os.path.expanduser(text)  # noqa: PTH111 (Path's raises on an unknown user)
    forms = text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)
    return next(filter(os.path.exists, (folder / form for form in forms)), folder / text)


def parse(text: str | bytes, name: str, folder: Path, numbered: bool = True) -> Node:
    """Reads YAML 1.2. Tags construct nothing, so no code runs."""
    if len(text) > MAX_BYTES:
        raise UserError(f"{name} is over {MAX_BYTES:,} bytes. Is it a recipe?")
    shallow = YAML()
    shallow.max_depth = MAX_DEPTH + 1
    try:
        _check_expanded(shallow.compose(text), name, numbered)
        return from_python(YAML().load(text), name, folder, numbered)
    except MaxDepthExceededError as error:
        raise UserError(f"{name} is nested over {MAX_DEPTH} levels deep.") from error
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        where = f"{name}:{mark.line + 1}" if mark and numbered else name
        began = error.context_mark
        start = f" ({error.context}, from line {began.line + 1})" if began and numbered else ""
        hint = "Use spaces, not tabs, and put text that holds \\, * or : in single quotes."
        if isinstance(error, DuplicateKeyError):
            start, hint = "", "Keep one of the two."
        raise UserError(f"{where}: not valid YAML: {error.problem}{start}.\n{hint}") from error
    except UserError:
        raise
    except (YAMLError, ValueError) as error:
        raise UserError(f"{name} is not valid YAML in UTF-8: {error}") from error


def _check_expanded(root: Any, name: str, numbered: bool) -> None:
    """Follows aliases before anything is constructed, since even an error would spell them out."""
    nodes, characters = [root], 0
    for node in nodes:  # It grows.
        if isinstance(node, ScalarNode):
            characters += len(node.value)
        elif isinstance(node, SequenceNode):
            nodes += node.value
        elif isinstance(node, MappingNode):
            for key, value in node.value:
                if not isinstance(key, ScalarNode):
                    where = f"{name}:{key.start_mark.line + 1}" if numbered else name
                    raise UserError(f"{where}: a key must be a name, not a list or a mapping.")
                nodes.append(value)
        if len(nodes) > MAX_VALUES or characters > MAX_BYTES:
            raise UserError(
                f"{name} has over {MAX_VALUES:,} values or {MAX_BYTES:,} characters, "
                "counting what its aliases repeat."
            )


def from_python(document: Any, name: str, folder: Path, numbered: bool = False) -> Node:
    budget = iter(range(MAX_VALUES))

    def entries(value: Any, where: str) -> Iterator[tuple[Any, Any, str]]:
        lines = value.lc.data or {} if numbered else {}
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield key, item, f"{name}:{lines[key][0] + 1}" if key in lines else where

    def convert(value: Any, where: str, depth: int) -> Node:
        if depth > MAX_DEPTH or next(budget, None) is None:
            raise UserError(f"{where}: over {MAX_VALUES:,} values, or {MAX_DEPTH} levels deep.")
        if isinstance(value, TaggedScalar) or getattr(getattr(value, "tag", 0), "value", None):
            raise UserError(f"{where}: a recipe cannot have YAML tags.")
        if isinstance(value, Mapping):
            value = {str(k): convert(v, at, depth + 1) for k, v, at in entries(value, where)}
        elif isinstance(value, list | tuple):
            value = [convert(v, at, depth + 1) for _, v, at in entries(value, where)]
        elif isinstance(value, bool | ScalarBoolean):
            value = bool(value)
        elif value is not None:
            value = next((kind for kind in (int, float) if isinstance(value, kind)), str)(value)
        return Node(value, where, folder)

    return convert(document, name, 0)


def merge(base: Node, over: Node) -> Node:
    """Mappings merge, unless their `type` changes. Anything else is replaced."""
    if isinstance(base.value, dict) and base.nearest(["type"]).value == over.value:
        return base  # A bare name is short for {type: name}.
    if not (isinstance(base.value, dict) and isinstance(over.value, dict)):
        return over
    old, new = base.value.get("type"), over.value.get("type")
    if old and new and old.value != new.value:
        return over
    merged = dict(base.value)
    for key, node in over.value.items():
        merged[key] = merge(merged[key], node) if key in merged else node
    return over.holding(merged)
