"""Writing a SavedModel, and checking it against the run."""

import dataclasses
import shutil
import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf

from vp_keras.description import Description
from vp_keras.errors import UserError
from vp_keras.evaluation.inference import Inference
from vp_keras.files import replacing, write_json
from vp_keras.models import InUnits
from vp_keras.typing import MAX_FRAMES, Batch, Tensor

TOLERANCE = 1e-3  # Of the data's range. The run and the export may convolve by other algorithms.


def export(model: InUnits, inference: Inference, folder: Path) -> Path:
    """Writes `folder/<next version>`. It appears only after it has passed its check."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Give a folder to hold the versions.")
    versions = [int(entry.name) for entry in folder.glob("*") if entry.name.isdecimal()]
    target = folder / str(max(versions, default=0) + 1)
    root = tf.Module()
    root.weights = [variable.value for variable in model.variables]
    # Checked away from `folder`, whose name TensorFlow would read as a glob pattern.
    with tempfile.TemporaryDirectory() as scratch:
        saved = Path(scratch, target.name)
        tf.saved_model.save(root, str(saved), _signatures(model))
        _write_description(saved, model.data)
        _check(saved, model, inference)
        with replacing(target) as draft:
            shutil.move(saved, draft)
    return target


def _write_description(saved: Path, data: Description) -> None:
    """`assets.extra` is the SavedModel's place for files that loaders leave alone."""
    facts = "context", "horizon", "frame_shape", "range", "units", "time_step"
    about = {name: getattr(data, name) for name in facts}
    encoding = None if data.pictures else dataclasses.asdict(data.encoding)
    write_json(saved / "assets.extra" / "data.json", about | {"encoding": encoding})


def _input_specs(model: InUnits) -> dict[str, tf.TensorSpec]:
    data, specs = model.data, {}
    for name in model.needs:
        if (field := data.fields[name]).is_input:
            shape = field.shape
            if name == "frames" and not model.model.fixes_frame_size:
                shape = (None, None, None, shape[-1])
            specs[name] = tf.TensorSpec((None, *shape), field.dtype, name)
    return specs


def _signatures(model: InUnits) -> dict[str, tf.types.experimental.ConcreteFunction]:
    """Plain graphs: TensorFlow Serving does not run XLA on a CPU unless told to."""

    @tf.function(autograph=False)
    def serving_default(**inputs: Tensor) -> Batch:
        seeds = tf.zeros(tf.shape(inputs["frames"])[:1], tf.int32)
        return model.infer(inputs, model.data.horizon, seeds)

    @tf.function(autograph=False)
    def forecast(horizon: Tensor, seed: Tensor, **inputs: Tensor) -> Batch:
        allowed = (horizon == horizon[0]) & (horizon >= 1) & (horizon <= MAX_FRAMES)
        message = f"horizon must be from 1 to {MAX_FRAMES}, and the same for every clip"
        with tf.control_dependencies([tf.Assert(tf.reduce_all(allowed), [message])]):
            steps = tf.identity(horizon[0])
        return model.infer(inputs, steps, seed)

    specs = _input_specs(model)
    per_clip = {name: tf.TensorSpec([None], tf.int32, name) for name in ("horizon", "seed")}
    return {
        "serving_default": serving_default.get_concrete_function(**specs),
        "forecast": forecast.get_concrete_function(**per_clip, **specs),
    }


def _check(path: Path, model: InUnits, inference: Inference) -> None:
    data = model.data
    seen = data.inputs(data.random_batch(2, seed=0))
    inputs = {name: seen[name] for name in _input_specs(model)}
    if not data.pictures:  # One pixel that is never observed, and one that is lost at the end.
        inputs["frames"][0, :, 0, 0] = inputs["frames"][1, -1, 0, 0] = np.nan
    expected = inference(inputs, data.horizon)["prediction"]
    loaded = tf.saved_model.load(str(path))
    per_clip = {"horizon": np.full(2, data.horizon, "int32"), "seed": np.zeros(2, "int32")}
    for name, given in (("serving_default", inputs), ("forecast", inputs | per_clip)):
        actual = loaded.signatures[name](**given)["prediction"].numpy()
        error = np.where(np.isnan(actual) & np.isnan(expected), 0, np.abs(actual - expected)).max()
        if not error <= TOLERANCE * (data.range[1] - data.range[0]):
            raise RuntimeError(f"The export's {name} differs from the run by {error:g}.")
