"""A plugin's names and files."""

import importlib.util
import os
import re
import string
from importlib import resources
from pathlib import Path

from vp_keras import registry
from vp_keras.errors import UserError
from vp_keras.files import replacing

LONGEST_NAME = 32

# The package is under `src` and has a prefix, so that the folder NAME is never imported for it.
FILES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "gitignore": ".gitignore",
    "package.py": "src/$package/__init__.py",
    "cell.py": "src/$package/cell.py",
    "model.py": "src/$package/model.py",
    "recipes.py": "src/$package/recipes/__init__.py",
    "tiny.yaml": "src/$package/recipes/$name/tiny.yaml",
    "test.py": "tests/test_$package.py",
}


def new_plugin(name: str, parent: Path = Path()) -> Path:
    """Writes `parent/name`, whole or not at all: a cell, a model, a recipe and a test."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise UserError(
            f"{name!r} cannot name a plugin. Start with a letter, and use letters and digits with "
            "single hyphens or underscores between them, as in my_model."
        )
    if len(name) > LONGEST_NAME:
        raise UserError(f"A plugin's name can have {LONGEST_NAME} characters, not {len(name)}.")
    target, package = parent / name, f"vpk_{_folded(name)}"
    if os.path.lexists(target):
        raise UserError(f"{target} exists. Remove it, or choose another name.")
    _check_free(name, package)

    words = {
        "name": name,
        "package": package,
        "distribution": package.replace("_", "-"),
        "Name": "".join(word[0].upper() + word[1:] for word in re.split("[-_]", name)),
    }
    with replacing(target) as draft:
        for template, place in FILES.items():
            text = (resources.files(__package__) / "template" / f"{template}.tmpl").read_text(
                "utf-8"
            )
            file = draft / string.Template(place).substitute(words)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(string.Template(text).substitute(words), encoding="utf-8")
    return target


def _check_free(name: str, package: str) -> None:
    for kind, wanted in {"models": name, "cells": name, "recipes": f"{name}/tiny"}.items():
        for taken in registry.names(kind):
            if _folded(taken) == _folded(wanted):
                raise UserError(
                    f"A {registry.KINDS[kind]} named {taken!r} is installed. Choose another name."
                )
    for module in (name, package):
        if importlib.util.find_spec(module):
            raise UserError(f"Python has a module named {module!r} already. Choose another name.")


def _folded(name: str) -> str:
    return name.lower().replace("-", "_")
