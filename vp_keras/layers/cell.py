"""The contract of a recurrent cell."""

from collections.abc import Callable
from typing import Any, TypeAlias

from keras import ops

from vp_keras.layers.base import Layer
from vp_keras.layers.convolution import Convolution
from vp_keras.layers.gates import Gates
from vp_keras.layers.norm import Norm
from vp_keras.typing import Count, Shape, Tensor

State: TypeAlias = tuple[Tensor, ...]
Carry: TypeAlias = dict[str, Tensor]
Step: TypeAlias = Callable[[Tensor, State, Carry], tuple[Tensor, State, Carry]]


class Cell(Layer):
    """One step of one recurrent layer.

    A cell maps an input, its own state and a carry to an output, its next state and the next
    carry. The state goes from one step to the next; the carry goes from a layer to the one above.
    Subclasses write `build`, `initial_state` and `prepare`.

    Args:
        filters: Channels of the output and of the memories.
        kernel_size: Side of the square kernels; odd.
        norm: After each gate convolution: `none`, `channel` or `full`, which fixes the frame size.
        use_bias: Whether every convolution has a bias.

    Shapes:
        Input `(B, H, W, C)`; output `(B, H, W, filters)`.
    """

    kind = "cells"

    def __init__(
        self,
        filters: Count,
        kernel_size: Count = 5,
        norm: Norm = "none",
        use_bias: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.filters = filters
        self.kernel_size = kernel_size
        self.norm = norm
        self.use_bias = use_bias

    @property
    def zigzag(self) -> dict[str, int]:
        """Channels of the carry's entries that go from the top layer to the next step's first."""
        return {}

    def initial_state(self, x: Tensor) -> State:
        """Returns the state at the start of a clip whose inputs are shaped as `x`."""
        raise NotImplementedError

    def prepare(self, like: Tensor, training: bool = False) -> Step:
        """Does the work on the kernels once per clip, and returns the step function."""
        raise NotImplementedError

    def call(
        self,
        x: Tensor,
        state: State | None = None,
        carry: Carry | None = None,
        training: bool = False,
    ) -> tuple[Tensor, State, Carry]:
        carry = {name: self.zeros(x, size) for name, size in self.zigzag.items()} | (carry or {})
        return self.prepare(x, training)(x, state or self.initial_state(x), carry)

    def zeros(self, like: Tensor, channels: int | None = None) -> Tensor:
        """Returns zeros with `like`'s B, H and W, and by default `filters` channels."""
        return ops.zeros((*ops.shape(like)[:-1], channels or self.filters), self.compute_dtype)

    def widened(self, x_shape: Shape, multiple: int = 1) -> Shape:
        """Returns the shape of `multiple` memories side by side."""
        return (*x_shape[:-1], multiple * self.filters)

    def make_gates(
        self, biased: tuple[str, ...] = (), init_limit: float | None = None, **inputs: str
    ) -> Gates:
        """Returns `Gates` with this cell's options."""
        biased = tuple(inputs) if self.use_bias else biased
        options = self.filters, self.kernel_size, self.norm, biased, init_limit
        return Gates(inputs, *options, dtype=self.dtype_policy)

    def make_projection(self) -> Convolution:
        """Returns a 1×1 convolution to `filters` channels, which is never normalised."""
        return Convolution(self.filters, 1, use_bias=self.use_bias, dtype=self.dtype_policy)
