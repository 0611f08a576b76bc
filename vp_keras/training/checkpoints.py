"""Saving and restoring the state of training.

A checkpoint is one `.npz` file. TensorFlow's own format reads its path as a glob pattern, so it
cannot be restored from a folder named like `run [2]`.
"""

import math
import zipfile
from pathlib import Path

import numpy as np

from vp_keras.errors import UserError
from vp_keras.files import replacing
from vp_keras.training.trainer import Trainer

KEPT = 2


class Checkpoints:
    """The latest checkpoints of a trainer.

    Attributes:
        best: The monitored validation score of the best weights, signed so that lower is better.
    """

    def __init__(self, folder: Path, trainer: Trainer) -> None:
        self.folder = folder
        self.trainer = trainer
        self.best = math.inf

    def restore(self) -> None:
        if not (saved := self._saved()):
            return
        try:
            with np.load(saved[-1]) as file:
                values = [file[f"arr_{index}"] for index in range(len(file["paths"]))]
                self.best = float(file["best"])
            for variable, value in zip(self.trainer.state(), values, strict=True):
                variable.assign(value)
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise UserError(
                f"{saved[-1]} does not load: {error}. Remove it to go on from the one before."
            ) from error

    def save(self) -> None:
        state = self.trainer.state()
        values, paths = [v.numpy() for v in state], [v.path for v in state]
        with replacing(self.folder / f"step-{self.trainer.steps_done:09}.npz") as draft:
            np.savez(draft, *values, paths=paths, best=self.best)
        for old in self._saved()[:-KEPT]:
            old.unlink()

    def _saved(self) -> list[Path]:
        return sorted(self.folder.glob("step-*.npz"))
