"""SimVP and TAU, as their authors compute them in OpenSTL."""

from typing import Annotated, Any, ClassVar

import numpy as np
from annotated_types import Ge, Le, Lt
from keras import ops

from vp_keras import backend
from vp_keras.backend import Noise
from vp_keras.errors import OptionError, UserError
from vp_keras.layers import serializable
from vp_keras.losses import Loss, listed
from vp_keras.models import Predictor, TrainingStep
from vp_keras.typing import Batch, Count, Positive, Shape, Tensor
from vpk_simvp.convolutions import Conv, Start
from vpk_simvp.divergence import differential_divergence
from vpk_simvp.translator import Gate, SpatiotemporalGate, Stage, TemporalGate
from vpk_simvp.units import Unit

Rate = Annotated[float, Ge(0), Lt(1)]


@serializable
class SimVP(Predictor):
    """SimVP with gated spatiotemporal attention (Tan et al., 2022). It is not recurrent.

    One pass turns the context into as many frames, so the weights fix the context's length. A
    longer horizon feeds each pass's frames to the next.

    Args:
        filters: Channels of each frame in the encoder and the decoder; even. OpenSTL's `hid_S`.
        translator_filters: Channels in the translator, which sees all frames at once. `hid_T`.
        layers: Convolutions in the encoder, and in the decoder; even. Each pair halves the
            frame's sides. `N_S`.
        blocks: Attention blocks in the translator. `N_T`.
        encoder_kernel_size: Side of the encoder's kernels; odd.
        decoder_kernel_size: Side of the decoder's kernels; odd.
        mlp_ratio: How many times wider than its block each MLP is.
        dropout: Share of the MLPs' values that training drops.
        drop_path: The chance that training skips a branch for a clip, in the first block and in
            the last. OpenSTL's `drop_path=q` is `[0.01, q]`, even for 0.
        residual: Predict the change from the last frame, so that an untrained model equals
            persistence. The papers do not.
        loss: Compares the forecast with the future frames. Default: `mse`.
    """

    gate: ClassVar[type[Gate]] = SpatiotemporalGate
    fixes_context = True

    def __init__(
        self,
        filters: Count = 64,
        translator_filters: Count = 256,
        layers: Annotated[int, Ge(2), Le(16)] = 4,
        blocks: Annotated[int, Ge(2), Le(256)] = 4,
        encoder_kernel_size: Count = 3,
        decoder_kernel_size: Count = 3,
        mlp_ratio: Positive = 8.0,
        dropout: Rate = 0.0,
        drop_path: tuple[Rate, Rate] = (0.0, 0.0),
        residual: bool = False,
        loss: Loss | list[Loss] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        for name, value, parity in (
            ("filters", filters, "even"),
            ("layers", layers, "even"),
            ("encoder_kernel_size", encoder_kernel_size, "odd"),
            ("decoder_kernel_size", decoder_kernel_size, "odd"),
        ):
            if value % 2 != (parity == "odd"):
                raise OptionError(name, f"It must be {parity}, not {value}.")
        self.filters, self.translator_filters = filters, translator_filters
        self.mlp_ratio, self.dropout, self.residual = mlp_ratio, dropout, residual
        self.drop_paths = np.linspace(*drop_path, blocks).tolist()
        self.terms = listed(loss)

        def units(name: str, size: int, *pair: Any) -> list[Unit]:
            return [
                Unit(filters, size, pair[i % 2], dtype=self.dtype_policy, name=f"{name}_{i}")
                for i in range(layers)
            ]

        self.encoder = units("encoder", encoder_kernel_size, None, "down")
        self.decoder = units("decoder", decoder_kernel_size, "up", None)

    @property
    def multiple(self) -> int:
        return 2 ** (len(self.encoder) // 2)

    @property
    def prefers_xla(self) -> bool:
        return not backend.on_cpu()

    def build(self, frames_shape: Shape) -> None:
        self.context, self.channels = frames_shape[1], frames_shape[-1]
        features, folded = (None, None, None, self.filters), self.context * self.filters
        self.encoder[0].build((None, None, None, self.channels))
        for unit in (*self.encoder[1:], *self.decoder):
            unit.build(features)
        widths = [folded, *[self.translator_filters] * (len(self.drop_paths) - 1), folded]
        self.stages = []
        for j, rate in enumerate(self.drop_paths):
            options = self.gate, self.mlp_ratio, self.dropout, rate
            stage = Stage(widths[j + 1], *options, dtype=self.dtype_policy, name=f"stage_{j}")
            stage.build((None, None, None, widths[j]))
            self.stages.append(stage)
        start: Start = "zeros" if self.residual else "fan_in"
        self.readout = Conv(self.channels, start, dtype=self.dtype_policy, name="readout")
        self.readout.build(features)

    def infer(self, inputs: Batch, horizon: Tensor, noise: Noise) -> Batch:
        frames = ops.cast(inputs["frames"], self.compute_dtype)
        if isinstance(horizon, int) and horizon <= self.context:
            return {"prediction": self.one_pass(frames)[:, :horizon]}
        passes = (horizon + self.context - 1) // self.context
        outputs = backend.scan(lambda _, x: (self.one_pass(x),) * 2, frames, passes, like=frames)
        batch, _, height, width, _ = ops.shape(frames)
        shape = batch, passes * self.context, height, width, self.channels
        return {"prediction": ops.reshape(ops.swapaxes(outputs, 0, 1), shape)[:, :horizon]}

    def loss_terms(self, batch: Batch, step: TrainingStep) -> dict[str, Tensor]:
        future = batch["frames"][:, step.context :]
        passes = [ops.cast(batch["frames"][:, : step.context], self.compute_dtype)]
        # Not a loop of the backend's, in which batch norm could not keep its statistics.
        for start in range(0, future.shape[1], self.context):
            passes.append(self.one_pass(passes[-1], step.noise.fold(start)))
        forecast = ops.concatenate(passes[1:], axis=1)[:, : future.shape[1]]
        valid = batch["valid"][:, step.context :] if "valid" in batch else None
        return self.compare(future, ops.cast(forecast, future.dtype), valid, step)

    def compare(
        self, future: Tensor, forecast: Tensor, valid: Tensor | None, step: TrainingStep
    ) -> dict[str, Tensor]:
        """Returns the loss's terms."""
        compared = future, forecast, valid, step.bounds
        return {term.name: term.of_scaled(*compared) for term in self.terms}

    def one_pass(self, frames: Tensor, noise: Noise | None = None) -> Tensor:
        """Maps `(B, T, H, W, C)` to the next T frames. It trains if given `noise`."""
        if frames.shape[1] not in (None, self.context):
            raise UserError(
                f"This model's weights are for a context of {self.context} frames, "
                f"not {frames.shape[1]}."
            )
        length, filters = self.context, self.filters
        batch, _, height, width, _ = ops.shape(frames)
        x = ops.reshape(frames, (batch * length, height, width, self.channels))
        x = skip = self.encoder[0](x)
        for unit in self.encoder[1:]:
            x = unit(x)

        grid = height // self.multiple, width // self.multiple
        x = ops.swapaxes(ops.reshape(x, (batch, length, -1, filters)), 1, 2)
        x = ops.reshape(x, (batch, *grid, length * filters))
        for j, stage in enumerate(self.stages):
            x = stage(x, None if noise is None else noise.fold(j).keys)
        x = ops.swapaxes(ops.reshape(x, (batch, -1, length, filters)), 1, 2)
        x = ops.reshape(x, (batch * length, *grid, filters))

        for unit in self.decoder:
            x = unit(x, skip if unit is self.decoder[-2] else None)
        x = ops.reshape(self.readout(x), (batch, length, height, width, self.channels))
        return frames[:, -1:] + x if self.residual else x


@serializable
class TAU(SimVP):
    """SimVP with temporal attention units, and a regulariser on motion (Tan et al., 2023).

    Args:
        divergence_weight: Multiplies the regulariser; 0 turns it off. OpenSTL's `alpha`.
        temperature: Divides the changes between frames before their softmax.
    """

    gate = TemporalGate

    def __init__(
        self,
        divergence_weight: Annotated[float, Ge(0)] = 0.1,
        temperature: Positive = 0.1,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.divergence_weight, self.temperature = divergence_weight, temperature

    def compare(
        self, future: Tensor, forecast: Tensor, valid: Tensor | None, step: TrainingStep
    ) -> dict[str, Tensor]:
        terms = super().compare(future, forecast, valid, step)
        if self.divergence_weight:
            divergence = differential_divergence(future, forecast, self.temperature, valid)
            terms["divergence"] = self.divergence_weight * divergence
        return terms
