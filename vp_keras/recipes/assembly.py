"""Checking a tree against its components' constructors while building them."""

import contextlib
import typing
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pydantic

from vp_keras import registry
from vp_keras.components import REQUIRED, Component, Option, options
from vp_keras.errors import OptionError, UserError, suggestion
from vp_keras.recipes import sources
from vp_keras.recipes.problems import Problem, RecipeError
from vp_keras.recipes.tree import Node, from_python, located

Built = tuple[Any, Any]
"""An object, and the plain values that describe it in full."""

CONFIG = pydantic.ConfigDict(
    arbitrary_types_allowed=True, allow_inf_nan=False, coerce_numbers_to_str=True
)


def from_overrides(cls: type, name: str, section: str, overrides: Iterable[str]) -> Any:
    """Builds `cls` from overrides such as `data.key=x`, all within one section."""
    tree = sources.overridden(from_python({section: {}}, "command line", Path()), overrides)
    if len(tree.value) > 1 or not isinstance(tree.value[section].value, dict):
        raise UserError(f"Only options of `{section}` can be set here, as in {section}.key=value.")
    return from_tree(cls, name, tree.value[section], section)


def from_tree(cls: type, name: str, node: Node, section: str) -> Any:
    assembly = Assembly()
    built, _ = assembly.construct(cls, name, node, [section])
    if assembly.problems:
        raise RecipeError("The command line", assembly.problems)
    return built


class Assembly:
    """Builds components at any depth, and gathers every problem instead of stopping at one."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []

    def construct(self, cls: type, name: str, node: Node, keys: list[str]) -> Built:
        """Builds `cls` from a mapping of its options."""
        known, before = options(cls), len(self.problems)
        arguments, resolved = {}, {}
        for key, child in node.value.items():
            if key in known:
                with self._blaming(child, [*keys, key]):
                    arguments[key], resolved[key] = self._value(known[key], child, [*keys, key])
            else:
                message = f"{name} has no option {key!r}.{suggestion(key, known)}\n"
                message += f"Its options: {', '.join(known) or 'none'}."
                self.problems.append(Problem(child.where, [*keys, key], message))
        for key, option in known.items():
            if key in node.value:
                continue
            if option.default is REQUIRED:
                self.problems.append(Problem(node.where, [*keys, key], f"{name} needs {key!r}."))
            else:
                resolved[key] = _plain(option.default)
        if len(self.problems) == before:
            with self._blaming(node, keys):
                return cls(**arguments), {key: resolved[key] for key in known}
        return None, None

    @contextlib.contextmanager
    def _blaming(self, node: Node, keys: list[str]) -> Iterator[None]:
        try:
            yield
        except OptionError as error:
            where = node.nearest([error.option]).where
            self.problems.append(Problem(where, [*keys, error.option], error.message))
        except ValueError as error:
            self.problems.append(Problem(node.where, keys, str(error)))

    def _value(self, option: Option, node: Node, keys: list[str]) -> Built:
        choices = list(_choices(option.annotation))
        one = next((c for c in choices if _is_component(c)), None)
        listed = (typing.get_args(c)[0] for c in choices if typing.get_origin(c) is list)
        many = next((c for c in listed if _is_component(c)), None)
        if many and isinstance(node.value, list):
            if not node.value and type(None) in choices:
                return None, None
            if not node.value:
                raise UserError("The list is empty.")
            items = [self._component(many, n, [*keys, str(i)]) for i, n in enumerate(node.value)]
            return [built for built, _ in items], [resolved for _, resolved in items]
        if many and not one and isinstance(node.value, dict | str):
            return self._value(option, node.holding([node]), keys)
        nothing_else = len(choices) == bool(one) + bool(many)
        if one and (isinstance(node.value, dict) or _is_name(node.value) or nothing_else):
            return self._component(one, node, keys)
        value = _validated(option.annotation, node, takes_bool=bool in choices or Any in choices)
        return value, _plain(value)

    def _component(self, base: Any, node: Node, keys: list[str]) -> Built:
        if not hasattr(base, "kind"):
            if not isinstance(node.value, dict):
                raise UserError(f"It must be a mapping of options, not {node.plain()!r}.")
            return self.construct(base, keys[-1], node, keys)
        given = dict(node.value) if isinstance(node.value, dict) else {"type": node}
        name = given.pop("type", node.holding(None))
        with self._blaming(name, [*keys, "type"]):
            if not isinstance(name.value, str):
                raise UserError(f"Name one of: {', '.join(registry.names(base.kind))}.")
            cls = registry.load(base.kind, name.value)
            built, resolved = self.construct(cls, name.value, node.holding(given), keys)
            return built, {"type": name.value} | (resolved or {})
        return None, None


def _choices(annotation: Any) -> Iterator[Any]:
    """The members of a union, without their bounds."""
    origin = typing.get_origin(annotation)
    if origin is typing.Annotated:
        yield from _choices(typing.get_args(annotation)[0])
    elif origin in (typing.Union, type(int | str)):
        for member in typing.get_args(annotation):
            yield from _choices(member)
    else:
        yield annotation


def _is_component(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Component)


def _is_name(value: Any) -> bool:
    """Tells `cosine` from a quoted number such as "1e-3"."""
    return isinstance(value, str) and value[:1].isalpha()


def _validated(annotation: Any, node: Node, takes_bool: bool) -> Any:
    given = node.plain()
    if Path in _choices(annotation) and isinstance(given, str | int):
        if given == "":
            raise UserError("The path is empty.")
        return located(str(given), node.folder).resolve()
    if isinstance(given, bool) and not takes_bool:
        raise UserError(f"It cannot be {str(given).lower()}.")
    try:
        return pydantic.TypeAdapter(annotation, config=CONFIG).validate_python(given)
    except pydantic.ValidationError as error:
        faults = sorted(error.errors(), key=lambda fault: fault["type"] == "is_instance_of")
        message = faults[0]["msg"].replace("Input should", "It should")
        message = message.replace("a valid tuple", "a list, such as [64, 64]")
        message = "The list is too short" if faults[0]["type"] == "missing" else message
        raise UserError(f"{message}, but it is {given!r}.") from error


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, Path) else value
