"""The one wrapper between a data set's units and sizes and a model's."""

import dataclasses

import keras
from keras import ops

from vp_keras.backend import Noise
from vp_keras.description import Description
from vp_keras.errors import UserError
from vp_keras.models.contracts import Model, TrainingStep
from vp_keras.typing import Batch, Tensor


class InUnits(keras.Model):
    """Scales frames to [0, 1] and pads them for `model`, and undoes both on its prediction."""

    def __init__(self, model: Model, data: Description) -> None:
        super().__init__(name="vp_keras")
        usable = [name for name, field in data.fields.items() if field.role != "scoring"]
        if missing := [name for name in model.needs if name not in usable]:
            raise UserError(
                f"The model needs {', '.join(missing)}, but the data has only {', '.join(usable)}."
            )
        self.model = model
        self.data = data
        height, width, channels = data.frame_shape
        padded = None, height + self._margin(height), width + self._margin(width), channels
        frames = dataclasses.replace(data.fields["frames"], shape=padded)
        if not model.built:
            model.build_for(dataclasses.replace(data, fields=data.fields | {"frames": frames}))
        self.built = True

    def loss_terms(self, batch: Batch, step: TrainingStep) -> dict[str, Tensor]:
        batch = {name: batch[name] for name in self.model.needs}
        frames = batch["frames"]
        if any(self._margin(side) for side in frames.shape[2:4]):
            batch["valid"] = self._pad(batch.get("valid", ops.ones_like(frames[..., :1])))
        return self.model.loss_terms(batch | {"frames": self._to_model(frames)}, step)

    def infer(self, inputs: Batch, horizon: Tensor, seeds: Tensor, clip: bool = True) -> Batch:
        """Runs the model on the last `context` frames of `inputs`, in the data's units."""
        inputs = {name: value for name, value in inputs.items() if name in self.model.needs}
        for name in inputs:
            if self.data.fields[name].role == "observed":
                inputs[name] = inputs[name][:, -self.data.context :]
        _, _, height, width, _ = ops.shape(inputs["frames"])
        inputs["frames"] = self._to_model(inputs["frames"])
        outputs = self.model.infer(inputs, horizon, Noise(seeds))
        low, high = self.data.range
        frames = ops.cast(outputs["prediction"][:, :, :height, :width], "float32")
        frames = frames * (high - low) + low
        return outputs | {"prediction": ops.clip(frames, low, high) if clip else frames}

    def _margin(self, side: Tensor) -> Tensor:
        return -side % self.model.multiple

    def _pad(self, x: Tensor) -> Tensor:
        _, _, height, width, _ = ops.shape(x)
        below, right = self._margin(height), self._margin(width)
        return ops.pad(x, [(0, 0), (0, 0), (0, below), (0, right), (0, 0)])

    def _to_model(self, frames: Tensor) -> Tensor:
        low, high = self.data.range
        return self._pad((frames - low) / (high - low))
