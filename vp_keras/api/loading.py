"""Opening a run as its task asks."""

import os
from pathlib import Path
from typing import Any

from vp_keras.api.predictor_run import PredictorRun
from vp_keras.runs.folder import RunFolder


def load(path: str | os.PathLike[str]) -> Any:
    """Opens a run folder with its best weights. The training data is not needed.

    Returns:
        A `PredictorRun`, a `RestorerRun` or a `ClassifierRun`.
    """
    folder = RunFolder(Path(path))
    task = folder.description().task
    if task == "restoration":
        from vp_keras.api.restorer_run import RestorerRun

        return RestorerRun(folder)
    if task == "classification":
        from vp_keras.api.classifier_run import ClassifierRun

        return ClassifierRun(folder)
    return PredictorRun(folder)
