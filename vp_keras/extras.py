"""Libraries that only some users need."""

import importlib
from typing import Any

from vp_keras.errors import UserError


def import_extra(module: str, extra: str, caveat: str = "") -> Any:
    """Imports `module`, or says how to install the extra that brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        lines = f"{module} does not import: {error}", f"It is an extra. {caveat}".rstrip()
        command = f"To install it, run: pip install 'vp-keras[{extra}]'"
        raise UserError("\n".join([*lines, command])) from error
