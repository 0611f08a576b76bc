"""A learned correction to the extrapolation along the optical flow."""

from typing import Any

from keras import ops

from vp_keras import registry
from vp_keras.backend import Noise
from vp_keras.description import Description
from vp_keras.errors import UserError
from vp_keras.layers import serializable
from vp_keras.losses import Loss, listed
from vp_keras.models import Predictor, TrainingStep
from vp_keras.typing import Batch, Positive, Shape, Tensor
from vpk_nowcast.advection import advect, ever_valid, origins
from vpk_nowcast.flow import SMOOTHING, optical_flow

DEFAULT = {"filters": 32, "layers": 1, "kernel_size": 3, "patch_size": 4, "residual": True}
GAIN_RATE = 10.0  # Adam moves a weight by about its rate a step; the gain has to travel to 1.


@serializable
class Advected(Predictor):
    """Moves the last frame along the optical flow, and lets a predictor learn the correction.

    The context is first moved to where the last frame stands, so the predictor sees only growth
    and decay. Its forecast of those is then moved on. Untrained, it equals the `flow` baseline.

    Args:
        predictor: Forecasts the frames with their motion removed. It trains as it runs at
            inference, so it uses no `sampling`, and cannot be stochastic or a GAN. Default: a small
            residual `convlstm`.
        smoothing: Standard deviation, in pixels, of the window that shares one motion.
        loss: Compares the forecast with the future frames. Default: the predictor's, or `mse`.
    """

    def __init__(
        self,
        predictor: Predictor | None = None,
        smoothing: Positive = SMOOTHING,
        loss: Loss | list[Loss] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if predictor is None:
            predictor = registry.load("models", "convlstm")(**DEFAULT, dtype=self.dtype_policy)
        self.predictor = predictor
        self.smoothing = smoothing
        self.terms = listed(loss or getattr(predictor, "terms", None))
        self.needs = tuple(dict.fromkeys([*predictor.needs, "valid"]))
        self.roles = {"frames": "observed", "valid": "observed"}
        self.fixes_context = predictor.fixes_context

    @property
    def multiple(self) -> int:
        return self.predictor.multiple

    @property
    def prefers_xla(self) -> bool:
        return self.predictor.prefers_xla

    @property
    def trains_in_xla(self) -> bool:
        return self.predictor.trains_in_xla

    @property
    def fixes_frame_size(self) -> bool:
        return self.predictor.fixes_frame_size

    @property
    def open_axes(self) -> dict[str, int]:
        return self.predictor.open_axes

    @property
    def stochastic(self) -> bool:
        return self.predictor.stochastic

    def build_for(self, data: Description) -> None:
        self.roles.update({name: field.role for name, field in data.fields.items()})
        self.predictor.build_for(data)
        super().build_for(data)

    def build(self, frames_shape: Shape) -> None:
        if not self.predictor.built:
            self.predictor.build(frames_shape)
        self.gain = self.add_weight(shape=(), initializer="zeros", name="gain", autocast=False)

    def load_pretrained(self) -> None:
        self.predictor.load_pretrained()

    def infer(self, inputs: Batch, horizon: Tensor, noise: Noise) -> Batch:
        frames = ops.cast(inputs["frames"], "float32")
        valid = ops.ones_like(frames) * ops.cast(inputs.get("valid", 1.0), "float32")
        flow = optical_flow(frames, valid, self.smoothing)
        last, seen = frames[:, -1:], ever_valid(valid)

        behind = ops.flip(origins(flow, ops.shape(frames)[1] - 1), axis=1)
        # Rain that has moved to where there is no data would seem to have stopped.
        aligned = ops.where(seen > 0, advect(frames, valid, behind, inflow=last), last)
        still = {"frames": aligned, "valid": seen * ops.ones_like(valid)}
        forecast = self.predictor.infer(inputs | still, horizon, noise)["prediction"]

        change = ops.cast(forecast, "float32") - last
        # The gain starts at zero, so the predictor's gradient has to go around it. Otherwise a
        # residual predictor, whose change also starts at zero, would never learn.
        fixed = ops.stop_gradient(change)
        evolved = last + GAIN_RATE * self.gain * fixed + (change - fixed)
        ahead = origins(flow, horizon)[:, 1:]
        return {"prediction": advect(evolved, seen * ops.ones_like(evolved), ahead, evolved)}

    def loss_terms(self, batch: Batch, step: TrainingStep) -> dict[str, Tensor]:
        if self.predictor.stochastic or len(self.predictor.groups()) > 1:
            raise UserError(
                "advected trains model.predictor on the forecast's error alone, so a latent or a "
                "discriminator would stay untrained. Choose a predictor that has neither, such as "
                "convlstm, mim or simvp."
            )
        inputs = {
            name: value[:, : step.context] if self.roles[name] == "observed" else value
            for name, value in batch.items()
            if self.roles[name] != "target"
        }
        future, valid = batch["frames"][:, step.context :], None
        if "valid" in batch:
            valid = batch["valid"][:, step.context :] * ever_valid(inputs["valid"])
        forecast = self.infer(inputs, future.shape[1], step.noise)["prediction"]
        return {
            term.name: term.of_scaled(future, forecast, valid, step.bounds) for term in self.terms
        }
