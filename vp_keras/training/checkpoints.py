"""Saving and restoring the state of training.

A checkpoint is one `.npz` file. TensorFlow's own format reads its path as a glob pattern, so it
cannot be restored from a folder named like `run [2]`.
"""

import collections
import math
import zipfile
from typing import Any

import numpy as np

from vp_keras.errors import UserError
from vp_keras.files import replacing, write_bytes
from vp_keras.runs.folder import RunFolder
from vp_keras.training.trainer import Trainer

KEPT = 2
LOSSES = "losses."


class Checkpoints:
    """The latest checkpoints of a trainer, each with all that later steps depend on.

    Attributes:
        step: That of the latest checkpoint, or 0.
        best: The monitored validation score of the best weights, signed so that lower is better.
        losses: Each term's values since the last validation.
    """

    def __init__(self, folder: RunFolder, trainer: Trainer) -> None:
        self.folder = folder
        self.trainer = trainer
        self.step = 0
        self.best = math.inf
        self.losses: dict[str, list[float]] = collections.defaultdict(list)
        self._best_weights = b""

    def restore(self) -> None:
        """Loads the latest checkpoint, if there is one, and changes no file."""
        if not (saved := self.folder.saved_checkpoints()):
            return
        try:
            with np.load(saved[-1]) as file:
                values = [file[f"arr_{index}"] for index in range(len(file["paths"]))]
                self.best = float(file["best"])
                self._best_weights = bytes(file.get("best_weights", b""))
                for name in file:
                    if name.startswith(LOSSES):
                        self.losses[name.removeprefix(LOSSES)] = file[name].tolist()
            for variable, value in zip(self.trainer.state(), values, strict=True):
                variable.assign(value)
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise UserError(
                f"{saved[-1]} does not load: {error}. Remove it to go on from the one before."
            ) from error
        self.step = self.trainer.steps_done

    def put_back_best_weights(self) -> None:
        """A killed run may have left later ones, which `best` does not describe."""
        if self._best_weights:
            write_bytes(self.folder.weights, self._best_weights)
            self._best_weights = b""

    def reassurance(self) -> str:
        """Says what is left when training fails."""
        if not self.step:
            return "No checkpoint had been saved."
        return f"The checkpoint of step {self.step} in {self.folder.path} is intact."

    def save(self) -> None:
        state, step, weights = self.trainer.state(), self.trainer.steps_done, self.folder.weights
        named: dict[str, Any] = {
            "paths": np.array([variable.path for variable in state]),
            "best": np.array(self.best),
            "best_weights": np.frombuffer(weights.read_bytes() if weights.exists() else b"", "u1"),
        } | {LOSSES + name: np.array(values) for name, values in self.losses.items()}
        with replacing(self.folder.checkpoints / f"step-{step:09}.npz") as draft:
            np.savez(draft, *(v.numpy() for v in state), **named)
        self.step = step
        for old in self.folder.saved_checkpoints()[:-KEPT]:
            old.unlink()
