"""Making a package's entry points visible, as pip does."""

import contextlib
import sys

import pytest

from vp_keras import registry


@contextlib.contextmanager
def installed(folder, name, entry_points):
    """Puts `folder` on the path, with entry points shaped as in pyproject.toml."""
    about = folder / f"{name.replace('-', '_')}-1.dist-info"
    about.mkdir()
    (about / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
    with (about / "entry_points.txt").open("w") as file:
        for group, entries in entry_points.items():
            print(f"[{group}]", *(f"{k} = {v}" for k, v in entries.items()), sep="\n", file=file)
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.syspath_prepend(folder)
            registry._entry_points.cache_clear()
            yield
    finally:
        registry._entry_points.cache_clear()
        for key, module in list(sys.modules.items()):
            if str(folder) in str(getattr(module, "__spec__", None)):
                del sys.modules[key]
