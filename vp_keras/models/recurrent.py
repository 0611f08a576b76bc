"""Predictors that roll a stack of cells out over time."""

from collections.abc import Callable
from typing import Any, TypeAlias

from keras import ops

from vp_keras import backend, registry
from vp_keras.backend import Noise
from vp_keras.errors import OptionError
from vp_keras.layers import Carry, Cell, Convolution, Norm, Patch, State, Unpatch, serializable
from vp_keras.layers.convolution import suits_winograd
from vp_keras.losses import Loss, listed
from vp_keras.models.contracts import TrainingStep
from vp_keras.models.sampling import Sampling
from vp_keras.models.streaming import Streaming
from vp_keras.typing import Batch, Count, Depth, Shape, Tensor

Memory: TypeAlias = tuple[list[State], Carry]  # Each layer's state, and the zigzag carry.


class CellStack(Streaming):
    """Feeds patched frames up a stack of cells, and its estimate of the next frame back in.

    Args:
        patch_size: Squares of this side are folded into channels.
        residual: Predict the change from the last frame, so that an untrained model equals
            persistence.
        sampling: When training feeds the true frame in place of the model's own. Default: only
            in the context, as at inference.
        loss: Compares every estimate, the context's too, with the next frame. Default: `mse`.
    """

    def __init__(
        self,
        patch_size: Count = 4,
        residual: bool = False,
        sampling: Sampling | None = None,
        loss: Loss | list[Loss] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.patch = Patch(patch_size, dtype=self.dtype_policy)
        self.unpatch = Unpatch(patch_size, dtype=self.dtype_policy)
        self.residual = residual
        self.sampling = sampling
        self.terms = listed(loss)

    def stack(self, cells: list[Cell]) -> None:
        """Sets the cells, bottom first. Subclasses call it from their constructor."""
        self.cells = cells
        self.zigzag = {name: size for cell in cells for name, size in cell.zigzag.items()}
        for name, size in self.zigzag.items():
            if other := {cell.zigzag.get(name, size) for cell in cells} - {size}:
                raise OptionError(
                    "cell",
                    f"The layers share one {name}, so they need equal filters, "
                    f"not {other.pop()} and {size}.",
                )

    @property
    def multiple(self) -> int:
        return self.patch.size

    @property
    def prefers_xla(self) -> bool:
        # On a CPU, XLA's gradient of a direct convolution in a loop is 12 times the graph's.
        sizes = {cell.kernel_size for cell in self.cells} - {1}
        return not backend.on_cpu() or all(suits_winograd(k, self.compute_dtype) for k in sizes)

    @property
    def streams(self) -> bool:
        """Not if a subclass forecasts in its own way, and has not said how to `advance` so."""
        own = {
            name
            for name in ("infer", "roll_out", "advance")
            if getattr(type(self), name) is not getattr(CellStack, name)
        }
        return super().streams and (not own or "advance" in own)

    def build(self, frames_shape: Shape) -> None:
        p = self.patch.size
        grid = (None, *(side and side // p for side in frames_shape[2:4]))
        channels = depth = p * p * frames_shape[-1]
        for cell in self.cells:
            cell.build((*grid, channels))
            channels = cell.filters
        limit = 0.0 if self.residual else None
        self.head = Convolution(depth, 1, init_limit=limit, dtype=self.dtype_policy)
        self.head.build((*grid, channels))

    def infer(self, inputs: Batch, horizon: Tensor, noise: Noise) -> Batch:
        context = ops.shape(inputs["frames"])[1]
        estimates = self.roll_out(inputs["frames"], context + horizon - 1)
        return {"prediction": estimates[:, context - 1 :]}

    def loss_terms(self, batch: Batch, step: TrainingStep) -> dict[str, Tensor]:
        frames = batch["frames"]
        steps = frames.shape[1] - 1
        if self.sampling is None:
            estimates = self.roll_out(frames[:, : step.context], steps, training=True)
        else:
            use_truth = self.sampling.use_truth(step, steps)
            estimates = self.roll_out(frames[:, :-1], steps, use_truth, training=True)
        estimates = ops.cast(estimates, frames.dtype)
        valid = batch["valid"][:, 1:] if "valid" in batch else None
        compared = frames[:, 1:], estimates, valid, step.bounds
        return {term.name: term.of_scaled(*compared) for term in self.terms}

    def roll_out(
        self, frames: Tensor, steps: Tensor, use_truth: Tensor | None = None, training: bool = False
    ) -> Tensor:
        """Returns `(B, steps, H, W, C)`, in which step t estimates frame t + 1.

        Step t reads `frames[:, t]` if there is one and `use_truth[:, t]` does not forbid it.
        Otherwise it reads the previous estimate, unclipped.
        """
        patches = ops.swapaxes(self.patch(frames), 0, 1)  # (T, B, H/p, W/p, p²C)
        given, first = ops.shape(patches)[0], patches[0]
        advance = self._prepare(first, training)

        def step(t: Tensor, loop: tuple[Tensor, Memory]) -> tuple[tuple[Tensor, Memory], Tensor]:
            estimate, memory = loop
            truth = ops.take(patches, ops.minimum(t, given - 1), axis=0)
            use = t < given if use_truth is None else ops.take(use_truth, t, axis=1)
            frame = ops.where(ops.reshape(use, (-1, 1, 1, 1)), truth, estimate)
            estimate, memory = advance(frame, memory)
            return (estimate, memory), estimate

        memory = self.empty_memory(first, steps)
        estimates = backend.scan(step, (first, memory), steps, like=first)
        return self.unpatch(ops.swapaxes(estimates, 0, 1))

    def empty_state(self, frame: Tensor) -> Memory:
        return self.empty_memory(self.patch(frame))

    def advance(self, frame: Tensor, state: Memory) -> tuple[Tensor, Memory]:
        patches = self.patch(frame)
        estimate, state = self._prepare(patches, training=False)(patches, state)
        return self.unpatch(estimate), state

    def _prepare(
        self, like: Tensor, training: bool
    ) -> Callable[[Tensor, Memory], tuple[Tensor, Memory]]:
        """Returns the step from one patched frame to the next, for whole clips and feeds alike."""
        layers = [cell.prepare(like, training) for cell in self.cells]
        head = self.head.prepare(like, training)

        def advance(frame: Tensor, memory: Memory) -> tuple[Tensor, Memory]:
            x, (states, carry), new_states = frame, memory, []
            for layer, state in zip(layers, states, strict=True):
                x, state, carry = layer(x, state, carry)
                new_states.append(state)
            estimate = frame + head(x) if self.residual else head(x)
            return estimate, (new_states, {name: carry[name] for name in self.zigzag})

        return advance

    def empty_memory(self, first: Tensor, steps: Tensor | None = None) -> Memory:
        """Returns the memory before the `first` patched frame. A live feed has no `steps`."""
        states, x = [], first
        for cell in self.cells:
            states.append(cell.initial_state(x))
            x = cell.zeros(first)
        carry = {name: self.cells[0].zeros(first, size) for name, size in self.zigzag.items()}
        return states, carry


@serializable
class Recurrent(CellStack):
    """A predictor that stacks any registered cells.

    Args:
        cell: One cell for every layer, or a list with one per layer, bottom first.
        layers: How many times a single `cell` is stacked, each with its own weights. Default: 1.
    """

    def __init__(self, cell: Cell | list[Cell], layers: Depth | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if isinstance(cell, Cell):
            cell = [cell] * (layers or 1)
        elif layers not in (None, len(cell)):
            raise OptionError(
                "layers", f"It is {layers}, but `cell` lists {len(cell)}. Set it to null."
            )
        # Copies, so that each layer has its own weights and this model's precision.
        own = {"name": None, "dtype": self.dtype_policy.name}
        self.stack([each.from_config(each.get_config() | own) for each in cell])


class UniformStack(CellStack):
    """A paper's own stack, in which all cells share their sizes.

    Args:
        filters: Channels of each layer.
        layers: Recurrent layers.
        kernel_size: Side of the square kernels; odd.
        norm: After each gate convolution: `none`, `channel` or `full`, which fixes the frame size.
        use_bias: Whether every convolution of the cells has a bias.
    """

    def __init__(
        self,
        filters: Count = 64,
        layers: Depth = 4,
        kernel_size: Count = 5,
        norm: Norm = "none",
        use_bias: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.depth = layers
        self.sizes = {
            "filters": filters,
            "kernel_size": kernel_size,
            "norm": norm,
            "use_bias": use_bias,
        }

    def make_cells(self, name: str, count: int = 1, **options: Any) -> list[Cell]:
        """Returns `count` new cells of a registered type, with this stack's sizes."""
        cell = registry.load("cells", name)
        return [cell(**self.sizes, **options, dtype=self.dtype_policy) for _ in range(count)]
