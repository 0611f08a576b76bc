"""Named components from entry points, imported only when used."""

import functools
import importlib
import logging
from importlib import metadata
from pathlib import Path
from typing import Any

from vp_keras.errors import UserError, suggestion

# Each kind is the entry-point group `vp_keras.<kind>`; the value is its singular.
KINDS = {
    "recipes": "recipe",
    "models": "model",
    "cells": "cell",
    "layers": "layer",
    "datasets": "dataset",
    "transforms": "transform",
    "losses": "loss",
    "samplings": "sampling",
    "optimizers": "optimizer",
    "schedules": "schedule",
    "metrics": "metric",
    "baselines": "baseline",
    "importers": "importer",
}


def names(kind: str) -> list[str]:
    """Lists what is installed, importing no component."""
    return sorted(_index(kind))


def load(kind: str, name: str) -> Any:
    """Returns a component's class, or a packaged recipe's path."""
    owners = _index(kind).get(name)
    if not owners:
        raise UserError(
            f"No {KINDS[kind]} is named {name!r}.{suggestion(name, names(kind))}\n"
            f"Run `vpk ls {kind}` to see those installed."
        )
    if len(owners) > 1:
        both = " and ".join(sorted(_owner(entry) for entry, _ in owners))
        raise UserError(f"The {KINDS[kind]} {name!r} is registered by {both}. Uninstall one.")
    entry, path = owners[0]
    if path:
        return path
    subject = f"The {KINDS[kind]} {name!r} of {_owner(entry)}"
    try:
        found = entry.load()
    except (Exception, SystemExit) as error:
        raise UserError(f"{subject} failed to load: {error!r}") from error
    if not any(vars(base).get("kind") == kind for base in getattr(found, "__mro__", ())):
        raise UserError(f"{subject} does not subclass the base class of {kind}.")
    return found


def _owner(entry: metadata.EntryPoint) -> str:
    return f"{entry.dist.name if entry.dist else 'an unnamed package'} ({entry.value})"


@functools.cache
def _entry_points() -> Any:
    return metadata.entry_points()


def _index(kind: str) -> dict[str, list[tuple[metadata.EntryPoint, Path | None]]]:
    index: dict[str, list[tuple[metadata.EntryPoint, Path | None]]] = {}
    for entry in _entry_points().select(group=f"vp_keras.{kind}"):
        offered = _recipes(entry) if kind == "recipes" else {entry.name: None}
        for name, path in offered.items():
            index.setdefault(name, []).append((entry, path))
    return index


def _recipes(entry: metadata.EntryPoint) -> dict[str, Path]:
    """The YAML files in the package that `entry` names, each named by its path there."""
    try:
        roots = [Path(folder) for folder in importlib.import_module(entry.module).__path__]
    except (Exception, SystemExit) as error:
        _warn_once(f"Cannot read recipes of {_owner(entry)}: {error!r}")
        return {}
    return {
        file.relative_to(root).with_suffix("").as_posix(): file
        for root in roots
        for file in root.rglob("*.yaml")
    }


@functools.cache
def _warn_once(message: str) -> None:
    logging.getLogger(__name__).warning(message)
