"""Opening a run as its task asks."""

import os
from pathlib import Path
from typing import Any

from vp_keras.api.classifier_run import ClassifierRun
from vp_keras.api.predictor_run import PredictorRun
from vp_keras.api.restorer_run import RestorerRun
from vp_keras.runs.folder import RunFolder

RUNS = {"prediction": PredictorRun, "restoration": RestorerRun, "classification": ClassifierRun}


def load(path: str | os.PathLike[str]) -> Any:
    """Opens a run folder with its best weights. The training data is not needed.

    Returns:
        A `PredictorRun`, a `RestorerRun` or a `ClassifierRun`.
    """
    folder = RunFolder(Path(path))
    return RUNS[folder.description().task](folder)
