"""Dense layers and LSTMs on the objects' vectors, `(B, T, N, C)`.

They cost little and place the boxes, so they compute in float32 under any precision.
"""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from vp_keras import backend
from vp_keras.layers import Layer
from vp_keras.typing import Tensor

INIT_DEVIATION = 0.02


class Linear(Layer):
    """An affine map of the last axis, built at once.

    Args:
        inputs: Length of the joined inputs.
        outputs: Length of the result.
        limit: The kernel and bias start uniform within this of zero. Default: as in DCGAN.
    """

    def __init__(self, inputs: int, outputs: int, limit: float | None = None) -> None:
        super().__init__(dtype="float32")
        kernel: Any = keras.initializers.RandomNormal(stddev=INIT_DEVIATION)
        bias: Any = "zeros"
        if limit:
            kernel, bias = (keras.initializers.RandomUniform(-limit, limit) for _ in range(2))
        self.kernel = self.add_weight(shape=(inputs, outputs), initializer=kernel, name="kernel")
        self.bias = self.add_weight(shape=(outputs,), initializer=bias, name="bias")
        self.built = True

    def apply(self, *parts: Tensor) -> Tensor:
        x, (inputs, outputs) = ops.concatenate(parts, axis=-1), self.kernel.shape
        if len(x.shape) == 2:
            return ops.matmul(x, self.kernel) + self.bias
        y = self.apply(ops.reshape(x, (-1, inputs)))
        return ops.reshape(y, (*ops.shape(x)[:-1], outputs))


class MLP(Layer):
    """Two dense layers with a leaky ReLU between them."""

    def __init__(self, inputs: int, units: int, outputs: int) -> None:
        super().__init__(dtype="float32")
        self.first, self.second = Linear(inputs, units), Linear(units, outputs)
        self.built = True

    def apply(self, *parts: Tensor) -> Tensor:
        return self.second.apply(ops.leaky_relu(self.first.apply(*parts), 0.01))


class LSTM(Layer):
    """Stacked LSTMs that all objects share. Their state is one vector, which ends in the output.

    Args:
        inputs: Length of an input.
        units: Width of each layer.
        layers: How many there are.
        chained: Over time, each object also reads the output of the one before it. That is how a
            slot learns to take another object.
    """

    def __init__(self, inputs: int, units: int, layers: int = 1, chained: bool = False) -> None:
        super().__init__(dtype="float32")
        self.units, self.chained = units, chained
        widths = [inputs + units * chained] + [units] * (layers - 1)
        self.gates = [Linear(width + units, 4 * units, units**-0.5) for width in widths]
        self.built = True

    def empty_state(self, like: Tensor) -> Tensor:
        return ops.zeros((*ops.shape(like)[:-1], 2 * self.units * len(self.gates)), "float32")

    def output_of(self, state: Tensor) -> Tensor:
        return state[..., -self.units :]

    def step(self, state: Tensor, *inputs: Tensor) -> Tensor:
        old, new = ops.split(state, 2 * len(self.gates), axis=-1), []
        for gates, memory, hidden in zip(self.gates, old[::2], old[1::2], strict=True):
            write, forget, candidate, read = ops.split(gates.apply(*inputs, hidden), 4, axis=-1)
            memory = ops.sigmoid(forget) * memory + ops.sigmoid(write) * ops.tanh(candidate)
            inputs = (ops.sigmoid(read) * ops.tanh(memory),)
            new += [memory, *inputs]
        return ops.concatenate(new, axis=-1)

    def across_objects(self, x: Tensor) -> Tensor:
        """Returns the outputs of a run along N."""
        objects = ops.unstack(x, axis=-2)
        states = [self.empty_state(objects[0])]
        for each in objects:
            states.append(self.step(states[-1], each))
        return self.output_of(ops.stack(states[1:], axis=-2))

    def over_time(self, x: Tensor) -> Tensor:
        """Returns the states of a run along T."""
        read = by_step(x)
        return self.run(lambda t, _: read(t), self.empty_state(x[:, 0]), ops.shape(x)[1])

    def onward(self, first: Tensor, state: Tensor, steps: Tensor) -> Tensor:
        """Returns the outputs of a run that reads `first`, `(B, N, units)`, and then itself."""
        states = self.run(lambda t, output: ops.where(t == 0, first, output), state, steps)
        return self.output_of(states)

    def run(self, read: Callable[[Tensor, Tensor], Tensor], state: Tensor, steps: Tensor) -> Tensor:
        """Returns the states that follow `state`. Step t reads `read(t, the last output)`."""

        def advance(t: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
            x = read(t, self.output_of(state))
            state = self._in_turn(state, x) if self.chained else self.step(state, x)
            return state, state

        return ops.swapaxes(backend.scan(advance, state, steps, like=state), 0, 1)

    def _in_turn(self, state: Tensor, x: Tensor) -> Tensor:
        states = [self.empty_state(x[:, 0])]
        for own, each in zip(ops.unstack(state, axis=1), ops.unstack(x, axis=1), strict=True):
            states.append(self.step(own, each, self.output_of(states[-1])))
        return ops.stack(states[1:], axis=1)


def by_step(x: Tensor) -> Callable[[Tensor], Tensor]:
    """Returns the function from t to `x[:, t]`, for use in a loop."""
    steps = ops.swapaxes(x, 0, 1)
    return lambda t: ops.take(steps, t, axis=0)
