"""Writing the next version of an exported model."""

from pathlib import Path

from vp_keras.evaluation.inference import Inference
from vp_keras.export import saved_model
from vp_keras.models import InUnits


def export(model: InUnits, inference: Inference, folder: Path, format: str = "savedmodel") -> Path:
    """Writes `folder/<next version>`. It appears only after it has passed its check."""
    return saved_model.export(model, inference, folder)
