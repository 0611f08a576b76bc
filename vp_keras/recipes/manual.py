"""A component's help, from its constructor and docstrings."""

import inspect
import json
import re
import textwrap
import typing
from collections.abc import Iterator
from typing import Any, NamedTuple

from vp_keras.components import REQUIRED, constructors, options


class Entry(NamedTuple):
    """An option, in the words of a recipe. A required one has no `default`."""

    name: str
    type: str
    default: str | None
    help: str


def summary(cls: type) -> str:
    """Returns the docstring's prose."""
    return re.split(r"\n+(?:Args|Shapes):\n", inspect.cleandoc(cls.__doc__ or ""))[0]


def entries(cls: type) -> Iterator[Entry]:
    docs = "\n".join(inspect.cleandoc(base.__doc__ or "") for base in (cls, *constructors(cls)))
    for name, option in options(cls).items():
        default = None if option.default is REQUIRED else json.dumps(option.default)
        found = re.search(rf"^    {name}: (.*(?:\n        .*)*)", docs, re.MULTILINE)
        text = " ".join(found[1].split()) if found else ""
        yield Entry(name, _type_name(option.annotation), default, text)


def describe(cls: type, title: str) -> str:
    """Returns what `vpk show` prints."""
    lines = [title, textwrap.indent(summary(cls), "  "), ""]
    for name, type_name, default, text in entries(cls):
        lines.append(f"  {name}: {type_name}" + (f" = {default}" if default else ""))
        lines += [" " * 6 + line for line in textwrap.wrap(text, 74)]
    return "\n".join(lines).rstrip() + "\n"


def _type_name(annotation: Any) -> str:
    origin, members = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        return _type_name(members[0])
    if origin is typing.Literal:
        return " | ".join(m if isinstance(m, str) else json.dumps(m) for m in members)
    if origin in (list, tuple):
        return f"[{', '.join(map(_type_name, members))}{', ...' if origin is list else ''}]"
    if members:
        return " | ".join(map(_type_name, members))
    names = {type(None): "null", ...: "..."}
    return names.get(annotation) or getattr(annotation, "__name__", str(annotation)).lower()
