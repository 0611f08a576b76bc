"""Stochastic Adversarial Video Prediction (Lee et al., 2018), as its authors' code computes it."""

from typing import Annotated, Any, Literal

from annotated_types import Ge, Gt, Le, Lt
from keras import ops

from vp_keras import backend
from vp_keras.backend import Noise
from vp_keras.description import Description
from vp_keras.errors import OptionError, UserError
from vp_keras.layers import gaussian_kl, gaussian_sample, serializable
from vp_keras.losses import AbsoluteError, AdversarialForm, Loss, adversarial_loss, listed
from vp_keras.models import Picture, Predictor, Sampling, TrainingStep
from vp_keras.typing import Batch, Count, Fraction, Positive, Shape, Tensor
from vpk_savp.blocks import NormKind
from vpk_savp.conditions import Encoder, LatentMemory, StateModel, normal_draws
from vpk_savp.convolutions import INIT_SCALE
from vpk_savp.discriminator import SHORTEST, SHRINK, Discriminator, feature_distance
from vpk_savp.generator import CANDIDATES, WARPS, Generator, Sizes, Warp
from vpk_savp.inputs import Size, check_entries, check_given, in_context, leading_actions
from vpk_savp.ramps import Weight, ramp

Moments = tuple[Tensor, Tensor]
MOST_LEVELS = 8


@serializable
class SAVP(Predictor):
    """Moves pixels under a random latent, trained as a VAE, a GAN, both or neither.

    Args:
        variant: `deterministic` has no latent. `vae` has an encoder and a KL term, `gan` has a
            discriminator, and `vae_gan`, SAVP itself, has the encoder and two discriminators.
        warp: `cdna` predicts four 5×5 kernels a frame, which fixes the frame size. `dna` predicts
            them for each pixel, and `flow` predicts four flow fields.
        latent_size: Entries of the latent.
        latent_per: A new latent for each `step`, as published, or one for the whole `clip`, whose
            posterior averages the encoder's outputs. That keeps a sample to one course.
        action_size: Entries of the data's `actions`; 0 to use none.
        state_size: Entries of the data's `states`, which it then predicts too; 0 to use none.
        down_filters: Channels of the blocks that each halve the frame.
        up_filters: Channels of as many blocks that each double it.
        plain_levels: How many of the finest halved sizes have no ConvLSTM.
        head_filters: Channels within the heads for the masks, the scratch image and the warps.
        kernel_size: Side of the ConvLSTMs' kernels; odd.
        norm: `instance` lets the latent and the action through only at the frame's border.
            `layer` normalises the channels together, and lets them through everywhere.
        init_scale: Standard deviation of the first weights of the encoder and of the generator's
            convolutions. Narrow models learn faster with more.
        initial_log_variance: Where the encoder's log variance starts. At 0 its noise hides its
            signal, and a short run may never come to use the latent: try -6.
        encoder_filters: Channels of the encoder's convolutions, which each halve the frame.
        discriminator_filters: Channels of a discriminator's first convolution; its last has 8 times
            as many. Discriminators fix the frame size.
        judged_frames: Successive frames that a discriminator sees; at least 4.
        sampling: When training feeds the true frame in place of the model's own, such as
            `inverse_sigmoid`. Default: only in the context, as at inference.
        loss: Compares every estimate, the context's too, with the next frame. Default: `mae`.
        pixel_weight: Multiplies `loss`. Default: 100 with a discriminator, else 1.
        kl_weight: Of the KL term, once ramped up. Default: a thousandth for `vae`, else 1.
        kl_ramp: The shares of the run between which that weight rises from 0.
        adversarial_weight: Of the generator's and the discriminators' adversarial terms.
        adversarial_form: `least_squares`, or the `log` loss that the paper writes.
        feature_weight: Of matching the discriminator's features of the true clip.
        state_weight: Of the states' squared error. Default: 1e-3 with a discriminator, else 1e-4.
        flow_weight: Of the total variation of the `flow` warp's fields.
    """

    def __init__(
        self,
        variant: Literal["deterministic", "vae", "gan", "vae_gan"] = "vae_gan",
        warp: Warp = "cdna",
        latent_size: Count = 8,
        latent_per: Literal["step", "clip"] = "step",
        action_size: Size = 0,
        state_size: Size = 0,
        down_filters: tuple[Count, ...] = (32, 64, 128),
        up_filters: tuple[Count, ...] = (64, 32, 32),
        plain_levels: Size = 0,
        head_filters: Count = 32,
        kernel_size: Count = 5,
        norm: NormKind = "instance",
        init_scale: Positive = INIT_SCALE,
        initial_log_variance: Annotated[float, Gt(-10), Lt(10)] = 0.0,
        encoder_filters: tuple[Count, ...] = (64, 128, 256),
        discriminator_filters: Count = 32,
        judged_frames: Annotated[int, Ge(SHORTEST), Le(1000)] = 10,
        sampling: Sampling | None = None,
        loss: Loss | list[Loss] | None = None,
        pixel_weight: Weight | None = None,
        kl_weight: Weight | None = None,
        kl_ramp: tuple[Fraction, Fraction] = (1 / 6, 1 / 3),
        adversarial_weight: Weight = 0.1,
        adversarial_form: AdversarialForm = "least_squares",
        feature_weight: Weight = 10.0,
        state_weight: Weight | None = None,
        flow_weight: Weight = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        filters = tuple(down_filters), tuple(up_filters)
        sizes = Sizes(*filters, plain_levels, head_filters, kernel_size, norm, init_scale)
        _check_sizes(sizes, encoder_filters)
        if kl_ramp[0] > kl_ramp[1]:
            raise OptionError("kl_ramp", f"It must not end before it starts: {list(kl_ramp)}.")
        if flow_weight and warp != "flow":
            raise OptionError("flow_weight", f"It needs the flow warp, not {warp}.")
        vae, gan = "vae" in variant, "gan" in variant
        self.latent_size = latent_size if vae or gan else 0
        self.one_latent = latent_per == "clip"
        self.entries = {"actions": action_size, "states": state_size}
        self.needs = ("frames", *(name for name, size in self.entries.items() if size))
        self.judged_frames, self.sampling = judged_frames, sampling
        self.terms = listed(loss or AbsoluteError())
        self.pixel_weight = _given(pixel_weight, 100.0 if gan else 1.0)
        self.kl_weight, self.kl_ramp = _given(kl_weight, 1.0 if gan else 1e-3), tuple(kl_ramp)
        self.state_weight = _given(state_weight, 1e-3 if gan else 1e-4)
        self.adversarial_weight, self.adversarial_form = adversarial_weight, adversarial_form
        self.feature_weight, self.flow_weight = feature_weight, flow_weight

        own = {"dtype": self.dtype_policy}
        self.generator = Generator(sizes, warp, action_size + state_size + self.latent_size, **own)
        self.memory = LatentMemory(latent_size, **own) if self.latent_size else None
        self.state_model = StateModel(action_size, state_size, **own) if state_size else None
        encoding = latent_size, encoder_filters, norm, action_size, init_scale, initial_log_variance
        self.encoder = Encoder(*encoding, **own) if vae else None
        # Training's rollouts, by where their latents come from. The first reconstructs the clip.
        self.rollouts = ("posterior",) * vae + ("prior",) * (gan or not vae)
        self.discriminators = {
            name: Discriminator(discriminator_filters, **own) for name in self.rollouts if gan
        }

    @property
    def multiple(self) -> int:
        levels = max(self.generator.unet.depth, len(self.encoder.blocks) if self.encoder else 0)
        return max(2**levels, SHRINK if self.discriminators else 1)

    @property
    def fixes_frame_size(self) -> bool:
        return self.generator.warp == "cdna" or bool(self.discriminators)

    @property
    def prefers_xla(self) -> bool:
        # On a CPU it compiles slowly, and the rollout then runs no faster.
        return not backend.on_cpu()

    @property
    def stochastic(self) -> bool:
        return bool(self.latent_size)

    @property
    def pictures(self) -> dict[str, Picture]:
        warps = CANDIDATES[:WARPS]
        if self.generator.warp == "cdna":
            caption = "The kernels that move the last frame. Weight on the right moves it left."
            motion = {"kernels": Picture("shares", caption, warps, covers_frame=False)}
        else:
            labels = tuple(f"{warp} {axis}" for axis in ("dx", "dy") for warp in warps)
            caption = "From how far right (dx) and down (dy) each warp reads, in pixels."
            motion = {"flows": Picture("signed", caption, labels)}
        return motion | {
            "candidates": Picture("frames", "The pictures that are blended.", CANDIDATES),
            "masks": Picture("shares", "Each candidate's share of each pixel.", CANDIDATES),
        }

    def build_for(self, data: Description) -> None:
        check_entries(self.entries, data)
        estimates = data.context + data.horizon - 1
        if self.discriminators and estimates < self.judged_frames:
            raise UserError(
                f"model.judged_frames is {self.judged_frames}, but a clip has only {estimates} "
                f"frames after its first. Lower it (to {SHORTEST} at least), or lengthen the clips."
            )
        super().build_for(data)

    def build(self, frames_shape: Shape) -> None:
        frame_shape = (None, *frames_shape[2:])
        self.generator.build(frame_shape)
        if self.encoder:
            self.encoder.build(frame_shape)
        for discriminator in self.discriminators.values():
            discriminator.build((None, self.judged_frames, *frames_shape[2:]))

    def groups(self) -> dict[str, list[Any]]:
        judging = [v for each in self.discriminators.values() for v in each.trainable_variables]
        others = [v for v in self.trainable_variables if id(v) not in set(map(id, judging))]
        return {"discriminator": judging, "generator": others} if judging else {"model": others}

    def infer(self, inputs: Batch, horizon: Tensor, noise: Noise) -> Batch:
        return self._forecast(inputs, horizon, noise)

    def ensemble(self, inputs: Batch, horizon: Tensor, noise: Noise, samples: int) -> Batch:
        return self._forecast(inputs, horizon, noise, samples)

    def explain(self, inputs: Batch, horizon: int, noise: Noise) -> Batch:
        return self._forecast(inputs, horizon, noise, extras=tuple(self.pictures))

    def _forecast(
        self,
        inputs: Batch,
        horizon: Tensor,
        noise: Noise,
        samples: int = 1,
        extras: tuple[str, ...] = (),
    ) -> Batch:
        check_given(self.needs, inputs)
        frames, context = inputs["frames"], ops.shape(inputs["frames"])[1]
        steps, moments = context + horizon - 1, None
        inputs = {name: inputs[name] for name in self.needs}
        if "actions" in inputs:
            inputs["actions"] = leading_actions(inputs["actions"], steps)
        if self.encoder and not self.one_latent:
            # The last frame is paired with itself and then ignored, so the batch is never empty.
            after = ops.concatenate([frames[:, 1:], frames[:, -1:]], axis=1)
            actions = inputs["actions"][:, :context] if "actions" in inputs else None
            moments = _repeated(self.encoder.encode(frames, after, actions), samples)
        inputs = dict(zip(inputs, _repeated(tuple(inputs.values()), samples), strict=True))
        use_truth = in_context(inputs["frames"], context, steps)
        latents = self._prior_latents(noise, moments, context, steps)
        outputs = self._roll_out(inputs, use_truth, latents, False, extras)
        outputs["prediction"] = outputs["frames"]
        return {name: outputs[name][:, context - 1 :] for name in ("prediction", *extras)}

    def _prior_latents(
        self, noise: Noise, moments: Moments | None, context: Tensor, steps: Tensor
    ) -> Tensor | None:
        """Draws from the encoder's `moments` between context frames, and then from N(0, I)."""
        if not self.latent_size:
            return None
        if self.one_latent:
            return _held(noise.fold("prior").normal(1, self.latent_size), steps)
        draws = normal_draws(noise.fold("prior"), steps, self.latent_size)
        if moments is None:
            return draws
        margins = [(0, 0), (0, steps - context + 1), (0, 0)]
        mean, log_variance = (ops.pad(each[:, : context - 1], margins) for each in moments)
        return gaussian_sample(mean, log_variance, draws)

    def _roll_out(
        self,
        inputs: Batch,
        use_truth: Tensor,
        latents: Tensor | None,
        training: bool,
        extras: tuple[str, ...] = (),
    ) -> Batch:
        """As the generator's `roll_out`, with the estimates of the `states` too."""
        actions, outputs = inputs.get("actions"), {}
        parts = [] if actions is None else [actions]
        if self.state_model:
            read, outputs["states"] = self.state_model.roll_out(
                inputs["states"], actions, use_truth
            )
            parts.append(ops.stop_gradient(read))
        if self.memory:
            parts.append(self.memory(latents))
        parts = [ops.cast(part, self.compute_dtype) for part in parts]
        conditions = ops.concatenate(parts, axis=-1) if parts else None
        frames = inputs["frames"]
        return outputs | self.generator.roll_out(frames, use_truth, conditions, training, extras)

    def loss_terms(self, batch: Batch, step: TrainingStep) -> dict[str, Tensor]:
        judging = step.group == "discriminator"
        rolled, moments = self._training_rollouts(batch, step, training=not judging)
        truth, valid = batch["frames"][:, 1:], batch["valid"][:, 1:] if "valid" in batch else None
        seen = 1.0 if valid is None else valid  # So that a gap tells a discriminator nothing.
        pairs = {}
        for name in self.discriminators:
            place = step.noise.fold(f"{name} offset").uniform(1)
            clips = truth, rolled[name]["frames"]
            pairs[name] = [_excerpt(clip * seen, place, self.judged_frames) for clip in clips]
        if judging:
            return {f"judging_{name}": self._judging(name, *pair) for name, pair in pairs.items()}

        best = rolled[self.rollouts[0]]
        compared = truth, best["frames"], valid, step.bounds
        terms = {term.name: self.pixel_weight * term.of_scaled(*compared) for term in self.terms}
        if moments:
            divergence = ops.mean(ops.sum(gaussian_kl(*moments), axis=-1), axis=-1)
            terms["kl"] = self.kl_weight * ramp(step, *self.kl_ramp) * divergence
        for name, (real, fake) in pairs.items():
            scores, features = self.discriminators[name].judge(fake)
            fooling = adversarial_loss(scores, True, self.adversarial_form)
            terms[f"fooling_{name}"] = self.adversarial_weight * fooling
            if self.feature_weight and name == self.rollouts[0]:
                targets = self.discriminators[name].judge(real)[1]
                terms["features"] = self.feature_weight * feature_distance(features, targets)
        if self.state_model:
            errors = ops.square(best["states"] - batch["states"][:, 1:])
            terms["states"] = self.state_weight * ops.mean(errors, axis=(1, 2))
        if self.flow_weight:
            terms["flow"] = self.flow_weight * _total_variation(best["flows"])
        return terms

    def _training_rollouts(
        self, batch: Batch, step: TrainingStep, training: bool
    ) -> tuple[dict[str, Batch], Moments | None]:
        """Runs all of `rollouts` as one batch. Both groups of an update get the same ones."""
        frames, count = batch["frames"], len(self.rollouts)
        steps, latents, moments = frames.shape[1] - 1, [], None
        inputs = {name: batch[name][:, :-1] for name in self.needs}
        if self.encoder:
            actions = inputs.get("actions")
            moments = self.encoder.encode(frames[:, :-1], frames[:, 1:], actions, training)
            if self.one_latent:
                mean, log_variance = (ops.mean(each, axis=1, keepdims=True) for each in moments)
                moments = mean, log_variance
            draws = step.noise.fold("posterior").normal(*moments[0].shape[1:])
            latents.append(_held(gaussian_sample(*moments, draws), steps))
        if "prior" in self.rollouts and self.latent_size:
            latents.append(self._prior_latents(step.noise, moments, step.context, steps))
        if self.sampling:
            use_truth = self.sampling.use_truth(step, steps)
        else:
            use_truth = in_context(frames, step.context, steps)
        outputs = self._roll_out(
            {name: ops.concatenate([value] * count) for name, value in inputs.items()},
            ops.concatenate([use_truth] * count),
            ops.concatenate(latents) if latents else None,
            training,
            ("flows",) if self.flow_weight else (),
        )
        parts = {name: ops.split(ops.cast(x, "float32"), count) for name, x in outputs.items()}
        rolled = [{name: each[i] for name, each in parts.items()} for i in range(count)]
        return dict(zip(self.rollouts, rolled, strict=True)), moments

    def _judging(self, name: str, real: Tensor, fake: Tensor) -> Tensor:
        both = ops.stop_gradient(ops.concatenate([real, fake]))
        scores = ops.split(self.discriminators[name].judge(both, advance=True)[0], 2)
        return self.adversarial_weight * sum(
            adversarial_loss(each, label, self.adversarial_form)
            for each, label in zip(scores, (True, False), strict=True)
        )


def _given(value: float | None, default: float) -> float:
    return default if value is None else value


def _check_sizes(sizes: Sizes, encoder_filters: tuple[int, ...]) -> None:
    depth = len(sizes.down_filters)
    for option, count in ("down_filters", depth), ("encoder_filters", len(encoder_filters)):
        if not 1 <= count <= MOST_LEVELS:
            raise OptionError(option, f"List 1 to {MOST_LEVELS} widths, not {count}.")
    if len(sizes.up_filters) != depth:
        raise OptionError("up_filters", f"List {depth} widths, as many as `down_filters` has.")
    if sizes.plain_levels >= depth:
        raise OptionError("plain_levels", f"It must be under {depth}, or no ConvLSTM is left.")
    if sizes.kernel_size % 2 == 0:
        raise OptionError("kernel_size", f"It must be odd, not {sizes.kernel_size}.")


def _repeated(tensors: tuple[Tensor, ...], times: int) -> Any:
    return tensors if times == 1 else tuple(ops.repeat(x, times, axis=0) for x in tensors)


def _held(latents: Tensor, steps: Tensor) -> Tensor:
    """Repeats a clip's one latent for every step."""
    return ops.broadcast_to(latents, (ops.shape(latents)[0], steps, latents.shape[-1]))


def _excerpt(clips: Tensor, place: Tensor, length: int) -> Tensor:
    """Returns `length` successive frames, from a start that `place` `(B, 1)` on [0, 1) picks."""
    total = clips.shape[1]
    if total == length:
        return clips
    wanted = ops.cast(place * (total - length + 1), "int32") + ops.arange(length, dtype="int32")
    chosen = ops.cast(ops.equal(wanted[..., None], ops.arange(total, dtype="int32")), clips.dtype)
    return ops.einsum("bst,bthwc->bshwc", chosen, clips)  # XLA's gradient of a gather is slow.


def _total_variation(flows: Tensor) -> Tensor:
    """Of `(B, T, H, W, 2N)`: summed over the fields and both axes, and averaged over the rest."""
    changes = flows[:, :, 1:] - flows[:, :, :-1], flows[:, :, :, 1:] - flows[:, :, :, :-1]
    return sum(ops.mean(ops.sum(ops.abs(each), axis=-1), axis=(1, 2, 3)) for each in changes)
