"""Stochastic variational video prediction."""

import itertools
from collections.abc import Callable
from typing import Annotated, Any

from annotated_types import Ge, Le
from keras import ops

from vp_keras import backend
from vp_keras.backend import Noise
from vp_keras.description import Description
from vp_keras.errors import OptionError
from vp_keras.layers import gaussian_kl, gaussian_sample, serializable
from vp_keras.losses import Loss, listed
from vp_keras.models import Picture, Predictor, Sampling, TrainingStep
from vp_keras.typing import Batch, Count, Fraction, Shape, Tensor
from vpk_savp.conditions import StateModel
from vpk_savp.inputs import Size, check_entries, check_given, in_context, leading_actions
from vpk_savp.ramps import Weight, ramp
from vpk_savp.sv2p_networks import KERNEL, LOWER, SHRINK, UPPER, Generator, Posterior, States

Condition = Callable[[Tensor], Tensor]
"""From the step to what joins the innermost level, `(B, H/8, W/8, V)`."""

XLA_FILTERS = 64  # Narrower models gain too little from XLA to repay its compiling.


@serializable
class SV2P(Predictor):
    """SV2P (Babaeizadeh et al., 2018): moves pixels by predicted kernels, under a random latent.

    In training the latent comes from a posterior that sees the whole clip, and at inference from
    the standard normal. The weights fix the frame size, and the length of a training clip.

    Args:
        time_variant: Draw the latent anew at every step, rather than once for the clip.
        filters: Channels of the ConvLSTMs at a half, a quarter and an eighth of the frame's side.
        kernel_size: Side of their kernels; odd.
        warps: 5×5 kernels predicted for each frame.
        latent_size: Entries of the latent for every 8×8 pixels.
        least_log_variance: The floor of the posterior's log variance, and near where it starts.
        action_size: Entries of the data's `actions`; 0 to use none.
        state_size: Entries of the data's `states`, which it then predicts too; 0 to use none.
        stages: Three shares of the run. Until the first, the latent is only noise. Until the
            second, it is the posterior's, at no cost. By the third, the KL term has its weight.
        kl_weight: The paper's β, on the mean over the latent.
        state_weight: Of the states' squared error.
        sampling: When training feeds the true frame in place of the model's own, such as
            `inverse_sigmoid`. Default: only in the context, as at inference.
        loss: Compares every estimate, the context's too, with the next frame. Default: `mse`.
    """

    def __init__(
        self,
        time_variant: bool = True,
        filters: tuple[Count, Count, Count] = (32, 64, 128),
        kernel_size: Count = 5,
        warps: Count = 9,
        latent_size: Count = 1,
        least_log_variance: Annotated[float, Ge(-20), Le(0)] = -5.0,
        action_size: Size = 0,
        state_size: Size = 0,
        stages: tuple[Fraction, Fraction, Fraction] = (0.25, 0.5, 0.6),
        kl_weight: Weight = 0.008,
        state_weight: Weight = 1e-4,
        sampling: Sampling | None = None,
        loss: Loss | list[Loss] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if list(stages) != sorted(stages):
            raise OptionError("stages", f"None may be less than the one before: {list(stages)}.")
        self.time_variant, self.latent_size, self.stages = time_variant, latent_size, tuple(stages)
        self.kl_weight, self.state_weight = kl_weight, state_weight
        self.sampling, self.terms = sampling, listed(loss)
        self.entries = {"actions": action_size, "states": state_size}
        self.needs = ("frames", *(name for name, size in self.entries.items() if size))
        own, joined = {"dtype": self.dtype_policy}, action_size + state_size + latent_size
        self.generator = Generator(filters, kernel_size, warps, joined, **own)
        self.posterior = Posterior(filters, latent_size, least_log_variance, **own)
        self.state_model = StateModel(action_size, state_size, **own) if state_size else None

    @property
    def multiple(self) -> int:
        return SHRINK

    @property
    def prefers_xla(self) -> bool:
        by_winograd = self.generator.cells["lstm1"].kernel_size <= 5
        wide = max(self.generator.filters) >= XLA_FILTERS
        return not backend.on_cpu() or (by_winograd and wide and self.compute_dtype == "float32")

    @property
    def stochastic(self) -> bool:
        return True

    @property
    def fixes_frame_size(self) -> bool:
        return True

    @property
    def pictures(self) -> dict[str, Picture]:
        warps = tuple(f"warp {n + 1}" for n in range(self.generator.warps))
        candidates = ("last frame", "scratch", *warps)
        moves = "Each warp's kernel. Weight to the right of the centre moves pixels left."
        return {
            "candidates": Picture("frames", "The pictures that are blended.", candidates),
            "masks": Picture("shares", "Each candidate's share of each pixel.", candidates),
            "kernels": Picture("shares", moves, warps, covers_frame=False),
        }

    def build_for(self, data: Description) -> None:
        check_entries(self.entries, data)
        self.build(data.batch_shape("frames", None))

    def build(self, frames_shape: Shape) -> None:
        """`frames_shape` is that of whole training clips."""
        self.generator.build((None, *frames_shape[2:]))
        self.posterior.build(frames_shape)

    def loss_terms(self, batch: Batch, step: TrainingStep) -> dict[str, Tensor]:
        frames = batch["frames"]
        steps = frames.shape[1] - 1
        informed = ops.cast(step.number, "float32") >= self.stages[0] * step.total
        moments = self.posterior.moments(ops.cast(frames, self.compute_dtype))
        used = [ops.where(informed, each, ops.zeros_like(each)) for each in moments]
        if self.sampling:
            use_truth = self.sampling.use_truth(step, steps)
        else:
            use_truth = in_context(frames, step.context, steps)
        controls, states = self._controls(batch, use_truth)
        condition = self._condition(frames, controls, step.noise, used)
        estimates = self._roll_out(frames, use_truth, condition, training=True)["prediction"]

        valid = batch["valid"][:, 1:] if "valid" in batch else None
        compared = frames[:, 1:], ops.cast(estimates, frames.dtype), valid, step.bounds
        terms = {term.name: term.of_scaled(*compared) for term in self.terms}
        kl_weight = self.kl_weight * ramp(step, self.stages[1], self.stages[2])
        terms["kl"] = kl_weight * ops.mean(gaussian_kl(*moments), axis=(1, 2, 3))
        if states is not None:
            errors = ops.square(ops.cast(states, "float32") - batch["states"][:, 1:])
            terms["states"] = self.state_weight * ops.mean(errors, axis=(1, 2))
        return terms

    def infer(self, inputs: Batch, horizon: Tensor, noise: Noise) -> Batch:
        return self._forecast(inputs, horizon, noise)

    def ensemble(self, inputs: Batch, horizon: Tensor, noise: Noise, samples: int) -> Batch:
        return self._forecast(inputs, horizon, noise, samples)

    def explain(self, inputs: Batch, horizon: int, noise: Noise) -> Batch:
        return self._forecast(inputs, horizon, noise, explained=True)

    def _forecast(
        self,
        inputs: Batch,
        horizon: Tensor,
        noise: Noise,
        samples: int = 1,
        explained: bool = False,
    ) -> Batch:
        check_given(self.needs, inputs)
        given, context = inputs["frames"], ops.shape(inputs["frames"])[1]
        use_truth = in_context(given, context, context + horizon - 1)
        controls, _ = self._controls(inputs, use_truth)
        frames, use_truth, *controls = (
            ops.repeat(x, samples, axis=0) for x in (given, use_truth, *controls)
        )
        condition = self._condition(frames, controls, noise)
        start, states = 0, None
        if samples > 1:
            start, states = context - 1, self._warm_up(given, frames[:, 0], condition, samples)
        outputs = self._roll_out(frames, use_truth, condition, start, states, explained=explained)
        return {name: value[:, context - 1 - start :] for name, value in outputs.items()}

    def _controls(self, inputs: Batch, use_truth: Tensor) -> tuple[list[Tensor], Tensor | None]:
        """Returns the actions and states that each step reads, and the estimates of the states."""
        actions = None
        if "actions" in self.needs:
            actions = leading_actions(inputs["actions"], ops.shape(use_truth)[1])
        controls = [] if actions is None else [actions]
        if self.state_model is None:
            return controls, None
        read, estimates = self.state_model.roll_out(inputs["states"], actions, use_truth)
        return [*controls, read], estimates

    def _condition(
        self,
        frames: Tensor,
        controls: list[Tensor],
        noise: Noise,
        moments: list[Tensor] | None = None,
    ) -> Condition:
        height, width = (side // SHRINK for side in frames.shape[2:4])
        noise = noise.fold("latent")

        def condition(t: Tensor) -> Tensor:
            z = noise.fold(t if self.time_variant else 0).normal(height, width, self.latent_size)
            z = z if moments is None else gaussian_sample(moments[0], moments[1], z)
            tiled = [ops.tile(x[:, t][:, None, None], (1, height, width, 1)) for x in controls]
            return ops.concatenate([ops.cast(x, self.compute_dtype) for x in (*tiled, z)], axis=-1)

        return condition

    def _warm_up(self, frames: Tensor, like: Tensor, condition: Condition, samples: int) -> States:
        """Returns each sample's states before the last frame. They share those below the latent."""
        generator, frames = self.generator, ops.cast(frames, self.compute_dtype)
        lower = generator.prepare_lower(frames[:, 0], training=False)
        upper = generator.prepare_upper(like, training=False)

        def repeated(tensors: Any) -> tuple[Tensor, ...]:
            return tuple(ops.repeat(x, samples, axis=0) for x in tensors)

        def step(t: Tensor, loop: tuple[States, States]) -> tuple[States, States]:
            features, shared = lower(frames[:, t], loop[0])
            return shared, upper(repeated(features), condition(t), loop[1])[1]

        empty = generator.initial_states(frames[:, 0], LOWER), generator.initial_states(like, UPPER)
        shared, own = ops.fori_loop(0, ops.shape(frames)[1] - 1, step, empty)
        return {name: repeated(state) for name, state in shared.items()} | own

    def _roll_out(
        self,
        frames: Tensor,
        use_truth: Tensor,
        condition: Condition,
        start: Tensor = 0,
        states: States | None = None,
        training: bool = False,
        explained: bool = False,
    ) -> Batch:
        """Runs the steps from `start` on, of which step t estimates frame t + 1.

        It reads `frames[:, t]` where `use_truth[:, t]`, and otherwise the last estimate.
        """
        generator, frames = self.generator, ops.cast(frames, self.compute_dtype)
        first, last = frames[:, 0], ops.shape(frames)[1] - 1
        lower = generator.prepare_lower(first, training)
        upper = generator.prepare_upper(first, training)
        (_, height, width, channels), count = first.shape, generator.warps + 2
        depths = {"prediction": channels}
        if explained:
            depths |= {"candidates": count * channels, "masks": count, "kernels": generator.warps}

        def step(index: Tensor, loop: tuple[Tensor, States]) -> tuple[Any, Tensor]:
            t, (estimate, states) = start + index, loop
            use = ops.reshape(use_truth[:, t], (-1, 1, 1, 1))
            frame = ops.where(use, frames[:, ops.minimum(t, last)], estimate)
            features, states = lower(frame, states)
            hidden, states = upper(features, condition(t), states)
            drawn = generator.draw(frame, *hidden)
            if explained:  # `scan` stacks one tensor, so the kernels take the frame's size.
                margins = [(0, 0), (0, height - KERNEL), (0, width - KERNEL), (0, 0)]
                drawn["kernels"] = ops.pad(drawn["kernels"], margins)
            stacked = ops.concatenate([drawn[name] for name in depths], axis=-1)
            return (drawn["prediction"], states), stacked

        loop = first, states or generator.initial_states(first, LOWER | UPPER)
        like = ops.zeros((*ops.shape(first)[:3], sum(depths.values())), first.dtype)
        rows = ops.swapaxes(backend.scan(step, loop, ops.shape(use_truth)[1] - start, like), 0, 1)
        spans = itertools.pairwise([0, *itertools.accumulate(depths.values())])
        outputs = {name: rows[..., slice(*span)] for name, span in zip(depths, spans, strict=True)}
        if explained:
            outputs["kernels"] = outputs["kernels"][:, :, :KERNEL, :KERNEL]
        return outputs
