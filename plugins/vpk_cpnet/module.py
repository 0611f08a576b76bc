"""The correspondence proposal module (Liu, Lee and Jin, 2019)."""

from typing import Any, NamedTuple

from keras import ops

from vp_keras.errors import OptionError, UserError
from vp_keras.layers import Layer, extend_edge, nearest_rows, serializable
from vp_keras.typing import Count, Shape, Tensor
from vpk_cpnet.projection import Projection


def positions(length: Tensor, height: Tensor, width: Tensor) -> Tensor:
    """Returns `(t/T, h/H, w/W)` for each cell of a grid, `(T·H·W, 3)`."""
    index = ops.arange(length * height * width, dtype="int32")
    places = index // (height * width), index // width % height, index % width
    pairs = zip(places, (length, height, width), strict=True)
    return ops.stack([ops.cast(at, "float32") / ops.cast(of, "float32") for at, of in pairs], -1)


class Proposals(NamedTuple):
    """What a module found. N counts the cells of the grid after any shrink.

    Args:
        branch: `(B, T, H, W, C)`, which the module adds to its input.
        grid: T, and the height and width that were searched.
        indices: `(B, N, k)`, each `(t·H + h)·W + w` on that grid, nearest first.
        votes: `(k, B, N, F)`, each proposal's features before the last ReLU and the maximum.
    """

    branch: Tensor
    grid: tuple[Tensor, Tensor, Tensor]
    indices: Tensor
    votes: Tensor

    def winners(self) -> Tensor:
        """`(B, N, k)`: whether a proposal gives the maximum in a channel that the ReLU passes."""
        wins = ops.logical_and(self.votes >= ops.max(self.votes, axis=0), self.votes > 0)
        return ops.transpose(ops.any(wins, axis=-1), (1, 2, 0))


@serializable
class CPModule(Layer):
    """Adds to each point what it learns from its nearest features in the clip's other frames.

    A shared MLP reads the displacement and both points' features, and the maximum over the
    proposals is kept. A new module is the identity. It is not causal: in a predictor, give it
    observed frames only.

    Args:
        k: Proposals for each point, from all other frames together. It owns no weights.
        shrink: Averages squares of this side before the search, and enlarges the result.
        bottleneck: Projects to C/8 channels first, and searches among those.
        widths: Of the MLP's layers. Default: C/4 and C/2, or C/8 alone with `bottleneck`.
        displacements: Whether the MLP is told where each proposal lies. Off, it sees no motion.

    Shapes:
        `(B, T, H, W, C)`, unchanged. T is at least 2.
    """

    def __init__(
        self,
        k: Count = 8,
        shrink: Count = 1,
        bottleneck: bool = False,
        widths: list[Count] | None = None,
        displacements: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if widths is not None and not widths:
            raise OptionError("widths", "The MLP needs at least one layer.")
        self.k = k
        self.shrink = shrink
        self.bottleneck = bottleneck
        self.widths = widths
        self.displacements = displacements

    def build(self, input_shape: Shape) -> None:
        self.require_choice(*input_shape[1:4])
        channels = searched = input_shape[-1]
        shares = [max(1, channels // part) for part in ((8,) if self.bottleneck else (4, 2))]
        widths = list(self.widths or shares)
        if self.bottleneck:
            searched = shares[0]
            self.narrow = Projection(searched, dtype=self.dtype_policy)
            self.narrow.build((None, channels))
        self.mlp = [Projection(width, dtype=self.dtype_policy) for width in widths]
        self.widen = Projection(channels, scale="zeros", dtype=self.dtype_policy)
        for layer, inputs in zip([*self.mlp, self.widen], [2 * searched + 3, *widths], strict=True):
            layer.build((None, inputs))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        return x + self.propose(x, training).branch

    def propose(self, x: Tensor, training: bool = False) -> Proposals:
        self.require_choice(*x.shape[1:4])
        batch, length, height, width, channels = ops.shape(x)
        x = ops.reshape(ops.cast(x, self.compute_dtype), (-1, height, width, channels))
        if self.shrink > 1:
            x = self._shrunk(x)
        _, down, across, _ = ops.shape(x)
        rows, grid = ops.reshape(x, (-1, channels)), (length, down, across)
        if self.bottleneck:
            rows = self.narrow(rows, training=training)
        cloud = ops.reshape(rows, (batch, length * down * across, rows.shape[-1]))
        indices = nearest_rows(cloud, cloud, self.k, frames=length)
        votes, shift = self.votes(cloud, positions(*grid), indices, training)

        # As a pooling, the maximum has a much cheaper gradient.
        best = ops.max_pool(ops.reshape(votes, (1, self.k, -1, shift.shape[0])), (self.k, 1), 1)
        embedding = ops.relu(ops.add(ops.reshape(best, (-1, shift.shape[0])), shift))
        branch = self.widen(embedding, training=training)
        if self.shrink > 1:
            size = down * self.shrink, across * self.shrink
            branch = ops.image.resize(ops.reshape(branch, (-1, down, across, channels)), size)
            branch = ops.cast(branch[:, :height, :width], self.compute_dtype)
        branch = ops.reshape(branch, (batch, length, height, width, channels))
        return Proposals(branch, grid, indices, votes + shift)

    def votes(
        self, cloud: Tensor, places: Tensor, indices: Tensor, training: bool
    ) -> tuple[Tensor, Tensor]:
        """The MLP up to its last ReLU, as `(k, B, N, F)` and a shift `(F,)` that is yet to add.

        It takes features `(B, N, C)`, positions `(N, 3)` and proposals `(B, N, k)`.

        The first layer is linear in `[p_j - p_i, f_i, f_j]`, so it is a term of `i` plus a term of
        `j`. Both are computed once for each point, and the pairs are never concatenated.
        """
        batch, count, channels = ops.shape(cloud)
        first, k = self.mlp[0], indices.shape[-1]
        kernel = ops.cast(first.kernel, self.compute_dtype)
        own = ops.matmul(cloud, kernel[3 : 3 + channels])
        other = ops.matmul(cloud, kernel[3 + channels :])
        if self.displacements:
            placed = ops.matmul(ops.cast(places, self.compute_dtype), kernel[:3])
            own, other = own - placed, other + placed
        rows = ops.transpose(indices, (2, 0, 1)) + count * ops.arange(batch, dtype="int32")[:, None]
        pairs = own + ops.take(ops.reshape(other, (-1, first.units)), rows, axis=0)
        pairs = ops.reshape(pairs, (-1, first.units))
        pairs, shift = first.apart(pairs, training, kernel=ops.eye(first.units))  # Its norm.
        for layer in self.mlp[1:]:
            pairs, shift = layer.apart(ops.relu(ops.add(pairs, shift)), training)
        return ops.reshape(pairs, (k, batch, count, pairs.shape[-1])), shift

    def _shrunk(self, x: Tensor) -> Tensor:
        """Averages squares. Those that cross the bottom or right edge repeat it."""
        for axis in (1, 2):
            side = ops.shape(x)[axis]
            x = extend_edge(x, axis, side + -side % self.shrink)
        return ops.average_pool(x, self.shrink, self.shrink)

    def require_choice(self, length: int | None, height: int | None, width: int | None) -> None:
        """Refuses clips whose other frames hold fewer than `k` points."""
        if length == 1:
            raise UserError("A CP module looks in a clip's other frames, so it needs at least 2.")
        if length and height and width:
            down, across = -(-height // self.shrink), -(-width // self.shrink)
            if self.k > (choice := (length - 1) * down * across):
                raise UserError(
                    f"A CP module wants k = {self.k} proposals, but the other frames of its "
                    f"{length}×{down}×{across} grid hold only {choice} points. Lower k, or use "
                    "larger frames or longer clips."
                )
