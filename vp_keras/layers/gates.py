"""Sums of convolutions, the pattern of every gated cell."""

from collections.abc import Callable
from typing import Any

from keras import ops

from vp_keras.layers import convolution
from vp_keras.layers.base import Layer, serializable
from vp_keras.layers.convolution import Convolution
from vp_keras.layers.norm import Norm
from vp_keras.typing import Shape, Tensor

# Inputs that are convolved together, and the gates that result.
Plan = dict[tuple[str, ...], list[str]]


@serializable
class Gates(Layer):
    """Convolves each input into named gates, and adds up the terms of each gate.

    `Gates({"x": "i f o", "h": "i f"}, ...)` gives `i = W_xi * x + W_hi * h`, likewise `f`, and
    `o = W_xo * x`. Each input owns one `Convolution`, its channels in the order written. Inputs
    that feed the same gates are convolved as one where that is cheaper.

    Args:
        inputs: For each input, the names of the gates it feeds.
        filters: Channels of each gate.
        kernel_size: Side of the kernels.
        norm: Applied to each input's convolution as a whole, before the sum.
        biased: The inputs whose convolution has a bias.
        init_limit: As in `Convolution`.

    Shapes:
        A dict of `(B, H, W, C_input)` to a dict of `(B, H, W, filters)`.
    """

    def __init__(
        self,
        inputs: dict[str, str],
        filters: int,
        kernel_size: int,
        norm: Norm = "none",
        biased: tuple[str, ...] = (),
        init_limit: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.filters = filters
        self.normalised = norm != "none"
        self.feeds = {name: gates.split() for name, gates in inputs.items()}
        self.convolutions = {
            name: Convolution(
                len(gates) * filters,
                kernel_size,
                norm,
                name in biased,
                init_limit,
                dtype=self.dtype_policy,
                name=name,
            )
            for name, gates in self.feeds.items()
        }

    def build(self, inputs_shape: dict[str, Shape]) -> None:
        for name, layer in self.convolutions.items():
            layer.build(inputs_shape[name])

    def channels(self, name: str, gate: str) -> slice:
        """Where a gate lies among the output channels of an input's convolution."""
        start = self.feeds[name].index(gate) * self.filters
        return slice(start, start + self.filters)

    def prepare(self, like: Tensor, training: bool = False) -> Callable[..., dict[str, Tensor]]:
        """Does the work on the kernels once. The result takes the inputs by keyword."""
        groups = [
            (names, gates, self._prepare_group(names, gates, like, training))
            for names, gates in self._plan().items()
        ]

        def apply(**inputs: Tensor) -> dict[str, Tensor]:
            sums: dict[str, Tensor] = {}
            for names, gates, convolve in groups:
                y = convolve(ops.concatenate([inputs[name] for name in names], axis=-1))
                for gate, term in zip(gates, ops.split(y, len(gates), axis=-1), strict=True):
                    sums[gate] = sums[gate] + term if gate in sums else term
            return sums

        return apply

    def call(self, inputs: dict[str, Tensor], training: bool = False) -> dict[str, Tensor]:
        return self.prepare(next(iter(inputs.values())), training)(**inputs)

    def _plan(self) -> Plan:
        apart: Plan = {(name,): list(gates) for name, gates in self.feeds.items()}
        if self.normalised:
            return apart
        merged: Plan = {}
        for gate in dict.fromkeys(gate for gates in apart.values() for gate in gates):
            names = tuple(name for name, gates in self.feeds.items() if gate in gates)
            merged.setdefault(names, []).append(gate)
        return min(apart, merged, key=self._transform_cost)

    def _transform_cost(self, plan: Plan) -> int:
        """Both plans multiply as much. Transforming an input channel costs about two outputs."""
        inputs = sum(self.convolutions[name].kernel.shape[2] for names in plan for name in names)
        return 2 * inputs + self.filters * sum(len(gates) for gates in plan.values())

    def _prepare_group(
        self, names: tuple[str, ...], gates: list[str], like: Tensor, training: bool
    ) -> Callable[[Tensor], Tensor]:
        if len(names) == 1 and gates == self.feeds[names[0]]:
            return self.convolutions[names[0]].prepare(like, training)

        def select(name: str, weight: Tensor) -> Tensor:
            chunks = ops.split(ops.cast(weight, self.compute_dtype), len(self.feeds[name]), -1)
            return ops.concatenate([chunks[self.feeds[name].index(g)] for g in gates], axis=-1)

        layers = {name: self.convolutions[name] for name in names}
        kernel = ops.concatenate([select(n, layer.kernel) for n, layer in layers.items()], axis=2)
        biases = [select(n, layer.bias) for n, layer in layers.items() if layer.use_bias]
        convolve = convolution.prepare(kernel, like, training)
        return lambda x: sum(biases, convolve(x))
