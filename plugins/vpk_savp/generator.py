"""SAVP's generator: a recurrent U-Net that moves the last frame's pixels and blends the results."""

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from keras import ops

from vp_keras import backend
from vp_keras.layers import Layer, State
from vp_keras.typing import Batch, Shape, Tensor
from vpk_savp.blocks import Block, Head, NormalisedLSTM, NormKind
from vpk_savp.convolutions import Conditioned, dense
from vpk_savp.warps import cdna, composite, dna, flow_warp, normalised_kernels

Warp = Literal["cdna", "dna", "flow"]
WARPS, KERNEL = 4, 5
CANDIDATES = (*(f"warp {n + 1}" for n in range(WARPS)), "last frame", "first frame", "scratch")
# Added to the kernels' logits, so that an untrained kernel leaves the frame where it is.
CENTRE = np.pad(np.ones((1, 1, 1), "float32"), [(KERNEL // 2,) * 2] * 2 + [(0, 0)])


class Sizes(NamedTuple):
    """As the `savp` options of the same names."""

    down_filters: tuple[int, ...]
    up_filters: tuple[int, ...]
    plain_levels: int
    head_filters: int
    kernel_size: int
    norm: NormKind
    init_scale: float


class UNet(Layer):
    """Blocks that halve the frame and then double it, each but the outermost with a ConvLSTM."""

    def __init__(self, sizes: Sizes, condition_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.depth = len(sizes.down_filters)
        # How often the frame has been halved, before the first block and after each.
        self.levels = (*range(self.depth), *range(self.depth, -1, -1))
        self.blocks, self.cells = [], {}
        conditioned = functools.partial(
            Conditioned,
            condition_size=condition_size,
            init_scale=sizes.init_scale,
            dtype=self.dtype_policy,
        )
        for i, filters in enumerate((*sizes.down_filters, *sizes.up_filters)):
            resampling: Any = "pool" if i < self.depth else "enlarge"
            self.blocks.append(Block(conditioned(filters, 3 if i else 5, resampling), sizes.norm))
            if self.levels[i + 1] > sizes.plain_levels:
                gates = conditioned(4 * filters, sizes.kernel_size, use_bias=False)
                self.cells[str(i)] = NormalisedLSTM(gates, sizes.norm)

    def build(self, input_shape: Shape) -> None:
        channels = input_shape[-1]
        for i, block in enumerate(self.blocks):
            skipped = self.blocks[self.levels[i] - 1].filters if i > self.depth else 0
            block.build((None, None, None, channels + skipped))
            channels = block.filters
            if str(i) in self.cells:
                self.cells[str(i)].build((None, None, None, channels))

    def prepare(self, like: Tensor, training: bool) -> tuple[Callable, dict[str, State]]:
        """Returns `(x, states, condition) -> (innermost, output, states)`, and the first states."""
        grids = [like[:, :: 2**level, :: 2**level] for level in self.levels]
        blocks = [block.prepare(grids[i], training) for i, block in enumerate(self.blocks)]
        cells = {i: cell.prepare(grids[int(i) + 1], training) for i, cell in self.cells.items()}

        def step(x: Tensor, states: dict[str, State], condition: Tensor | None) -> tuple:
            outputs: list[Tensor] = []
            states = dict(states)
            for i, block in enumerate(blocks):
                if i > self.depth:
                    x = ops.concatenate([x, outputs[self.levels[i] - 1]], axis=-1)
                x = block(x, condition)
                if (name := str(i)) in cells:
                    x, _ = states[name] = cells[name](x, states[name], condition)
                outputs.append(x)
            return outputs[self.depth - 1], x, states

        return step, {i: cell.initial_state(grids[int(i) + 1]) for i, cell in self.cells.items()}


class Generator(Layer):
    """Maps a frame, the clip's first frame and a condition to the next frame, step by step."""

    def __init__(self, sizes: Sizes, warp: Warp, condition_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.sizes, self.warp = sizes, warp
        self.unet = UNet(sizes, condition_size, dtype=self.dtype_policy)

    def build(self, frame_shape: Shape) -> None:
        (_, height, width, channels), sizes = frame_shape, self.sizes
        self.unet.build((None, None, None, 2 * channels))

        def head(outputs: int, extra: int = 0) -> Head:
            first, last = (
                Conditioned(filters, init_scale=sizes.init_scale, dtype=self.dtype_policy)
                for filters in (sizes.head_filters, outputs)
            )
            layer = Head(Block(first, sizes.norm), last, extra)
            layer.build((None, None, None, sizes.up_filters[-1]))
            return layer

        if self.warp == "cdna":
            innermost = height * width // 4**self.unet.depth * sizes.down_filters[-1]
            self.motion = dense(KERNEL**2 * WARPS, innermost, self.dtype_policy)
        else:
            self.motion = head(WARPS * (KERNEL**2 if self.warp == "dna" else 2))
        self.scratch = head(channels)
        self.masks = head(len(CANDIDATES), extra=len(CANDIDATES) * channels)

    def roll_out(
        self,
        frames: Tensor,
        use_truth: Tensor,
        conditions: Tensor | None,
        training: bool = False,
        extras: tuple[str, ...] = (),
    ) -> Batch:
        """Returns `frames` and the `extras`, each `(B, steps, ...)`. Step t estimates frame t + 1.

        Args:
            frames: `(B, T, H, W, C)`.
            use_truth: `(B, steps)`: whether step t reads `frames[:, t]` or the last estimate.
            conditions: `(B, steps, V)`.
            training: Whether gradients will be taken.
            extras: Any of `masks`, `candidates`, and `kernels` (CDNA) or `flows` (the others).
        """
        frames = ops.swapaxes(ops.cast(frames, self.compute_dtype), 0, 1)
        first, given = frames[0], ops.shape(frames)[0]
        unet, states = self.unet.prepare(first, training)
        draw = self._prepare_drawing(first, training)
        clips, height, width, channels = ops.shape(first)
        shapes = {
            "frames": (height, width, channels),
            "masks": (height, width, len(CANDIDATES)),
            "candidates": (height, width, len(CANDIDATES) * channels),
            "kernels": (KERNEL, KERNEL, WARPS),
            "flows": (height, width, 2 * WARPS),
        }
        sizes = {name: math.prod(shapes[name]) for name in ("frames", *extras)}

        def step(t: Tensor, loop: tuple[Any, ...]) -> tuple[tuple[Any, ...], Tensor]:
            estimate, states = loop
            truth = ops.take(frames, ops.minimum(t, given - 1), axis=0)
            use = ops.reshape(ops.take(use_truth, t, axis=1), (-1, 1, 1, 1))
            frame = ops.where(use, truth, estimate)
            condition = None if conditions is None else conditions[:, t]
            innermost, features, states = unet(
                ops.concatenate([frame, first], axis=-1), states, condition
            )
            drawn = draw(frame, innermost, features)
            # `scan` stacks one tensor, so all that is wanted shares a row.
            row = [ops.reshape(drawn[name], (clips, size)) for name, size in sizes.items()]
            return (drawn["frames"], states), ops.concatenate(row, axis=1)

        steps, like = ops.shape(use_truth)[1], ops.zeros((clips, sum(sizes.values())), first.dtype)
        rows = ops.swapaxes(backend.scan(step, (first, states), steps, like), 0, 1)
        spans = itertools.pairwise(itertools.accumulate(sizes.values(), initial=0))
        return {
            name: ops.reshape(rows[:, :, start:stop], (clips, steps, *shapes[name]))
            for name, (start, stop) in zip(sizes, spans, strict=True)
        }

    def _prepare_drawing(self, first: Tensor, training: bool) -> Callable[..., Batch]:
        scratch, masks = (head.prepare(first, training) for head in (self.scratch, self.masks))
        motion = self.motion if self.warp == "cdna" else self.motion.prepare(first, training)
        grid, centre = ops.shape(first)[:3], ops.cast(CENTRE, self.compute_dtype)

        def move(frame: Tensor, innermost: Tensor, features: Tensor) -> tuple[Tensor, Batch]:
            if self.warp == "flow":
                flows = ops.reshape(motion(features), (*grid, 2, WARPS))
                return flow_warp(frame, flows), {"flows": flows}
            if self.warp == "dna":
                logits = ops.reshape(motion(features), (*grid, KERNEL, KERNEL, WARPS))
                kernels = normalised_kernels(logits + centre)
                return dna(frame, kernels), {"flows": _mean_offsets(kernels)}
            logits = motion(ops.reshape(innermost, (-1, motion.kernel.shape[0])))
            kernels = normalised_kernels(ops.reshape(logits, (-1, KERNEL, KERNEL, WARPS)) + centre)
            return cdna(frame, kernels), {"kernels": kernels}

        def draw(frame: Tensor, innermost: Tensor, features: Tensor) -> Batch:
            warped, shown = move(frame, innermost, features)
            others = ops.stack([frame, first, ops.sigmoid(scratch(features))], axis=-1)
            candidates = ops.concatenate([warped, others], axis=-1)  # (B, H, W, C, 7)
            in_a_row = (*grid, len(CANDIDATES) * first.shape[-1])
            pictures = ops.reshape(ops.swapaxes(candidates, 3, 4), in_a_row)
            shares = ops.softmax(masks(features, pictures), axis=-1)
            blended = composite(candidates, shares)
            return shown | {"frames": blended, "masks": shares, "candidates": pictures}

        return draw


def _mean_offsets(kernels: Tensor) -> Tensor:
    """Where kernels `(..., k, k, N)` read on average, as (dx, dy): `(..., 2, N)`."""
    offsets = ops.cast(ops.arange(KERNEL) - KERNEL // 2, kernels.dtype)[:, None]
    means = [ops.sum(ops.sum(kernels, axis) * offsets, axis=-2) for axis in (-3, -2)]
    return ops.stack(means, axis=-2)
