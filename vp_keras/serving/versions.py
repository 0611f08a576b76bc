"""The numbered folders of a model, kept in step with the disk."""

import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vp_keras.errors import UserError
from vp_keras.serving.limits import Refusal, quoted

if TYPE_CHECKING:
    from vp_keras.serving.servable import Servable

log = logging.getLogger(__name__)


class Versions:
    """Every SavedModel under `folder`. One thread may `refresh` while others read.

    Attributes:
        known: Each version's model, or the reason that it did not load.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = Path(os.path.normpath(folder.absolute())).name  # A link keeps its own name.
        self.known: dict[int, Servable | str] = {}
        self._stamps: dict[int, object] = {}
        if (folder / "saved_model.pb").exists():
            raise UserError(f"{folder} is one version. Give the folder that holds it.")
        if not self._on_disk() and (_is_onnx(folder) or any(map(_is_onnx, folder.glob("*/")))):
            raise UserError(
                f"{folder} holds only ONNX, and the server runs SavedModels. Export the run "
                "again, without --format onnx."
            )
        if not self._on_disk():
            fault = "holds no numbered version" if folder.is_dir() else "is not a folder"
            raise UserError(f"{folder} {fault}. Give the DIR of `vpk export RUN -o DIR`.")

    def refresh(self) -> None:
        """Loads what is new or has changed, so a version caught half-copied is tried again."""
        from vp_keras.serving.servable import Servable

        try:
            found = self._on_disk()
            stamps = {number: _stamp(path) for number, path in found.items()}
        except OSError:  # Files are being moved.
            return
        for number in sorted(found, reverse=True):
            if stamps[number] != self._stamps.get(number):
                self._stamps[number] = stamps[number]
                try:
                    self.known = self.known | {number: Servable(found[number])}
                    log.info("Loaded version %d.", number)
                except Exception as error:  # A damaged folder can raise anything.
                    log.warning("Version %d did not load: %s", number, error)
                    if isinstance(self.known.get(number, ""), str):
                        self.known = self.known | {number: str(error)}
        # With none left on disk, the folder is more likely being replaced than retired.
        if any(not isinstance(self.known[number], str) for number in found):
            for number in self.known.keys() - found.keys():
                log.info("Unloaded version %d.", number)
                del self._stamps[number]
            self.known = {number: self.known[number] for number in found}

    @property
    def available(self) -> dict[int, "Servable"]:
        return {number: each for number, each in self.known.items() if not isinstance(each, str)}

    def find(self, name: str, version: str | None) -> tuple[int, "Servable"]:
        """The version asked for, or the highest that loaded."""
        return max(self._among(self.available, name, version).items())

    def status(self, name: str, version: str | None) -> list[dict[str, Any]]:
        """TensorFlow Serving's `ModelVersionStatus` of one version, or of all."""
        statuses = []
        for number, each in sorted(self._among(self.known, name, version).items(), reverse=True):
            failed = isinstance(each, str)
            state, code, message = ("END", "UNKNOWN", each) if failed else ("AVAILABLE", "OK", "")
            status = {"error_code": code, "error_message": message}
            statuses.append({"version": str(number), "state": state, "status": status})
        return statuses

    def _among(self, versions: dict[int, Any], name: str, version: str | None) -> dict[int, Any]:
        asked = {
            number: each
            for number, each in versions.items()
            if version is None or version.lstrip("0") == str(number).lstrip("0")
        }
        if name != self.name or not asked:
            which = "" if version is None else f", version {quoted(version)}"
            raise Refusal(
                404,
                f"Servable not found for request: {quoted(name)}{which}. This server has "
                f"{self.name!r}, versions {sorted(self.available)}.",
            )
        return asked

    def _on_disk(self) -> dict[int, Path]:
        numbered = (path for path in self.folder.glob("*/") if path.name.isdecimal())
        return {int(path.name): path for path in numbered if not _is_onnx(path)}


def _is_onnx(folder: Path) -> bool:
    return (folder / "model.onnx").exists()


def _stamp(folder: Path) -> object:
    stats = {path: path.stat() for path in folder.rglob("*")}
    return {path: (stat.st_size, stat.st_mtime_ns) for path, stat in stats.items()}
