"""The one wrapper between a data set's units and sizes and a model's."""

import dataclasses
from typing import Any

import keras
from keras import ops

from vp_keras.backend import Noise
from vp_keras.description import Description
from vp_keras.errors import UserError
from vp_keras.layers.convolution import differentiated
from vp_keras.models.contracts import Model, TrainingStep
from vp_keras.typing import Batch, Tensor


class InUnits(keras.Model):
    """Scales, fills and pads frames for `model`, and undoes all three on its prediction.

    Outside it, NaN marks a pixel with no data. The model sees finite frames, and a mask `valid`:
    in training wherever there can be something to mask, and at inference if it `needs` one.

    Attributes:
        needs: The data's fields that the model reads.
    """

    model: Any

    def __init__(self, model: Model, data: Description) -> None:
        super().__init__(name="vp_keras")
        require_same_task(model, data)
        self.needs = tuple(name for name in model.needs if name != "valid" or name in data.fields)
        usable = [name for name, field in data.fields.items() if field.role != "scoring"]
        if missing := [name for name in self.needs if name not in usable]:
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
        batch = {name: batch[name] for name in self.needs}
        _, length, height, width, _ = batch["frames"].shape
        padded = self._margin(height) or self._margin(width)
        if padded or not self.data.pictures or "valid" in self.model.needs:
            batch["valid"] = self._valid(batch)
        for name in batch.keys() & {"frames", "clean"}:
            batch[name] = self.to_model(batch[name], length)
        with differentiated():
            return self.model.loss_terms(batch, dataclasses.replace(step, bounds=self.data.scale))

    def infer(self, inputs: Batch, horizon: Tensor, seeds: Tensor, clip: bool = True) -> Batch:
        """Runs the model on the last `context` frames of `inputs`, in the data's units.

        The prediction is NaN at the pixels that none of those frames observed. A restorer or a
        classifier is given all the frames, and a `horizon` of 0.
        """
        context, inputs = self._enter(inputs)
        return self._leave(self.model.infer(inputs, horizon, Noise(seeds)), context, clip)

    def ensemble(self, inputs: Batch, horizon: Tensor, seeds: Tensor, clip: bool = True) -> Batch:
        """As `infer`, for each of a clip's `seeds` `(B, N)`. The outputs have B × N rows."""
        context, inputs = self._enter(inputs)
        samples, noise = seeds.shape[1], Noise(ops.reshape(seeds, (-1,)))
        outputs = self.model.ensemble(inputs, horizon, noise, samples)
        return self._leave(outputs, ops.repeat(context, samples, axis=0), clip)

    def explain(self, inputs: Batch, horizon: int, seeds: Tensor) -> Batch:
        """As `infer`, with the model's pictures. They include the padding below and right."""
        context, inputs = self._enter(inputs)
        return self._leave(self.model.explain(inputs, horizon, Noise(seeds)), context, True)

    def infer_in_hindsight(self, batch: Batch) -> Batch:
        frames, context = batch["frames"], self.data.context
        batch = {name: batch[name] for name in self.needs}
        batch["frames"] = self.to_model(frames, frames.shape[1])
        outputs = self.model.infer_in_hindsight(batch, context)
        return self._leave(outputs, frames[:, :context], clip=False)

    @property
    def imputes(self) -> bool:
        return "imputed" in self.model.frame_outputs

    def impute(self, frames: Tensor, clip: bool = True) -> Tensor:
        """Fills in clips of any length, through windows of `context` frames that overlap by half.

        Each frame comes from the window that it is most central in.
        """
        clips, length, *frame_shape = ops.shape(frames)
        context = self.data.context
        size, stride = ops.shape(frames[:, :context])[1], max(1, context // 2)
        count = 1 - (size - length) // stride
        starts = ops.minimum(ops.arange(count) * stride, length - size)
        windows = ops.take(frames, starts[:, None] + ops.arange(size), axis=1)
        windows = ops.reshape(windows, (clips * count, size, *frame_shape))
        seeds = ops.zeros((clips * count,), "int32")
        imputed = self.infer({"frames": windows}, 1, seeds, clip)["imputed"]
        times = ops.arange(length)
        chosen = ops.clip((2 * times - context + 1 + stride) // (2 * stride), 0, count - 1)
        places = chosen * size + times - ops.take(starts, chosen)
        return ops.take(ops.reshape(imputed, (clips, count * size, *frame_shape)), places, axis=1)

    def encode(self, frames: Tensor) -> Tensor:
        """A restorer's features of `(N, H, W, C)`. They include the padding below and right."""
        return self.model.encode(self.to_model(frames[:, None], 1)[:, 0])

    def restore(self, frame: Tensor, features: Tensor, clip: bool = True) -> Tensor:
        """Restores `(B, H, W, C)` from what `encode` gave for it and its neighbours."""
        restored = self.model.restore(self.to_model(frame[:, None], 1)[:, 0], features)
        return self.to_units(restored[:, None], frame[:, None], clip)[:, 0]

    def to_model(self, frames: Tensor, longest: int) -> Tensor:
        """Fills, scales and pads clips of at most `longest` frames."""
        low, high = self.data.scale
        if not self.data.pictures:
            frames = filled(frames, low, longest)
        if (floor := self.data.encoding.floor) is not None:
            frames = ops.maximum(frames, floor)
        return self._pad((frames - low) / (high - low))

    def to_units(self, frames: Tensor, context: Tensor, clip: bool) -> Tensor:
        """Undoes `to_model` on the model's forecast of `context`, which is as the user gave it."""
        _, _, height, width, _ = ops.shape(context)
        low, high = self.data.scale
        frames = ops.cast(frames[:, :, :height, :width], "float32") * (high - low) + low
        if clip:
            frames = ops.clip(frames, *self.data.range)
        if not self.data.pictures:
            seen = ops.any(ops.isfinite(context), axis=1, keepdims=True)
            frames = ops.where(seen, frames, float("nan"))
        return frames

    def _enter(self, inputs: Batch) -> tuple[Tensor, Batch]:
        """Returns the context frames as given, and the inputs as the model takes them."""
        inputs = {name: value for name, value in inputs.items() if name in self.needs}
        frames = inputs["frames"]
        first = -self.data.context if self.data.task == "prediction" else 0
        dropped = ops.shape(frames)[1] - ops.shape(frames[:, first:])[1]
        for name in inputs:
            field = self.data.fields[name]
            if field.role == "observed":
                inputs[name] = inputs[name][:, first:]
            elif field.role == "known" and field.shape[:1] == (None,):
                # Actions start with the frames, and have to stay in step with them.
                inputs[name] = inputs[name][:, dropped:]
        context = inputs["frames"]
        if "valid" in self.model.needs:
            inputs["valid"] = self._valid(inputs)
        return context, inputs | {"frames": self.to_model(context, self.data.context)}

    def _leave(self, outputs: Batch, context: Tensor, clip: bool) -> Batch:
        names = self.model.frame_outputs
        if self.data.task != "classification":
            names += ("prediction",)
        return outputs | {name: self.to_units(outputs[name], context, clip) for name in names}

    def _margin(self, side: Tensor) -> Tensor:
        return -side % self.model.multiple

    def _pad(self, x: Tensor) -> Tensor:
        _, _, height, width, _ = ops.shape(x)
        below, right = self._margin(height), self._margin(width)
        return ops.pad(x, [(0, 0), (0, 0), (0, below), (0, right), (0, 0)])

    def _valid(self, batch: Batch) -> Tensor:
        observed = ops.cast(ops.isfinite(batch["frames"]), "float32")
        return self._pad(observed * ops.cast(batch.get("valid", 1.0), "float32"))


def require_same_task(model: Model, data: Description) -> None:
    if model.task != data.task:
        raise UserError(
            f"The model is for {model.task}, but the data is for {data.task}. "
            "`vpk ls models` and `vpk ls datasets` describe each."
        )


def filled(frames: Tensor, dry: Tensor, longest: int) -> Tensor:
    """Gives each pixel with no data its last observed value, or `dry` if it has none.

    With `dry` alone, one lost scan would tell a model that the rain had stopped.

    Args:
        frames: `(B, T, H, W, C)`.
        dry: A number, or one for each channel.
        longest: The most that T can be.
    """
    length, reach = ops.shape(frames)[1], 1
    while reach < longest:  # Each pass doubles how far back a pixel has looked.
        margins = [(0, 0), (reach, 0), (0, 0), (0, 0), (0, 0)]
        earlier = ops.pad(frames, margins, constant_values=float("nan"))[:, :length]
        frames, reach = ops.where(ops.isfinite(frames), frames, earlier), 2 * reach
    return ops.where(ops.isfinite(frames), frames, dry)
