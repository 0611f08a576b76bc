"""Stochastic video generation with a learned or a fixed prior."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from annotated_types import Ge, Len
from keras import ops

from vp_keras import backend
from vp_keras.backend import Noise
from vp_keras.errors import OptionError
from vp_keras.layers import (
    BatchNorm,
    ConvLSTMCell,
    Convolution,
    Layer,
    State,
    gaussian_kl,
    gaussian_sample,
    serializable,
)
from vp_keras.losses import Loss, listed
from vp_keras.models import Predictor, TrainingStep
from vp_keras.typing import Batch, Count, Depth, Fraction, Shape, Tensor
from vpk_savp.ramps import ramp
from vpk_savp.svg_coders import Decoder, Encoder, Style

States = dict[str, list[State]]

XLA_FILTERS = 32  # Narrower models gain too little from XLA to repay its compiling.


class Recurrence(Layer):
    """A dense layer, LSTMs and a dense layer, on vectors shaped `(B, 1, 1, C)`.

    Args:
        units: Width of the LSTMs.
        layers: How many there are.
        outputs: Length of the result.
    """

    def __init__(self, units: int, layers: int, outputs: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        dtype = self.dtype_policy
        self.embed, self.head = (
            Convolution(size, 1, use_bias=True, dtype=dtype) for size in (units, outputs)
        )
        self.cells = [
            ConvLSTMCell(units, kernel_size=1, use_bias=True, dtype=dtype) for _ in range(layers)
        ]

    def build(self, input_shape: Shape) -> None:
        self.embed.build(input_shape)
        for layer in (*self.cells, self.head):
            layer.build(self.embed.compute_output_shape(input_shape))

    def initial_state(self, like: Tensor) -> list[State]:
        return [cell.initial_state(like) for cell in self.cells]

    def prepare(self, like: Tensor) -> Callable[[Tensor, list[State]], tuple[Tensor, list[State]]]:
        embed, head = self.embed.prepare(like), self.head.prepare(like)
        cells = [cell.prepare(like) for cell in self.cells]

        def step(x: Tensor, states: list[State]) -> tuple[Tensor, list[State]]:
            x, new_states = embed(x), []
            for cell, state in zip(cells, states, strict=True):
                x, state, _ = cell(x, state, {})
                new_states.append(state)
            return head(x), new_states

        return step


@serializable
class SVG(Predictor):
    """SVG (Denton and Fergus, 2018): LSTMs predict a frame's code from the last one and a latent.

    Training always feeds the true frames and draws each latent from the posterior, which has
    seen the next frame. Inference does that in the context, and then draws from the prior.

    Args:
        prior: `learned` (SVG-LP) predicts each latent's distribution from the frames so far.
            `fixed` (SVG-FP) is the standard normal.
        coder: The encoder's and decoder's style: `dcgan`, or the deeper `vgg`.
        filters: Channels of each of their levels, finest first. Each level halves the frame.
        features: Length of a frame's code.
        latent_size: Length of each step's latent.
        units: Width of every LSTM.
        layers: LSTMs in the predictor. The posterior and the prior have one each.
        kl_weight: The paper's β. Too low, and samples stray from the data; too high, and they
            are all one blur.
        kl_ramp: The shares of the run between which that weight rises from 0. The paper has no
            ramp, but a short run without one can learn to ignore the latent.
        loss: Compares every estimate, the context's too, with the next frame. Default: `mse`.
    """

    def __init__(
        self,
        prior: Literal["learned", "fixed"] = "learned",
        coder: Style = "dcgan",
        filters: Annotated[tuple[Count, ...], Len(1, 8)] = (64, 128, 256, 512),
        features: Count = 128,
        latent_size: Count = 10,
        units: Count = 256,
        layers: Depth = 2,
        kl_weight: Annotated[float, Ge(0)] = 1e-4,
        kl_ramp: tuple[Fraction, Fraction] = (0.0, 0.0),
        loss: Loss | list[Loss] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if kl_ramp[0] > kl_ramp[1]:
            raise OptionError("kl_ramp", f"It must not end before it starts: {list(kl_ramp)}.")
        dtype = self.dtype_policy
        self.features, self.latent_size = features, latent_size
        self.kl_weight, self.kl_ramp = kl_weight, tuple(kl_ramp)
        self.terms = listed(loss)
        self.encoder = Encoder(coder, filters, features, dtype=dtype)
        self.decoder = Decoder(coder, filters, features, dtype=dtype)
        gaussians = ("posterior", "prior") if prior == "learned" else ("posterior",)
        self.recurrences = {
            name: Recurrence(units, 1, 2 * latent_size, dtype=dtype) for name in gaussians
        } | {"predictor": Recurrence(units, layers, features, dtype=dtype)}

    @property
    def multiple(self) -> int:
        return 2 ** len(self.encoder.filters)

    @property
    def prefers_xla(self) -> bool:
        wide = max(self.encoder.filters) >= XLA_FILTERS
        return not backend.on_cpu() or (wide and self.compute_dtype == "float32")

    @property
    def trains_in_xla(self) -> bool:
        # On a CPU, the gradients of DCGAN's strided convolutions are faster in the graph.
        return self.prefers_xla and (self.encoder.vgg or not backend.on_cpu())

    @property
    def stochastic(self) -> bool:
        return True

    @property
    def fixes_frame_size(self) -> bool:
        return True

    def build(self, frames_shape: Shape) -> None:
        self.encoder.build((None, *frames_shape[2:]))
        self.decoder.build((None, *frames_shape[2:]))
        for name, layer in self.recurrences.items():
            layer.build((None, 1, 1, self.features + self.latent_size * (name == "predictor")))

    def loss_terms(self, batch: Batch, step: TrainingStep) -> dict[str, Tensor]:
        frames = batch["frames"]
        estimates, posterior, prior = self.reconstruct(frames, step)
        steps = estimates.shape[1]
        valid = batch["valid"][:, 1:] if "valid" in batch else None
        compared = frames[:, 1:], ops.cast(estimates, frames.dtype), valid, step.bounds
        kl = gaussian_kl(*ops.split(posterior, 2, axis=-1), *ops.split(prior, 2, axis=-1))
        # The paper sums both terms over time.
        terms = {term.name: steps * term.of_scaled(*compared) for term in self.terms}
        kl_weight = self.kl_weight * ramp(step, *self.kl_ramp)
        return terms | {"kl": kl_weight * ops.sum(kl, axis=(1, 2, 3, 4))}

    def reconstruct(self, frames: Tensor, step: TrainingStep) -> tuple[Tensor, Tensor, Tensor]:
        """The training pass. No estimate is fed back, so the coders take all frames at once.

        Returns:
            The estimates of `frames[:, 1:]`; then the posterior's and the prior's means and log
            variances, side by side in `(B, T - 1, 1, 1, 2 latent_size)`.
        """
        clips, steps, context = ops.shape(frames)[0], frames.shape[1] - 1, step.context
        share = BatchNorm.share_at(step.number)
        flat = self._by_time(frames)
        codes, skips = self.encoder.prepare(flat, share)(flat)
        codes = _apart(codes, clips)
        states, advance = self._dynamics(codes[0], step.noise)

        def one_step(t: Tensor, states: States) -> tuple[States, Tensor]:
            pair = ops.take(codes, t, axis=0), ops.take(codes, t + 1, axis=0)
            states, *outputs = advance(t, states, *pair)
            return states, ops.concatenate(outputs, axis=-1)

        like = ops.zeros((clips, 1, 1, self.features + 4 * self.latent_size), self.compute_dtype)
        outputs = backend.scan(one_step, states, steps, like)
        ends = [self.features, self.features + 2 * self.latent_size]
        predicted, posterior, prior = ops.split(outputs, ends, axis=-1)

        terms = self.decoder.skip_terms([skip[: context * clips] for skip in skips], share)
        terms = [_together(_held(_apart(term, clips), steps)) for term in terms]
        estimates = _apart(self.decoder.prepare(terms, share)(_together(predicted)), clips)
        estimates, posterior, prior = (ops.swapaxes(x, 0, 1) for x in (estimates, posterior, prior))
        return estimates, posterior, prior

    def infer(self, inputs: Batch, horizon: Tensor, noise: Noise) -> Batch:
        return self.ensemble(inputs, horizon, noise, 1)

    def ensemble(self, inputs: Batch, horizon: Tensor, noise: Noise, samples: int) -> Batch:
        clips, context = ops.shape(inputs["frames"])[:2]
        flat = self._by_time(inputs["frames"])
        codes, skips = self.encoder.prepare(flat)(flat)
        terms = self.decoder.skip_terms([skip[-clips:] for skip in skips])
        # Only from here on does anything depend on the noise.
        codes = ops.repeat(_apart(codes, clips), samples, axis=1)
        last, *terms = (ops.repeat(x, samples, axis=0) for x in (flat[-clips:], *terms))
        states, advance = self._dynamics(codes[0], noise)
        encode, decode = self.encoder.prepare(last), self.decoder.prepare(terms)

        def observe(t: Tensor, states: States) -> States:
            return advance(t, states, ops.take(codes, t, 0), ops.take(codes, t + 1, 0))[0]

        def imagine(t: Tensor, loop: tuple[Tensor, States]) -> tuple[Any, Tensor]:
            code, states = loop
            states, predicted, *_ = advance(context - 1 + t, states, code)
            frame = decode(predicted)
            return (encode(frame)[0], states), frame

        states = ops.fori_loop(0, context - 1, observe, states)
        frames = backend.scan(imagine, (codes[-1], states), horizon, like=last)
        return {"prediction": ops.swapaxes(frames, 0, 1)}

    def _by_time(self, frames: Tensor) -> Tensor:
        return _together(ops.swapaxes(ops.cast(frames, self.compute_dtype), 0, 1))

    def _dynamics(self, like: Tensor, noise: Noise) -> tuple[States, Callable[..., Any]]:
        """Returns the LSTMs' first states, and their step from the code of frame t."""
        run = {name: layer.prepare(like) for name, layer in self.recurrences.items()}
        noise = noise.fold("latent")

        def advance(
            t: Tensor, states: States, code: Tensor, next_code: Tensor | None = None
        ) -> tuple[States, Tensor, Tensor, Tensor]:
            """Returns the states, the predicted code, what z was drawn from, and the prior."""
            states = dict(states)
            if "prior" in run:
                prior, states["prior"] = run["prior"](code, states["prior"])
            else:
                prior = ops.zeros((ops.shape(code)[0], 1, 1, 2 * self.latent_size), code.dtype)
            source = prior
            if next_code is not None:
                source, states["posterior"] = run["posterior"](next_code, states["posterior"])
            mean, log_variance = ops.split(source, 2, axis=-1)
            z = gaussian_sample(mean, log_variance, noise.fold(t).normal(1, 1, self.latent_size))
            joined = ops.concatenate([code, z], axis=-1)
            predicted, states["predictor"] = run["predictor"](joined, states["predictor"])
            return states, ops.tanh(predicted), source, prior

        first = {name: layer.initial_state(like) for name, layer in self.recurrences.items()}
        return first, advance


def _together(x: Tensor) -> Tensor:
    """Maps `(T, B, ...)` to `(T B, ...)`."""
    return ops.reshape(x, (-1, *x.shape[2:]))


def _apart(x: Tensor, clips: Tensor) -> Tensor:
    """The inverse of `_together`."""
    return ops.reshape(x, (-1, clips, *x.shape[1:]))


def _held(x: Tensor, steps: int) -> Tensor:
    """Lengthens `(T, ...)` to `steps` with copies of its last step."""
    length, *rest = ops.shape(x)
    rows = ops.reshape(x, (length, -1))  # With few axes, a slice has a much faster gradient.
    copies = ops.broadcast_to(rows[-1:], (steps - length, ops.shape(rows)[1]))
    return ops.reshape(ops.concatenate([rows, copies], axis=0), (steps, *rest))
