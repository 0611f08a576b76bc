"""Writing the next version of an exported model."""

import dataclasses
import shutil
import tempfile
from pathlib import Path

from vp_keras.errors import UserError
from vp_keras.evaluation.inference import Inference
from vp_keras.export import onnx_model, saved_model
from vp_keras.files import replacing, write_json
from vp_keras.models import InUnits

FORMATS = {"savedmodel": saved_model.write, "onnx": onnx_model.write}


def export(model: InUnits, inference: Inference, folder: Path, format: str = "savedmodel") -> Path:
    """Writes `folder/<next version>`. It appears only after it has passed its check."""
    if format not in FORMATS:
        raise UserError(f"The format can be {' or '.join(FORMATS)}, not {format!r}.")
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Give a folder to hold the versions.")
    # Checked away from `folder`, whose name TensorFlow would read as a glob pattern.
    with tempfile.TemporaryDirectory() as scratch:
        saved = Path(scratch, "export")
        FORMATS[format](model, inference, saved)
        _write_description(saved, model)
        versions = [int(entry.name) for entry in folder.glob("*") if entry.name.isdecimal()]
        target = folder / str(max(versions, default=0) + 1)
        with replacing(target) as draft:
            shutil.move(saved, draft)
    return target


def _write_description(saved: Path, model: InUnits) -> None:
    """`assets.extra` is the SavedModel's place for files that loaders leave alone."""
    facts = "task", "classes", "context", "horizon", "frame_shape", "range", "units", "time_step"
    data = model.data
    about = {name: getattr(data, name) for name in facts} | {"xla": model.model.prefers_xla}
    encoding = None if data.pictures else dataclasses.asdict(data.encoding)
    write_json(saved / "assets.extra" / "data.json", about | {"encoding": encoding})
