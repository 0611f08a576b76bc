"""The entity predictor: one step of all states."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from vp_keras.layers import Layer
from vp_keras.typing import Shape, Tensor
from vpk_cvp.encoders import unit_cells


def neighbours(present: Tensor, edges: Sequence[tuple[int, int]] | None) -> Tensor:
    """Returns the matrices that average over each entity's neighbours, itself included.

    Args:
        present: `(B, N)`, 0 for padding, which is nobody's neighbour.
        edges: Each joins two entities both ways. None joins all, and gives one row `(B, 1, N)`.
    """
    links = present[:, None]
    if edges is not None:
        adjacency = np.eye(present.shape[1], dtype="float32")
        for one, other in edges:
            adjacency[one, other] = adjacency[other, one] = 1
        links = links * ops.convert_to_tensor(adjacency)
    return links / ops.maximum(ops.sum(links, -1, keepdims=True), 1)


class Dynamics(Layer):
    """Residual blocks on the nodes `[appearance, centre, z]`, in float32 at any precision.

    Args:
        channels: Of an appearance's cell.
        blocks: How many there are.
        interacts: Whether the layers hear the neighbours, or each node stands alone.
        depth: Pairs of ReLU and dense layer in a block: 4 make two graph layers.
        start_still: Whether each block's last layer starts at zero.

    Shapes:
        state: `(B, nodes, D)`, whose last `coordinates` are centres and the rest appearance.
        z: `(B, Z)`.
        links: From `neighbours`.
    """

    def __init__(
        self,
        channels: int,
        coordinates: int,
        blocks: int,
        interacts: bool,
        depth: int,
        start_still: bool,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.channels, self.coordinates, self.count = channels, coordinates, blocks
        self.interacts, self.depth, self.start_still = interacts, depth, start_still

    def build(self, state_shape: Shape, z_shape: Shape) -> None:
        width, total = state_shape[-1] + z_shape[-1], self.count * self.depth
        self.kernels, self.biases = [], []
        for index in range(total):
            inputs = 2 * width if self._is_edge(index) else width
            outputs = state_shape[-1] if index == total - 1 else width
            start: Any = keras.initializers.VarianceScaling(0.4, "fan_in", "untruncated_normal")
            if self.start_still and (index + 1) % self.depth == 0:
                start = "zeros"
            self.kernels.append(self.add_weight((inputs, outputs), start, name=f"kernel_{index}"))
            self.biases.append(self.add_weight((outputs,), "zeros", name=f"bias_{index}"))

    def call(self, state: Tensor, z: Tensor, links: Tensor) -> Tensor:
        clips, nodes, size = ops.shape(state)
        z = ops.broadcast_to(z[:, None], (clips, nodes, z.shape[-1]))
        x = skip = ops.reshape(ops.concatenate([state, z], axis=-1), (-1, size + z.shape[-1]))
        for index, (kernel, bias) in enumerate(zip(self.kernels, self.biases, strict=True)):
            x = ops.relu(x)
            if self._is_edge(index):
                # An edge is linear in its two ends, so the mean over edges needs only their mean.
                own = ops.reshape(x, (clips, nodes, x.shape[-1]))
                heard = ops.broadcast_to(ops.matmul(links, own), ops.shape(own))
                x = ops.concatenate([x, ops.reshape(heard, (-1, x.shape[-1]))], axis=-1)
            x = ops.matmul(x, kernel) + bias
            if (index + 1) % self.depth == 0:
                x = skip = x + (skip if x.shape[-1] == skip.shape[-1] else skip[:, :size])
        appearance, centres = ops.split(x, [size - self.coordinates], axis=-1)
        x = ops.concatenate([unit_cells(appearance, self.channels), centres], axis=-1)
        return ops.reshape(x, (clips, nodes, size))

    def _is_edge(self, index: int) -> bool:
        return self.interacts and index % 2 == 0
