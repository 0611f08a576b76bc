"""Writes this folder's pages from the code: `make reference`."""

import inspect
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path

import click

from vp_keras import registry
from vp_keras.cli import main
from vp_keras.recipes import manual, sections

FOLDER = Path(__file__).parent
NOTICE = "<!-- Written by `make reference`. Change the docstrings, not this file. -->"

# Where a recipe names each kind.
PLACES = {
    "datasets": "`data.type`",
    "models": "`model.type`",
    "cells": "`model.cell` of a `recurrent` model",
    "losses": "`model.loss`",
    "samplings": "`model.sampling`",
    "transforms": "`train.augment` or `data.damage`",
    "optimizers": "`train.optimizer`",
    "schedules": "`train.optimizer.learning_rate`",
    "metrics": "`eval.metrics` or `train.monitor`",
    "baselines": "`eval.baselines`",
    "layers": "an option that takes a layer, or `vp_keras.registry.load`",
    "importers": "`vpk import`",
}


def pages() -> dict[str, str]:
    """Returns each file's text by its name."""
    parts = {
        "README": _index(),
        "commands": _commands(),
        "sections": _components(
            "The train and eval sections", {"train": sections.Train, "eval": sections.Eval}
        ),
    }
    for kind in registry.KINDS.keys() - {"recipes"}:
        parts[kind] = _components(kind.title(), _packaged(kind), f"Name one in {PLACES[kind]}.")
    return {
        f"{name}.md": "\n\n".join(filter(None, [NOTICE, *paragraphs])) + "\n"
        for name, paragraphs in parts.items()
    }


def _packaged(kind: str) -> dict[str, type]:
    """Leaves out whatever other plugins are installed."""
    own = metadata.distribution("vp-keras").entry_points.select(group=f"vp_keras.{kind}")
    return {name: registry.load(kind, name) for name in sorted(own.names)}


def _index() -> Iterator[str]:
    yield "# Reference"
    yield (
        "Every [command](commands.md), the options of [`train` and `eval`](sections.md), and every "
        "packaged component.\n`vpk show NAME` prints the same for whatever is installed, and "
        "`vpk ls recipes` lists the recipes."
    )
    rows = ([f"[{kind.title()}]({kind}.md)", place] for kind, place in PLACES.items())
    yield _table(["Kind", "Named in"], rows)


def _commands() -> Iterator[str]:
    yield "# Commands"
    yield inspect.cleandoc(main.help)
    group = click.Context(main, info_name="vpk")
    for name in main.list_commands(group):
        command = main.get_command(group, name)
        context = click.Context(command, group, name)
        yield f"## vpk {name}"
        yield f"```text\nvpk {name} {' '.join(command.collect_usage_pieces(context))}\n```"
        yield inspect.cleandoc(command.help).replace("<", r"\<")
        rows = (_option(each) for each in command.params if isinstance(each, click.Option))
        yield _table(["Option", "Default", "Meaning"], rows)


def _option(option: click.Option) -> list[str]:
    """Not click's own help line, whose wording changes with its version."""
    value = "|".join(getattr(option.type, "choices", ())) or option.name.split("_")[-1].upper()
    usage = ", ".join(option.opts) + ("" if option.is_flag else f" {option.metavar or value}")
    has_default = not option.is_flag and isinstance(option.default, str | int | float)
    default = f"`{option.default}`" if has_default else "Required" * option.required
    return [f"`{usage}`", default, option.help or ""]


def _components(title: str, classes: dict[str, type], lead: str = "") -> Iterator[str]:
    """An option that several components inherit is written out under the first of them."""
    yield f"# {title}"
    yield lead
    written: dict[manual.Entry, str] = {}
    for name, cls in classes.items():
        own = inspect.signature(vars(cls).get("__init__", lambda: None)).parameters
        rows, shared = [], {}
        for entry in manual.entries(cls):
            if entry in written and entry.name not in own:
                shared.setdefault(written[entry], []).append(f"`{entry.name}`")
                continue
            written.setdefault(entry, name)
            required = "Default:" not in entry.help  # A recipe fills in some sections' options.
            default = f"`{entry.default}`" if entry.default else "Required" * required
            rows.append([f"`{entry.name}`", f"`{entry.type}`", default, entry.help])
        yield f"## {name}"
        yield manual.summary(cls)
        yield _table(["Option", "Type", "Default", "Meaning"], rows)
        yield "\n".join(f"As in [`{at}`](#{at}): {', '.join(o)}." for at, o in shared.items())


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in [header, *rows]]
    if len(lines) == 1:
        return ""
    return "\n".join(
        [f"| {lines[0]} |", "|---" * len(header) + "|", *(f"| {line} |" for line in lines[1:])]
    )


if __name__ == "__main__":
    texts = pages()
    for stale in FOLDER.glob("*.md"):
        stale.unlink()
    for file, text in texts.items():
        (FOLDER / file).write_text(text, encoding="utf-8")
