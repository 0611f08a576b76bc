"""What the framework asks of a reader of another program's checkpoints."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

from vp_keras.components import Component
from vp_keras.description import Description


@dataclasses.dataclass(frozen=True)
class Imported:
    """A checkpoint, in this framework's terms.

    Args:
        recipe: Shaped like the YAML. Its `data` says where clips for scoring would come from, and
            needs no lengths.
        data: The clips that the weights were trained on.
        fill: Assigns every weight of the recipe's model, once that is built for `data`.
        notes: What was found and what was assumed, a sentence or two each.
    """

    recipe: dict[str, Any]
    data: Description
    fill: Callable[[Any], None]
    notes: tuple[str, ...] = ()


class Importer(Component):
    """Reads checkpoints for `vpk import`, whose KEY=VALUE arguments are its options."""

    kind = "importers"

    def read(self, checkpoint: Path, config: Path | None) -> Imported:
        """Checks both files, and runs no code from either."""
        raise NotImplementedError
