"""`evidence.json`: what a report shows of a run, with what tells whether it is still true."""

import base64
import dataclasses
import hashlib
import json
import os
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pydantic

from vp_keras.files import fingerprint, write_text
from vp_keras.pictures.films import Scene
from vp_keras.runs.folder import RunFolder

if TYPE_CHECKING:
    from vp_keras.data import Dataset

NOT_DATA = ".html", ".yaml"  # Reports and recipes, which may lie among the data.


@dataclasses.dataclass(frozen=True)
class Evidence:
    """Scores, and a few of the clips behind them.

    Attributes:
        scores: As `vpk eval --json` prints them.
        better: Which way each metric improves, unless it is neither.
        spaced: Evenly spaced clips, which are the same for all runs that share a protocol.
        criterion: What makes a clip the `best` or the `worst`.
        own: What only this model can show.
    """

    scores: dict[str, Any]
    better: dict[str, Literal["higher", "lower"]]
    parameters: int
    spaced: list[Scene]
    criterion: str
    best: list[Scene]
    worst: list[Scene]
    own: list[Scene]


class Stored(pydantic.BaseModel, val_json_bytes="base64"):
    """Evidence, and what it came from.

    Attributes:
        weights: The file's fingerprint, as is `recipe`.
        data: The `listing` of each file or folder that the data set names.
    """

    version: str
    weights: str
    recipe: str
    data: list[tuple[Path, str]]
    evidence: Evidence

    def has_weights_of(self, folder: RunFolder) -> bool:
        return folder.weights.is_file() and self.weights == fingerprint(folder.weights)

    def has_recipe_of(self, folder: RunFolder) -> bool:
        return self.recipe == fingerprint(folder.recipe)


def store(folder: RunFolder, evidence: Evidence, dataset: "Dataset") -> None:
    paths = (value for value in dataset.places.values() if isinstance(value, Path))
    stored = Stored(
        version=metadata.version("vp-keras"),
        weights=fingerprint(folder.weights),
        recipe=fingerprint(folder.recipe),
        data=[(path, listing(path)) for path in paths if path.exists()],
        evidence=evidence,
    )
    # Pydantic's own JSON refuses the names of files that are not UTF-8.
    write_text(folder.evidence, json.dumps(stored.model_dump(), default=_as_text))


def read(folder: RunFolder) -> Stored | None:
    """Returns None if there is no such file, or if it is damaged or of another format."""
    try:
        return Stored.model_validate(json.loads(folder.evidence.read_bytes()))
    except (FileNotFoundError, ValueError):
        return None


def listing(path: Path) -> str:
    """Changes when any file at `path` comes, goes or is written to. It reads none of them."""
    files, visited = [] if path.is_dir() else [os.fspath(path)], set()
    for parent, folders, names in os.walk(path, followlinks=True):
        place = Path(parent).resolve()
        if place in visited or (place != path.resolve() and RunFolder(place).holds_a_run()):
            folders.clear()
            continue
        visited.add(place)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        kept = (name for name in names if not name.startswith(".") and not name.endswith(NOT_DATA))
        files += (f"{parent}/{name}" for name in sorted(kept))
    digest = hashlib.sha256()
    for file in filter(os.path.exists, files):
        facts = os.stat(file)  # noqa: PTH116  A `Path` for each of a million frames is slow.
        digest.update(os.fsencode(f"{file}:{facts.st_size}:{facts.st_mtime_ns}\0"))
    return digest.hexdigest()[:16]


def _as_text(value: bytes | Path) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)
