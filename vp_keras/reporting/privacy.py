"""Keeping the places of files out of a page that is meant to be passed on."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from vp_keras.reporting.entries import Entry

KNOWN = "/known/"  # Stands for a known folder, in a form that `FOLDERS` matches.
FOLDERS = re.compile(r"""(?<![^\s'"(\[=,:])(?:~|[A-Z]:)?[/\\](?:[^\s/\\]+[/\\])+""")


class Pathless:
    """Cuts each absolute path in a text down to its last name."""

    def __init__(self, entries: Iterable[Entry], overrides: Iterable[str]) -> None:
        # Only a path that is known can be told from the words around it when it has spaces.
        given = [Path(override.partition("=")[2]) for override in overrides]
        for entry in entries:
            given += [entry.folder.path, *map(Path, _texts(entry.recipe))]
        paths = [path for path in given if path.is_absolute()]
        paths += [entry.folder.path.resolve() for entry in entries]
        parents = {f"{parent}/" for path in paths for parent in path.parents if parent.name}
        longest_first = map(re.escape, sorted(parents | {KNOWN}, key=len, reverse=True))
        self._parents = re.compile(rf"(?<![\w.])(?:{'|'.join(longest_first)})")

    def __call__(self, value: Any) -> Any:
        """Takes a text, or lists and mappings that hold texts."""
        if isinstance(value, dict):
            return {key: self(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [self(each) for each in value]
        if not isinstance(value, str):
            return value
        return FOLDERS.sub("", self._parents.sub(KNOWN, value))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
