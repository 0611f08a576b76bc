"""The predictor: its rollout, objective and pictures."""

from typing import Annotated, Any

import keras
from annotated_types import Ge, MinLen
from keras import ops

from vp_keras import backend
from vp_keras.backend import Noise
from vp_keras.description import Description
from vp_keras.errors import OptionError, UserError
from vp_keras.layers import serializable
from vp_keras.losses import GradientDifference, Loss, SquaredError, adversarial_loss, listed
from vp_keras.models import Picture, Predictor, TrainingStep
from vp_keras.typing import Batch, Count, Depth, Shape, Tensor
from vpk_wavelet.blocks import RRDB, halved, on_channels, with_channels
from vpk_wavelet.discriminator import Discriminator, Statistics
from vpk_wavelet.modules import LEVELS, DifferentialAttention, SpatialWavelets, TemporalWavelets
from vpk_wavelet.networks import Decoder, DecoderInit, Encoder, Memory

Width = Annotated[int, Ge(2)]


@serializable
class WaveletGAN(Predictor):
    """An encoder, a ConvLSTM and a decoder, helped by wavelets and attention (Jin and Hu, 2022).

    Each prediction is fed back as the next frame, in training too. It draws no noise.

    Args:
        attention: DAM, which weights the encoder's features by the change since the last frame.
        spatial_wavelets: S-WAM, which adds features of the frame's wavelet bands to the encoder's.
        temporal_wavelets: T-WAM, which gives the decoder the wavelet bands of the latest frames
            along time. Its weights need as many context frames as it was trained with.
        filters: Channels of the encoder at full size, and after each of its three halvings.
        growth: Channels that each convolution in a dense block adds.
        dense_blocks: In each of the encoder's three residual-in-residual dense blocks.
        dense_layers: Convolutions in a dense block.
        attention_filters: Channels of DAM.
        memory_filters: Channels of the ConvLSTM, a multiple of 8. T-WAM and the decoder scale with
            it.
        decoder_init: `smooth` starts each unpooling as bilinear interpolation. `glorot`, as in the
            authors' earlier code, starts with a chequerboard, and can stall on a flat grey frame.
        output_bias: The last bias, before tanh, at the start. Use -1 for mostly black frames.
        loss: Compares the predicted frames with the true ones. Default: `mse`, and `gdl` with a
            weight of 0.1. At 1, as in the authors' code, `gdl` can hold sparse frames at flat grey.
        adversarial_weight: Of the generator's adversarial term. With 0 there is no discriminator.
        discriminator_filters: Channels of each of its stride-2 convolutions.
        discriminator_norm: What it normalises over. `batch` is one pass on one device; with
            `clip`, training does not depend on how a batch is divided.
    """

    def __init__(
        self,
        attention: bool = True,
        spatial_wavelets: bool = True,
        temporal_wavelets: bool = True,
        filters: tuple[Width, Width, Width, Width] = (16, 32, 40, 44),
        growth: Count = 16,
        dense_blocks: Depth = 3,
        dense_layers: Depth = 5,
        attention_filters: Count = 16,
        memory_filters: Count = 128,
        decoder_init: DecoderInit = "smooth",
        output_bias: float = 0.0,
        loss: Loss | list[Loss] | None = None,
        adversarial_weight: Annotated[float, Ge(0)] = 0.01,
        discriminator_filters: Annotated[tuple[Count, ...], MinLen(1)] = (64, 128, 256, 512),
        discriminator_norm: Statistics = "batch",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if memory_filters % 8:
            raise OptionError(
                "memory_filters", f"It must be a multiple of 8, not {memory_filters}."
            )
        own = {"dtype": self.dtype_policy}
        self.encoder = Encoder(
            filters,
            memory_filters,
            [RRDB(growth, dense_blocks, dense_layers, **own) for _ in range(LEVELS)],
            DifferentialAttention(attention_filters, **own) if attention else None,
            SpatialWavelets(filters[1:], **own) if spatial_wavelets else None,
            **own,
        )
        self.memory = Memory(memory_filters, **own)
        self.has_temporal = temporal_wavelets
        self.decoder_start = decoder_init, output_bias
        self.terms = listed(loss or [SquaredError(), GradientDifference(weight=0.1)])
        self.adversarial_weight = adversarial_weight
        self.discriminator = (
            Discriminator(discriminator_filters, discriminator_norm, **own)
            if adversarial_weight
            else None
        )

    @property
    def multiple(self) -> int:
        return 2**LEVELS

    @property
    def prefers_xla(self) -> bool:
        # On a CPU, its many narrow convolutions are fastest as the graph's direct ones.
        return not backend.on_cpu()

    def build(self, frames_shape: Shape) -> None:
        _, context, _, _, channels = frames_shape
        if context is None or context < 2:
            raise UserError(f"wavelet_gan needs a data.context of 2 or more frames, not {context}.")
        own, width = {"dtype": self.dtype_policy}, self.memory.filters
        self.encoder.build(with_channels(channels))
        self.memory.build(with_channels(width))
        self.temporal = TemporalWavelets(width // 2, context, **own) if self.has_temporal else None
        self.decoder = Decoder(width // 8, channels, *self.decoder_start, **own)
        if self.temporal is not None:
            self.temporal.build(with_channels(context * channels))
            width += width // 2
        self.decoder.build(with_channels(width))

    def build_for(self, data: Description) -> None:
        super().build_for(data)
        if self.discriminator is not None:
            self.discriminator.build(data.batch_shape("frames", None))

    def get_build_config(self) -> dict[str, Any] | None:
        """The discriminator's weights depend on the horizon, which the input does not tell."""
        config = super().get_build_config()
        if config and self.discriminator is not None:
            config["discriminator"] = self.discriminator.get_build_config()
        return config

    def build_from_config(self, config: dict[str, Any]) -> None:
        super().build_from_config(config)
        if self.discriminator is not None and config["discriminator"]:
            self.discriminator.build_from_config(config["discriminator"])

    def groups(self) -> dict[str, list[keras.Variable]]:
        parts = self.encoder, self.memory, self.temporal, self.decoder
        generator = {"model": [v for part in parts if part for v in part.trainable_variables]}
        if self.discriminator is None:
            return generator
        return {"discriminator": self.discriminator.trainable_variables} | generator

    def infer(self, inputs: Batch, horizon: Tensor, noise: Noise) -> Batch:
        return {"prediction": self.roll_out(inputs["frames"], horizon)}

    def loss_terms(self, batch: Batch, step: TrainingStep) -> dict[str, Tensor]:
        frames = batch["frames"]
        context, truth = frames[:, : step.context], frames[:, step.context :]
        valid = batch["valid"][:, step.context :] if "valid" in batch else None
        learning = step.group == "model"
        prediction = self.roll_out(context, truth.shape[1], training=learning)
        compared = truth, prediction, valid, step.bounds
        terms = {term.name: term.of_scaled(*compared) for term in self.terms} if learning else {}
        if (discriminator := self.discriminator) is None:
            return terms

        def judged(future: Tensor, real: bool) -> Tensor:
            logits = discriminator(2 * ops.concatenate([context, future], 1) - 1)
            return adversarial_loss(logits, real, "log")

        discriminator.check(frames.shape)
        if valid is not None:  # Both clips get the same filling, so it gives neither away.
            prediction = ops.where(ops.cast(valid, "bool"), prediction, truth)
        if learning:
            return terms | {"adversarial": self.adversarial_weight * judged(prediction, True)}
        return {
            "discriminator_real": judged(truth, True),
            "discriminator_fake": judged(ops.stop_gradient(prediction), False),
        }

    def roll_out(self, context: Tensor, horizon: Tensor, training: bool = False) -> Tensor:
        """Returns the `horizon` frames after `context`, in float32. Both are on [0, 1]."""
        least = self.temporal.frames if self.temporal else 2
        if (context.shape[1] or least) < least:
            raise UserError(f"This model needs {least} context frames, not {context.shape[1]}.")
        frames = self._centred(context)
        last, channels = frames[:, -1], frames.shape[-1]
        small = halved(halved(halved(last)))
        encode, remember, decode = (
            self.encoder.prepare(last, training),
            self.memory.prepare(small, training),
            self.decoder.prepare(last, training),
        )
        analyse = self.temporal.prepare(last, training) if self.temporal else None

        # Every frame that no prediction follows directly is encoded in one batch.
        earlier = ops.swapaxes(frames[:, :-1], 0, 1)
        known = _flattened(earlier), _flattened(_changes(earlier))
        features = _unflattened(self.encoder.prepare(known[0], training)(*known), earlier)

        def observe(t: Tensor, state: tuple[Tensor, ...]) -> tuple[Any, Tensor]:
            _, state, _ = remember(ops.take(features, t, axis=0), state, {})
            return state, ops.stack(state)

        def predict(t: Tensor, loop: tuple[Any, ...]) -> tuple[Any, Tensor]:
            frame, before, latest, state = loop
            x, state, _ = remember(encode(frame, frame - before), state, {})
            following = decode(ops.concatenate([x, analyse(*latest)], -1) if analyse else x)
            latest = [ops.concatenate([each[..., channels:], following], -1) for each in latest]
            return (following, frame, latest, state), following

        state = self.memory.initial_state(small)
        steps = ops.shape(earlier)[0]
        states = backend.scan(observe, state, steps, like=ops.stack(state))
        state = tuple(ops.unstack(ops.take(states, steps - 1, axis=0), 2))
        latest = [on_channels(frames[:, -least:], least)] if analyse else []
        start = last, frames[:, -2], latest, state
        predictions = backend.scan(predict, start, horizon, like=last)
        return (ops.cast(ops.swapaxes(predictions, 0, 1), "float32") + 1) / 2

    def attention_maps(self, frames: Tensor) -> list[Tensor]:
        """Returns DAM's three maps `(B, T, h, w, 1)` for frames on [0, 1]. 0.5 is neutral."""
        if self.encoder.attention is None:
            raise UserError("This model has no attention.")
        changes = _changes(ops.swapaxes(self._centred(frames), 0, 1))
        maps = self.encoder.attention(_flattened(changes))
        return [ops.swapaxes(_unflattened(each, changes), 0, 1) for each in maps]

    @property
    def pictures(self) -> dict[str, Picture]:
        pictures = {}
        for level in range(1, LEVELS + 1) if self.encoder.attention else ():
            caption = f"How far the attention of encoder stage {level} is from its neutral 0.5."
            pictures[f"attention_{level}"] = Picture("heat", caption, behind=1)
        for level in range(1, LEVELS + 1) if self.encoder.wavelets else ():
            caption = f"The frame's Haar bands at level {level}."
            labels = "approximation", "horizontal", "vertical", "diagonal"
            pictures[f"spatial_bands_{level}"] = Picture("signed", caption, labels, behind=1)
        if self.temporal:
            lengths = self.temporal.dwt.band_lengths(self.temporal.frames)
            bands = zip(("A3", "D3", "D2", "D1"), lengths, strict=True)
            names = tuple(f"{band} {i + 1}" for band, length in bands for i in range(length))
            caption = "The latest frames' Haar bands along time, from slowest (A3) to fastest (D1)."
            pictures["temporal_bands"] = Picture("signed", caption, names, behind=1)
        return pictures

    def explain(self, inputs: Batch, horizon: int, noise: Noise) -> Batch:
        """Every picture is a function of the frames read. Bands are the mean over channels."""
        outputs = self.infer(inputs, horizon, noise)
        read = ops.concatenate([inputs["frames"], outputs["prediction"][:, :-1]], 1)
        grey = self._centred(ops.mean(read, -1, keepdims=True))
        drawn = []
        if self.encoder.attention:
            drawn += [ops.abs(each - 0.5) for each in self.attention_maps(read)]
        if self.encoder.wavelets:
            drawn += self.encoder.wavelets.bands(grey)
        if self.temporal:
            count, length = self.temporal.frames, read.shape[1]
            ends = range(length - horizon + 1, length + 1)
            windows = ops.concatenate([grey[:, end - count : end] for end in ends], -1)
            drawn.append(ops.swapaxes(self.temporal.dwt(windows), 1, 4))
        return outputs | dict(zip(self.pictures, drawn, strict=True))

    def _centred(self, frames: Tensor) -> Tensor:
        return ops.cast(2 * frames - 1, self.compute_dtype)


def _changes(frames: Tensor) -> Tensor:
    """Each of `(T, B, H, W, C)` less the one before it; zero for the first."""
    return frames - ops.concatenate([frames[:1], frames[:-1]], 0)


def _flattened(frames: Tensor) -> Tensor:
    return ops.reshape(frames, (-1, *ops.shape(frames)[2:]))


def _unflattened(x: Tensor, like: Tensor) -> Tensor:
    return ops.reshape(x, (*ops.shape(like)[:2], *ops.shape(x)[1:]))
