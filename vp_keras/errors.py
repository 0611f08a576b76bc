"""Errors that are shown as a message, without a traceback."""

import difflib
from collections.abc import Iterable


class UserError(ValueError):
    """Bad input. The message says what, where and how to fix it; the CLI exits 2."""


class OptionError(UserError):
    """A fault in one option of a component. A recipe adds the file and line that set it."""

    def __init__(self, option: str, message: str) -> None:
        super().__init__(f"{option}: {message}")
        self.option = option
        self.message = message


class TrainingDiverged(RuntimeError):
    """The loss or the weights stopped being finite; the CLI exits 1."""


class Mismatch(RuntimeError):
    """An export does not give what its run does, and so is not written; the CLI exits 1."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """Returns " Did you mean 'x'?" for the closest known word, or nothing if none is close."""
    close = difflib.get_close_matches(word, list(known), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""
