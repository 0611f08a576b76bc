"""The files of a run."""

import dataclasses
import io
import json
import platform
import shutil
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vp_keras.description import Description
from vp_keras.errors import UserError
from vp_keras.files import SCRATCH_PREFIX, write_bytes, write_json, write_text
from vp_keras.recipes import to_yaml

if TYPE_CHECKING:
    import keras

FORMAT_VERSION = 3  # Earlier ones are the same, less parts of a description that have defaults.


class _WeightsInMemory(io.BytesIO):
    def __str__(self) -> str:
        return "memory.weights.h5"  # Keras writes to a buffer, but checks its name as a path's.


class RunFolder:
    """Knows where everything in a run is. Nothing in it refers to the folder's own place."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.recipe = path / "recipe.yaml"
        self.manifest = path / "manifest.json"
        self.sources = path / "sources.json"
        self.origin = path / "origin.json"
        self.weights = path / "best.weights.h5"
        self.checkpoints = path / "checkpoints"
        self.history = path / "metrics.csv"
        self.scores = path / "scores.json"
        self.evidence = path / "evidence.json"
        self.logs = path / "logs"
        self.previews = path / "previews"
        self.forecast = path / "forecast.gif"
        self.lock = path / ".lock"

    def holds_a_run(self) -> bool:
        return self.manifest.is_file() and self.recipe.is_file()

    def records(self) -> list[Path]:
        """The files that only training again could bring back."""
        about = [self.recipe, self.manifest, self.sources, self.origin]
        return [*about, self.weights, self.history, self.scores]

    def saved_checkpoints(self) -> list[Path]:
        return sorted(self.checkpoints.glob("step-*.npz"))

    def check_vacant(self) -> None:
        """Allows nothing in the folder but what a process killed in `create` may have left."""
        found = set(self.path.iterdir()) if self.path.is_dir() else set()
        found -= {self.lock, *self.path.glob(f"{SCRATCH_PREFIX}*")}
        if self.manifest in found:
            self.description()  # Refuses another program's file of that name.
            found -= {self.manifest, self.sources}
        if found or self.path.is_file():
            raise UserError(f"{self.path} exists and is not a run. Choose another folder with -o.")

    def create(self, recipe: dict[str, Any], data: Description, sources: dict[str, Any]) -> None:
        from keras.config import backend

        packages = {name: metadata.version(name) for name in ("vp-keras", "keras", backend())}
        manifest = {
            "format_version": FORMAT_VERSION,
            "versions": packages | {"python": platform.python_version()},
            "data": dataclasses.asdict(data),
        }
        write_json(self.manifest, manifest)  # First, since it marks the other files as ours.
        write_text(self.sources, json.dumps(sources))
        self.write_recipe(recipe)  # Last, since it is what makes the folder a run.

    def write_recipe(self, recipe: dict[str, Any]) -> None:
        write_text(self.recipe, to_yaml(recipe))

    def sweep(self) -> None:
        """Removes what a killed process left half written."""
        for scratch in list(self.path.rglob(f"{SCRATCH_PREFIX}*")):
            shutil.rmtree(scratch)

    def description(self) -> Description:
        if not self.manifest.is_file():
            raise UserError(f"{self.path} is not a run folder: it has no {self.manifest.name}.")
        try:
            manifest = json.loads(self.manifest.read_bytes())
            if (version := manifest["format_version"]) <= FORMAT_VERSION:
                return Description.from_json(manifest["data"])
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{self.manifest} is damaged: {error!r}") from error
        raise UserError(f"{self.path} has format {version}, which needs a newer vp-keras.")

    def read_sources(self) -> dict[str, Any]:
        try:
            return json.loads(self.sources.read_bytes())
        except ValueError as error:
            raise UserError(f"{self.sources} is damaged: {error}") from error

    def save_weights(self, model: "keras.Model") -> None:
        # HDF5 crashes the process when a write fails, so it is kept away from the disk.
        model.save_weights(content := _WeightsInMemory())
        write_bytes(self.weights, content.getvalue())

    def load_weights(self, model: "keras.Model") -> None:
        if not self.weights.is_file():
            raise UserError(f"{self.path} has no weights yet. Run `vpk train` again to resume it.")
        try:
            model.load_weights(self.weights)
        except (OSError, ValueError, KeyError) as error:
            reason = str(error).partition("\n")[0]
            raise UserError(f"{self.weights} does not load for {self.recipe}: {reason}") from error
