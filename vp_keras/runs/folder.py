"""The files of a run."""

import dataclasses
import json
import platform
import shutil
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vp_keras.description import Description
from vp_keras.errors import UserError
from vp_keras.files import SCRATCH_PREFIX, replacing, write_json, write_text
from vp_keras.recipes import to_yaml

if TYPE_CHECKING:
    import keras

FORMAT_VERSION = 2  # Format 1 is the same, less the parts of a description that have defaults.


class RunFolder:
    """Knows where everything in a run is. Nothing in it refers to the folder's own place."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.recipe = path / "recipe.yaml"
        self.manifest = path / "manifest.json"
        self.sources = path / "sources.json"
        self.weights = path / "best.weights.h5"
        self.checkpoints = path / "checkpoints"
        self.history = path / "metrics.csv"
        self.scores = path / "scores.json"
        self.logs = path / "logs"
        self.previews = path / "previews"
        self.forecast = path / "forecast.gif"

    def holds_a_run(self) -> bool:
        return self.manifest.is_file()

    def check_vacant(self) -> None:
        if self.path.exists() and (not self.path.is_dir() or any(self.path.iterdir())):
            raise UserError(f"{self.path} exists and is not a run. Choose another folder with -o.")

    def create(self, recipe: dict[str, Any], data: Description, sources: dict[str, Any]) -> None:
        packages = {name: metadata.version(name) for name in ("vp-keras", "keras", "tensorflow")}
        manifest = {
            "format_version": FORMAT_VERSION,
            "versions": packages | {"python": platform.python_version()},
            "data": dataclasses.asdict(data),
        }
        self.write_recipe(recipe)
        write_text(self.sources, json.dumps(sources))
        write_json(self.manifest, manifest)  # Last, since it is what makes the folder a run.

    def write_recipe(self, recipe: dict[str, Any]) -> None:
        write_text(self.recipe, to_yaml(recipe))

    def sweep(self) -> None:
        """Removes what a killed process left half written."""
        for scratch in list(self.path.rglob(f"{SCRATCH_PREFIX}*")):
            shutil.rmtree(scratch)

    def description(self) -> Description:
        if not self.holds_a_run():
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
        with replacing(self.weights) as draft:
            model.save_weights(draft)

    def load_weights(self, model: "keras.Model") -> None:
        if not self.weights.is_file():
            raise UserError(f"{self.path} has no weights yet. Run `vpk train` again to resume it.")
        try:
            model.load_weights(self.weights)
        except (OSError, ValueError, KeyError) as error:
            reason = str(error).partition("\n")[0]
            raise UserError(f"{self.weights} does not load for {self.recipe}: {reason}") from error
