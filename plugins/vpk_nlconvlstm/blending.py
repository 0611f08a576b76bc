"""Softmax-weighted means over chosen candidates, a chunk of weights at a time."""

import dataclasses
from collections.abc import Callable

from keras import ops

from vp_keras import backend
from vp_keras.typing import Tensor

# Rounding can make a squared distance negative, and the square root is vertical at 0.
FLOOR = 1e-12
# Added to the squared distance of a padded pixel. Finite, so that its weight of 0 gives no NaN.
FAR = 1e36


def as_queries(features: Tensor) -> Tensor:
    """Returns rows whose products with those of `as_keys` are squared distances (eq. 7)."""
    lengths = ops.sum(ops.square(features), axis=-1, keepdims=True)
    return ops.concatenate([features, lengths, ops.ones_like(lengths)], axis=-1)


def as_keys(features: Tensor, real: Tensor) -> Tensor:
    """See `as_queries`. A row where `real` is 0 is too far from every query to get any weight."""
    lengths = ops.sum(ops.square(features), axis=-1, keepdims=True)
    return ops.concatenate(
        [-2 * features, ops.ones_like(lengths), lengths + FAR * (1 - real)], axis=-1
    )


@dataclasses.dataclass(frozen=True)
class Blend:
    """Gives each query the mean of its candidates' values, weighted by softmax(-distance / beta).

    Queries come in G groups of Q, and keys and values in R groups of S.

    Args:
        chosen: `(G, k)`: the groups of keys that are the candidates of each group of queries.
        beta: The temperature.
        at_once: The most groups of queries whose weights exist at one time.
    """

    chosen: Tensor
    beta: float
    at_once: int

    def __call__(self, queries: Tensor, keys: Tensor, values: Tensor, training: bool) -> Tensor:
        """Maps `(G, Q, C)`, `(R, S, C)` and `(R, S, V)` to `(G, Q, V)`."""

        @ops.custom_gradient
        def recomputed(
            queries: Tensor, keys: Tensor, values: Tensor, chosen: Tensor
        ) -> tuple[Tensor, Callable]:
            """Keeps no weights for the backward pass. Together they would be the whole matrix."""
            blend = dataclasses.replace(self, chosen=ops.cast(chosen, "int32"))

            def gradients(upstream: Tensor) -> tuple[Tensor, ...]:
                return *blend.gradients(queries, keys, values, upstream), ops.zeros_like(chosen)

            return blend._forward(queries, keys, values), gradients

        if not training:
            return self._forward(queries, keys, values)
        # In a loop, JAX lets a custom gradient read only its arguments. Floats hold these exactly.
        return recomputed(queries, keys, values, ops.cast(self.chosen, "float32"))

    def gradients(
        self, queries: Tensor, keys: Tensor, values: Tensor, upstream: Tensor
    ) -> tuple[Tensor, ...]:
        """Returns the gradients of `sum(upstream * blended)` by the first three arguments."""
        upstream = ops.convert_to_tensor(upstream)

        def add_chunk(number: Tensor, sums: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
            groups, fresh = self._groups(number)
            own, chosen = groups[:, None], ops.take(self.chosen, groups, axis=0)
            q, k, v = _rows(queries, own), _rows(keys, chosen), _rows(values, chosen)
            distances, weights = self._weigh(q, k)
            by_blend = _rows(upstream, own) * ops.cast(fresh, "float32")[:, None, None]
            by_weights = ops.einsum("gqv,gkv->gqk", by_blend, v)
            centre = ops.sum(weights * by_weights, axis=-1, keepdims=True)
            by_squares = _by_squares(weights, by_weights, centre, distances, -0.5 / self.beta)
            return (
                _add_rows(sums[0], own, ops.matmul(by_squares, k)),
                _add_rows(sums[1], chosen, ops.einsum("gqk,gqc->gkc", by_squares, q)),
                _add_rows(sums[2], chosen, ops.einsum("gqk,gqv->gkv", weights, by_blend)),
            )

        sums = tuple(ops.zeros_like(each) for each in (queries, keys, values))
        return (
            add_chunk(0, sums) if self._whole else ops.fori_loop(0, self._chunks, add_chunk, sums)
        )

    def _forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        def blend(q: Tensor, chosen: Tensor) -> Tensor:
            _, weights = self._weigh(q, _rows(keys, chosen))
            return ops.matmul(weights, _rows(values, chosen))

        def step(number: Tensor, _: tuple[()]) -> tuple[tuple[()], Tensor]:
            own = self._groups(number)[0][:, None]
            return (), blend(_rows(queries, own), _rows(self.chosen, own))

        if self._whole:
            return blend(queries, self.chosen)
        shape = ops.shape(queries)[1], values.shape[-1]
        blended = backend.scan(step, (), self._chunks, ops.zeros((self._size, *shape), "float32"))
        return ops.reshape(blended, (-1, *shape))[: self._count]

    def _weigh(self, queries: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
        distances = ops.sqrt(ops.maximum(ops.einsum("gqc,gkc->gqk", queries, keys), FLOOR))
        return distances, ops.softmax(distances * (-1 / self.beta), axis=-1)

    def _groups(self, number: Tensor) -> tuple[Tensor, Tensor]:
        """A chunk's groups of queries, and which of them are not repeats that fill it up."""
        groups = number * self._size + ops.arange(self._size, dtype="int32")
        return ops.minimum(groups, self._count - 1), groups < self._count

    @property
    def _count(self) -> Tensor:
        return ops.shape(self.chosen)[0]

    @property
    def _chunks(self) -> Tensor:
        return parts(self._count, self.at_once)

    @property
    def _size(self) -> Tensor:
        return 1 if self.at_once == 1 else parts(self._count, self._chunks)

    @property
    def _whole(self) -> bool:
        return isinstance(self._count, int) and self._count <= self.at_once


@backend.fused
def _by_squares(
    weights: Tensor, by_weights: Tensor, centre: Tensor, distances: Tensor, scale: Tensor
) -> Tensor:
    """Takes the weights' gradient back through the softmax and the square root."""
    slope = ops.where(distances > 1.001 * FLOOR**0.5, scale / distances, 0.0)
    return weights * (by_weights - centre) * slope


def parts(count: Tensor, size: Tensor) -> Tensor:
    """How many parts of `size` cover `count`. A Python integer, if both are."""
    return (count + size - 1) // size


def _rows(table: Tensor, rows: Tensor) -> Tensor:
    """Maps `(R, S, ...)` and `(G, k)` to `(G, k S, ...)`."""
    if tuple(rows.shape) == (1, 1):  # A slice need not copy, and the exact warp's is a whole frame.
        return table[rows[0, 0]][None]
    groups, count = ops.shape(rows)
    _, size, *rest = ops.shape(table)
    return ops.reshape(ops.take(table, rows, axis=0), (groups, count * size, *rest))


def _add_rows(table: Tensor, rows: Tensor, update: Tensor) -> Tensor:
    """The transpose of `_rows`, added to `table`."""
    update = ops.reshape(update, (-1, *ops.shape(table)[1:]))
    return ops.scatter_update(table, ops.reshape(rows, (-1, 1)), update, reduction="add")
