"""A component's help, from its constructor and docstrings."""

import inspect
import json
import re
import textwrap
import typing
from typing import Any

from vp_keras.components import REQUIRED, constructors, options


def describe(cls: type, title: str) -> str:
    docs = [inspect.cleandoc(base.__doc__ or "") for base in (cls, *constructors(cls))]
    about = re.split(r"\n+(?:Args|Shapes):\n", docs[0])[0]
    lines = [title, textwrap.indent(about, "  "), ""]
    for name, option in options(cls).items():
        default = "" if option.default is REQUIRED else f" = {json.dumps(option.default)}"
        lines.append(f"  {name}: {_type_name(option.annotation)}{default}")
        if entry := re.search(
            rf"^    {name}: (.*(?:\n        .*)*)", "\n".join(docs), re.MULTILINE
        ):
            lines.append(textwrap.indent(textwrap.fill(" ".join(entry[1].split()), 74), " " * 6))
    return "\n".join(lines).rstrip() + "\n"


def _type_name(annotation: Any) -> str:
    origin, members = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        return _type_name(members[0])
    if origin is typing.Literal:
        return " | ".join(map(str, members))
    if origin in (list, tuple):
        return f"[{', '.join(map(_type_name, members))}{', ...' if origin is list else ''}]"
    if members:
        return " | ".join(map(_type_name, members))
    names = {type(None): "null", ...: "..."}
    return names.get(annotation) or getattr(annotation, "__name__", str(annotation)).lower()
