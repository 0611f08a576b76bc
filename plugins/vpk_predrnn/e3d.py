"""E3D-LSTM, whose states span two frames and whose memory attends to its own past.

Between cells, a pair of frames is `(B, H, W, 2C)`, the earlier first. Inside a cell it is
`(B, H, W, 2, C)`, which is the same memory.
"""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops
from keras.ops import concatenate, sigmoid, tanh

from vp_keras.errors import OptionError
from vp_keras.layers import (
    Carry,
    Cell,
    Convolution,
    FrameNorm,
    Layer,
    State,
    Step,
    prepare_convolution,
    serializable,
)
from vp_keras.losses import AbsoluteError, SquaredError
from vp_keras.models import UniformStack
from vp_keras.typing import FrameCount, Shape, Tensor


def _apart(pair: Tensor) -> Tensor:
    return ops.reshape(pair, (*ops.shape(pair)[:3], 2, pair.shape[-1] // 2))


def _together(pair: Tensor) -> Tensor:
    return ops.reshape(pair, (*ops.shape(pair)[:3], 2 * pair.shape[-1]))


def _as_frame(layer: Callable[[Tensor], Tensor], pair: Tensor) -> Tensor:
    """Applies a norm or a 1×1 convolution to a pair as one frame of twice the width."""
    batch, height, width, _, channels = ops.shape(pair)
    y = layer(ops.reshape(pair, (batch, height, 2 * width, channels)))
    return ops.reshape(y, (batch, height, width, 2, y.shape[-1]))


def recall(queries: Tensor, history: Tensor, seen: Tensor, training: bool) -> Tensor:
    """Unscaled attention of `(B, Q, F)` over the rows of `(B, K, F)` whose `seen` `(B, K)` is 1."""

    def weights(queries: Tensor, history: Tensor, seen: Tensor) -> Tensor:
        scores = ops.cast(ops.matmul(queries, ops.swapaxes(history, 1, 2)), "float32")
        return ops.cast(ops.softmax(scores + 1e9 * (seen[:, None] - 1)), history.dtype)

    @ops.custom_gradient
    def recomputing(queries: Tensor, history: Tensor, seen: Tensor) -> tuple[Tensor, Callable]:
        """Keeps no weights for the backward pass: they would be most of training's memory."""
        recalled = ops.matmul(weights(queries, history, seen), history)

        def gradients(upstream: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            w = weights(queries, history, seen)
            dw = ops.einsum("bqf,bkf->bqk", upstream, history)
            dscores = w * (dw - ops.sum(upstream * recalled, axis=-1, keepdims=True))
            as_values = ops.einsum("bqk,bqf->bkf", w, upstream)
            as_keys = ops.einsum("bqk,bqf->bkf", dscores, queries)
            return ops.matmul(dscores, history), as_values + as_keys, ops.zeros_like(seen)

        return recalled, gradients

    if training:
        return recomputing(queries, history, seen)
    return ops.matmul(weights(queries, history, seen), history)


class PairConvolution(Layer):
    """A 2×k×k convolution over a pair, with a frame of zeros after it, split into `gates`.

    It runs as two 2D convolutions, which have the fast algorithms and skip the zeros.
    """

    def __init__(
        self, gates: int, filters: int, size: int, norm: bool, use_bias: bool, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.gates, self.outputs, self.size, self.use_bias = gates, gates * filters, size, use_bias
        self.norm = FrameNorm(dtype=self.dtype_policy) if norm else None

    def build(self, input_shape: Shape) -> None:
        shape = 2, self.size, self.size, input_shape[-1], self.outputs
        limit = (2 * self.size**2 * input_shape[-1]) ** -0.5
        initializer = keras.initializers.RandomUniform(-limit, limit)
        self.kernel = self.add_weight(shape=shape, initializer=initializer, name="kernel")
        if self.use_bias:
            self.bias = self.add_weight(shape=shape[-1:], initializer="zeros", name="bias")
        if self.norm is not None:
            self.norm.build(shape[-1:])

    def prepare(self, like: Tensor, training: bool) -> Callable[[Tensor], list[Tensor]]:
        now, later = ops.unstack(ops.cast(self.kernel, self.compute_dtype))
        first = prepare_convolution(concatenate([now, later], axis=2), like, training)
        second = prepare_convolution(now, like, training)

        def apply(pair: Tensor) -> list[Tensor]:
            y = ops.stack([first(_together(pair)), second(pair[:, :, :, 1])], axis=3)
            if self.use_bias:
                y = y + ops.cast(self.bias, self.compute_dtype)
            return ops.split(y if self.norm is None else _as_frame(self.norm, y), self.gates, -1)

        return apply


class E3DCell(Cell):
    """One layer. `filters` counts the channels of both frames, and `width` those of one.

    Shapes:
        state: h and c; the history `(B, K, width)` of c's positions, oldest first; which of
            those are filled, `(B, K)`; and in the `bottom` layer the last input.
    """

    def __init__(self, filters: int, bottom: bool, **kwargs: Any) -> None:
        super().__init__(2 * filters, **kwargs)
        self.width, self.bottom = filters, bottom
        own = {"dtype": self.dtype_policy}
        sizes = filters, self.kernel_size, self.norm != "none", self.use_bias
        self.convolutions = {
            name: PairConvolution(gates, *sizes, name=name, **own)
            for name, gates in {"x": 7, "h": 4, "m": 4, "new_c": 1, "new_m": 1}.items()
        }
        self.memory_norm = FrameNorm(**own)
        self.projection = Convolution(filters, 1, use_bias=self.use_bias, **own)

    @property
    def zigzag(self) -> dict[str, int]:
        return {"memory": self.filters}

    def build(self, x_shape: Shape) -> None:
        for name, layer in self.convolutions.items():
            layer.build(x_shape if self.bottom and name == "x" else (self.width,))
        self.memory_norm.build((self.width,))
        self.projection.build(self.widened(x_shape))

    def initial_state(self, x: Tensor, remembered: Tensor = 1) -> State:
        """The history has room for `remembered` steps, since a compiled loop cannot grow it."""
        batch, height, width, _ = ops.shape(x)
        rows, empty = remembered * 2 * height * width, _apart(self.zeros(x))
        history = ops.zeros((batch, rows, self.width), self.compute_dtype)
        last = (ops.zeros_like(x),) if self.bottom else ()
        return empty, empty, history, ops.zeros((batch, rows), "float32"), *last

    def prepare(self, like: Tensor, training: bool = False) -> Step:
        conv = {name: each.prepare(like, training) for name, each in self.convolutions.items()}
        project = self.projection.prepare(like, training)
        batch, height, width, _ = ops.shape(like)
        positions = 2 * height * width
        flat = batch, positions, self.width

        def step(x: Tensor, state: State, carry: Carry) -> tuple[Tensor, State, Carry]:
            (h, c, history, seen, *last), m = state, _apart(carry["memory"])
            pair = ops.stack([*last, x], axis=3) if self.bottom else _apart(x)
            ix, gx, rx, ox, jx, qx, kx = conv["x"](pair)
            ih, gh, rh, oh = conv["h"](h)
            im, fm, gm, mm = conv["m"](m)
            history = concatenate([history[:, positions:], ops.reshape(c, flat)], axis=1)
            seen = concatenate([seen[:, positions:], ops.ones(flat[:2], "float32")], axis=1)
            recalled = recall(ops.reshape(sigmoid(rx + rh), flat), history, seen, training)
            c = _as_frame(self.memory_norm, c + ops.reshape(recalled, ops.shape(c)))
            c = c + sigmoid(ix + ih) * tanh(gx + gh)
            m = sigmoid(kx + fm + 1) * tanh(mm) + sigmoid(jx + im) * tanh(qx + gm)
            o = sigmoid(tanh(ox + oh + conv["new_c"](c)[0] + conv["new_m"](m)[0]))
            h = o * tanh(_as_frame(project, concatenate([c, m], axis=-1)))
            state = h, c, history, seen, *[x] * self.bottom
            return _together(h), state, carry | {"memory": _together(m)}

        return step


@serializable
class E3DLSTM(UniformStack):
    """Eidetic 3D LSTM (Wang et al., 2019). Its default `loss` is `[mse, mae]`.

    Args:
        window: How many of its latest memories each layer attends to. Default: all, at a cost
            that grows with the square of the clip's length. A live feed needs a window.
    """

    cells: list[Any]

    def __init__(self, window: FrameCount | None = None, **kwargs: Any) -> None:
        loss = kwargs.pop("loss", None) or [SquaredError(), AbsoluteError()]
        super().__init__(loss=loss, **kwargs)
        if self.sizes["norm"] == "full":
            raise OptionError("norm", "E3D-LSTM has no per-pixel norm. Use none or channel.")
        self.window = window
        own: dict[str, Any] = self.sizes | {"dtype": self.dtype_policy}
        self.stack([E3DCell(bottom=layer == 0, **own) for layer in range(self.depth)])

    @property
    def streams(self) -> bool:
        return self.window is not None and super().streams

    def empty_memory(self, first: Tensor, steps: Tensor | None = None) -> tuple[list[State], Carry]:
        remembered = steps if self.window is None else self.window
        if isinstance(steps, int):
            remembered = min(steps, self.window or steps)
        states = [cell.initial_state(first, remembered) for cell in self.cells]
        return states, {"memory": self.cells[0].zeros(first)}
