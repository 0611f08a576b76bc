"""A recipe being put together, with a reason for each choice."""

import contextlib
import dataclasses
import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, CommentedMap, CommentedSeq

from vp_keras import registry
from vp_keras.data import Splits
from vp_keras.description import Task
from vp_keras.errors import OptionError, UserError
from vp_keras.recipes.assembly import from_tree
from vp_keras.recipes.tree import from_python
from vp_keras.text import one_line

COMMENT_COLUMN = 32


@dataclasses.dataclass
class Draft:
    """Plain values by section. Those that the user gave are never replaced.

    Attributes:
        start: What the model's own package suggests, by section.
    """

    values: dict[str, Any]
    reasons: dict[str, str] = dataclasses.field(default_factory=dict)
    findings: list[str] = dataclasses.field(default_factory=list)
    start: dict[str, Any] = dataclasses.field(default_factory=dict)
    splits: Splits = dataclasses.field(init=False)

    @property
    def data(self) -> dict[str, Any]:
        return self.values["data"]

    @property
    def task(self) -> Task:
        return registry.load("models", self.values["model"]["type"]).task

    def dataset(self, **changes: Any) -> Any:
        """Builds the data set as it stands, or with some other options."""
        options = self.data | changes
        name = options.pop("type")
        tree = from_python(options, "command line", Path())
        return from_tree(registry.load("datasets", name), name, tree, "data")

    def choose(self, key: str, value: Any, reason: str = "") -> None:
        """Sets `section.option`, unless it is set."""
        section, option = key.split(".")
        if option not in self.values.setdefault(section, {}):
            self.values[section][option] = value
            self.reasons[key] = reason

    def text(self, folder: Path) -> str:
        """The YAML, for a file in `folder`."""
        root = CommentedMap()
        for section in ("data", "model", "train", "eval"):
            options = self.values[section]
            root[section] = CommentedMap()
            for option in sorted(options, key=lambda name: (name != "type", name != "path")):
                root[section][option] = _inline(options[option], folder)
                if reason := self.reasons.get(f"{section}.{option}"):
                    root[section].yaml_add_eol_comment(one_line(reason), option, COMMENT_COLUMN)
        help_line = "`vpk show NAME` lists the options of any type, and of `train` and `eval`."
        root.yaml_set_start_comment("\n".join(map(one_line, [*self.findings, help_line])))
        yaml, text = YAML(), io.StringIO()
        yaml.width = 1000
        yaml.dump(root, text)
        return text.getvalue()


@contextlib.contextmanager
def asking() -> Iterator[None]:
    """Names an option as the command line takes it."""
    try:
        yield
    except OptionError as error:
        raise UserError(f"data.{error}") from error


def _inline(value: Any, folder: Path) -> Any:
    if isinstance(value, Path):
        return (
            str(value)
            if value.is_absolute()
            else os.path.relpath(value.resolve(), folder.resolve())
        )
    if isinstance(value, dict):
        node: Any = CommentedMap({key: _inline(item, folder) for key, item in value.items()})
    elif isinstance(value, list | tuple):
        node = CommentedSeq(_inline(item, folder) for item in value)
    else:
        return value
    node.fa.set_flow_style()
    return node
