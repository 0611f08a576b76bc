"""OpenSTL's files of settings. A `.py` one is parsed, never run."""

import ast
import json
from pathlib import Path
from typing import Any

from vp_keras.errors import UserError

MAX_BYTES = 1_000_000
SAVED = "model_param.json"


def saved_beside(checkpoint: Path) -> Path | None:
    """Returns the settings that OpenSTL wrote into the folder of the checkpoint's experiment."""
    folder = checkpoint.absolute().parent
    file = (folder.parent if folder.name == "checkpoints" else folder) / SAVED
    return file if file.is_file() else None


def read_config(path: Path) -> dict[str, Any]:
    if (suffix := path.suffix.lower()) not in (".py", ".json"):
        raise UserError(f"{path} is not a config: a .py file, or a .json such as {SAVED}.")
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise UserError(f"{path} is over {MAX_BYTES:,} bytes. Is it a config?")
    try:
        found = ast.parse(content, path.name) if suffix == ".py" else json.loads(content)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise UserError(f"{path} cannot be read: {error}") from error
    if isinstance(found, ast.Module):
        return _assignments(found, path)
    if not isinstance(found, dict):
        raise UserError(f"{path} must hold one JSON object of settings.")
    return found


def _assignments(module: ast.Module, path: Path) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for statement in module.body:
        refusal = UserError(
            f"{path}:{statement.lineno} is not `name = literal`. A config is never run, so write "
            "its values out."
        )
        match statement:
            case ast.Expr(ast.Constant()):  # A docstring
                continue
            case ast.Assign(targets, value):
                pass
            case ast.AnnAssign(target, value=ast.expr() as value):
                targets = [target]
            case _:
                raise refusal
        names = [target.id for target in targets if isinstance(target, ast.Name)]
        if len(names) < len(targets):
            raise refusal
        try:
            values |= dict.fromkeys(names, ast.literal_eval(value))
        except (ValueError, TypeError, OverflowError, RecursionError) as error:
            raise refusal from error
    return values
