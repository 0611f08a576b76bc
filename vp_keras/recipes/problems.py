"""How faults in a recipe are reported."""

import textwrap
from typing import NamedTuple

from vp_keras.errors import UserError


class Problem(NamedTuple):
    where: str
    keys: list[str]
    message: str

    def __str__(self) -> str:
        return f"{self.where}: {'.'.join(self.keys)}\n{textwrap.indent(self.message, '  ')}"


class RecipeError(UserError):
    """All the problems of one recipe."""

    def __init__(self, name: str, problems: list[Problem]) -> None:
        heading = f"{name} has {len(problems)} problem{'s' if len(problems) > 1 else ''}"
        super().__init__("\n\n".join([heading, *map(str, problems)]))
