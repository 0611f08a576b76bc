"""The speed benchmark. Each part is a module that measures one table.

    python -m benchmarks.speed pytorch shapes --torch-python .venv-torch/bin/python

A part's docstring is its caption. It has `cases(options)`, which yields each row's `Case`, and
`COLUMNS`, which maps headings to format strings over a row's figures. Parts import no framework
when loaded: they measure in other processes, by `processes.call`.
"""

from collections.abc import Callable
from typing import NamedTuple


class Case(NamedTuple):
    """One row of a table.

    Attributes:
        labels: Its first cells by their headings, which tell it from the part's other rows.
            `--models` picks by the one headed `Model`.
        measure: Returns its figures by name.
    """

    labels: dict[str, str]
    measure: Callable[[], dict]
