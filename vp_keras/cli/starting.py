"""Importing TensorFlow quickly and quietly, whichever line of a command comes to need it."""

import contextlib
import gc
import importlib.util
import os
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

# Keras imports these if they are installed, for audio files and plots, which no command uses.
UNUSED = "scipy.signal", "matplotlib.pyplot"
# TensorFlow's libraries print these as they load, before they read any setting for their log.
NOTICES = b"All log messages before absl::InitializeLog", b"oneDNN custom operations are on"
FILTER = f"""
import os
for line in open(0, "rb"):
    if not any(notice in line for notice in {NOTICES}):
        os.write(2, line)
"""


class ImportHook:
    """Finds no module itself. It wraps the loading of Keras or TensorFlow, whichever is first."""

    def __enter__(self) -> None:
        sys.meta_path.insert(0, self)

    def __exit__(self, *details: Any) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in ("keras", "tensorflow"):
            return None
        self.__exit__()
        spec: Any = importlib.util.find_spec(name)
        if spec:
            spec.loader.exec_module = _quickly()(_without_notices()(spec.loader.exec_module))
        return spec


@contextlib.contextmanager
def _quickly() -> Iterator[None]:
    """The modules live until the end, so the garbage collector need never walk their objects."""
    hidden = [name for name in UNUSED if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        for name in hidden:
            del sys.modules[name]


@contextlib.contextmanager
def _without_notices() -> Iterator[None]:
    """Filters stderr through another process, which passes on the last words of a crash too."""
    command = [sys.executable, "-I", "-S", "-c", FILTER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as other:
        stderr = os.dup(2)
        os.dup2(other.stdin.fileno(), 2)  # type: ignore[union-attr]
        try:
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
