"""NL-ConvLSTM (Xu et al., 2019): a bidirectional restorer of compressed video."""

from typing import Annotated, Any, Literal

from annotated_types import Ge, Le
from keras import ops

from vp_keras import backend
from vp_keras.backend import Noise
from vp_keras.description import Description
from vp_keras.errors import UserError
from vp_keras.layers import Cell, ConvLSTMCell, Convolution, serializable
from vp_keras.losses import Loss, listed
from vp_keras.models import Picture, Restorer, TrainingStep
from vp_keras.typing import Batch, Count, Depth, Shape, Tensor
from vpk_nlconvlstm import provenance
from vpk_nlconvlstm.cell import Beta, BlockCount, BlockSize, NLConvLSTMCell

SIDE = 3  # Of every kernel but the one that fuses the directions.
# Artefacts are a few hundredths of the range. Scaled so, the network works on values near 1.
INPUT_GAIN, RESIDUAL_GAIN = 8.0, 1 / 32


@serializable
class NLConvLSTM(Restorer):
    """Restores a frame from its neighbours, read by one non-local ConvLSTM from each side.

    Args:
        filters: Channels of the encoder, of each direction's state and of the decoder.
        reach: Frames read on each side; the paper's T. With 0 there is no recurrence, which is
            the paper's one-frame ablation.
        warp: `exact` weighs all pixels of the previous frame, and `two_stage` those of the nearest
            few blocks. `none` is the paper's ablation with a plain ConvLSTM.
        block_size: Side of the two-stage warp's blocks; the paper's p.
        blocks: How many previous blocks each block draws on; the paper's k.
        beta: Divides the distances before the softmax. Near 0, a pixel copies its best match.
        encoder_layers: 3×3 convolutions before the recurrence.
        decoder_layers: 3×3 convolutions after it, the last of which gives the residual.
        loss: Compares the centre frame with the clean one. Default: `mse`.
    """

    def __init__(
        self,
        filters: Count = 64,
        reach: Annotated[int, Ge(0), Le(32)] = 3,
        warp: Literal["two_stage", "exact", "none"] = "two_stage",
        block_size: BlockSize = 10,
        blocks: BlockCount = 4,
        beta: Beta = 1.0,
        encoder_layers: Depth = 3,
        decoder_layers: Depth = 3,
        loss: Loss | list[Loss] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.filters = filters
        self.reach = reach
        self.depths = encoder_layers, decoder_layers
        self.margin = (encoder_layers + (reach and reach + 1) + decoder_layers) * (SIDE // 2)
        self.terms = listed(loss)
        self.warps = reach > 0 and warp != "none"

        def make_cell() -> Cell:
            shared = {"kernel_size": SIDE, "use_bias": True, "dtype": self.dtype_policy}
            if warp == "none":
                return ConvLSTMCell(filters, **shared)
            options: dict[str, Any] = {"block_size": block_size, "blocks": blocks, "beta": beta}
            return NLConvLSTMCell(filters, warp=warp, **options, **shared)

        self.cells = [make_cell(), make_cell()] if reach else []  # Forwards, then backwards.

    @property
    def prefers_xla(self) -> bool:
        return not backend.on_cpu()

    @property
    def pictures(self) -> dict[str, Picture]:
        return provenance.PICTURES if self.warps else {}

    def build_for(self, data: Description) -> None:
        if data.context < 2 * self.reach + 1:
            raise UserError(
                f"A model.reach of {self.reach} needs clips of {2 * self.reach + 1} frames, "
                f"but data.context is {data.context}."
            )
        super().build_for(data)

    def build(self, frames_shape: Shape) -> None:
        channels, filters = frames_shape[-1], self.filters

        def convolution(inputs: int, outputs: int, side: int = SIDE, gain: int = 6) -> Convolution:
            """By default with He's initial scale, which keeps a signal's size through a ReLU."""
            limit = (gain / (side * side * inputs)) ** 0.5
            layer = Convolution(outputs, side, "none", True, limit, dtype=self.dtype_policy)
            layer.build((None, None, None, inputs))
            return layer

        before, after = self.depths
        self.encoder = [convolution(filters if n else channels, filters) for n in range(before)]
        # Kernels that sum to 0 see detail, which brightness would drown early in training.
        first = self.encoder[0].kernel
        first.assign(first - ops.mean(first, axis=(0, 1), keepdims=True))
        for cell in self.cells:
            cell.build((None, None, None, filters))
        fuse = convolution(filters * (len(self.cells) or 1), filters, side=1)
        self.decoder = [fuse, *(convolution(filters, filters) for _ in range(after - 1))]
        self.head = convolution(filters, channels, gain=0)

    def encode(self, frames: Tensor, training: bool = False) -> Tensor:
        x = ops.cast((frames - 0.5) * INPUT_GAIN, self.compute_dtype)
        return _rectified(self.encoder, x, training)

    def restore(self, frame: Tensor, features: Tensor, training: bool = False) -> Tensor:
        steps = ops.unstack(ops.cast(features, self.compute_dtype), 2 * self.reach + 1, axis=1)
        x = steps[self.reach]
        if self.cells:
            ways = zip(self.cells, (steps, steps[::-1]), strict=True)
            x = ops.concatenate(
                [_last_output(cell, way[: self.reach + 1], training) for cell, way in ways], axis=-1
            )
        x = _rectified(self.decoder, x, training)
        return frame + RESIDUAL_GAIN * ops.cast(self.head.prepare(x, training)(x), frame.dtype)

    def loss_terms(self, batch: Batch, step: TrainingStep) -> dict[str, Tensor]:
        centre = batch["frames"].shape[1] // 2
        frames = batch["frames"][:, centre - self.reach : centre + self.reach + 1]
        clips, length, *frame_shape = ops.shape(frames)
        features = self.encode(ops.reshape(frames, (-1, *frame_shape)), training=True)
        features = ops.reshape(features, (clips, length, *frame_shape[:2], self.filters))
        restored = self.restore(frames[:, self.reach], features, training=True)[:, None]
        scored = slice(centre, centre + 1)
        valid = batch["valid"][:, scored] if "valid" in batch else None
        compared = batch["clean"][:, scored], restored, valid, step.bounds
        return {term.name: term.of_scaled(*compared) for term in self.terms}

    def explain(self, inputs: Batch, horizon: int, noise: Noise) -> Batch:
        outputs, frames = self.infer(inputs, horizon, noise), inputs["frames"]
        if not self.warps:
            return outputs
        similarity = self.cells[0].similarity  # It has no weights, so both directions share it.
        return outputs | provenance.traced(
            frames, self.encode_clips(frames), self.reach, similarity
        )


def _rectified(layers: list[Convolution], x: Tensor, training: bool) -> Tensor:
    for layer in layers:
        x = ops.relu(layer(x, training=training))
    return x


def _last_output(cell: Cell, inputs: list[Tensor], training: bool) -> Tensor:
    step = cell.prepare(inputs[0], training)
    state = cell.initial_state(inputs[0])[:2]  # With no previous input, the first step has no warp.
    for x in inputs:
        output, state, _ = step(x, state, {})
    return output
