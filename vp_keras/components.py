"""What a recipe can build: a class whose typed constructor is its schema."""

import inspect
import typing
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

REQUIRED = inspect.Parameter.empty


class Component:
    """Base of everything that recipes build. `kind` names its entry-point group."""

    kind: ClassVar[str]
    _arguments: dict[str, Any]

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        allocate = super().__new__
        instance = allocate(cls) if allocate is object.__new__ else allocate(cls, *args, **kwargs)
        known = options(cls)
        given = dict(zip(known, args, strict=False)) | kwargs
        arguments = {name: given.get(name, option.default) for name, option in known.items()}
        # Past Keras's `__setattr__`, which would track layers among the arguments.
        object.__setattr__(instance, "_arguments", arguments)
        return instance

    def get_config(self) -> dict[str, Any]:
        """Returns the constructor's arguments, for `.keras` files."""
        from keras.saving import serialize_keras_object

        config = {
            name: str(value) if isinstance(value, Path) else serialize_keras_object(value)
            for name, value in self._arguments.items()
        }
        return getattr(super(), "get_config", dict)() | config

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        from keras.saving import deserialize_keras_object

        return cls(**{name: deserialize_keras_object(value) for name, value in config.items()})


class Option(NamedTuple):
    annotation: Any
    default: Any


def constructors(cls: type) -> list[type]:
    """Returns `cls` and the components above it that its `**kwargs` reach."""
    found = []
    for base in cls.__mro__:
        if issubclass(base, Component) and "__init__" in vars(base):
            found.append(base)
            if not inspect.getfullargspec(vars(base)["__init__"]).varkw:
                break
    return found


def options(cls: type) -> dict[str, Option]:
    """Returns the options of a component, inherited ones last."""
    found: dict[str, Option] = {}
    for base in constructors(cls):
        constructor = vars(base)["__init__"]
        hints = typing.get_type_hints(constructor, include_extras=True)
        for name, parameter in list(inspect.signature(constructor).parameters.items())[1:]:
            if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                found.setdefault(name, Option(hints.get(name, Any), parameter.default))
    return found
