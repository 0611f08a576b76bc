"""An exact search for nearest neighbours that never holds the matrix of all pairs."""

from collections.abc import Callable

from keras import ops

from vp_keras import backend
from vp_keras.layers.repeating import extend_edge
from vp_keras.typing import Tensor

GROUP = 32  # Keys that `_largest` represents by their best score.
FEWEST_ROWS = 1024  # With fewer queries, a step would mostly be reading the keys.
CPU_SCORES, GPU_SCORES = 2**21, 2**26  # Scores a step aims at; on a CPU they stay in the cache.
NEVER = -1e30


def nearest_rows(
    queries: Tensor,
    keys: Tensor,
    k: int,
    frames: int | Tensor | None = None,
    chunk: int | None = None,
) -> Tensor:
    """Returns the indices of the `k` keys nearest to each query, by Euclidean distance.

    The search is in float32 and has no gradient. Any size but `C` may be unknown at tracing.

    Args:
        queries: `(B, Q, C)`.
        keys: `(B, N, C)`.
        k: At most the number of keys that a query may choose from.
        frames: Says that queries and keys each consist of this many equal runs of rows. A query
            then gets no key from its own run.
        chunk: The most queries that one step scores. The default suits the device.

    Returns:
        `(B, Q, k)` int32, nearest first. Of keys with equal scores, the first comes first.
    """
    queries, keys = (ops.stop_gradient(ops.cast(x, "float32")) for x in (queries, keys))
    batch, count, channels = ops.shape(queries)
    total = ops.shape(keys)[1]
    choice = total if frames is None else total - total // frames
    if isinstance(choice, int) and k > choice:
        raise ValueError(f"Cannot find the {k} nearest of {choice} rows.")
    # -|q - x|²/2 ranks as [q, 1]·[x, -|x|²/2]. Measuring from a key limits the cancellation.
    queries, keys = queries - keys[:, :1], keys - keys[:, :1]
    queries = ops.concatenate([queries, ops.ones_like(queries[..., :1])], axis=-1)
    keys = ops.concatenate([keys, -0.5 * ops.sum(keys * keys, axis=-1, keepdims=True)], axis=-1)
    padding = ops.zeros((batch, 1, 1)) + ops.convert_to_tensor([0.0] * channels + [NEVER])
    keys, allowed = ops.concatenate([keys, padding], axis=1), ops.arange(choice, dtype="int32")
    if frames is None:
        return _search(queries, keys, allowed, k, chunk)

    queries = ops.reshape(queries, (batch, frames, count // frames, channels + 1))
    own = total // frames

    def search_frame(t: Tensor) -> Tensor:
        others = allowed + own * ops.cast(allowed >= t * own, "int32")
        return _search(ops.take(queries, t, axis=1), keys, others, k, chunk)

    found = _in_turn(search_frame, frames, (batch, count // frames, k))
    return ops.reshape(ops.transpose(found, (1, 0, 2, 3)), (batch, count, k))


def _search(queries: Tensor, keys: Tensor, allowed: Tensor, k: int, chunk: int | None) -> Tensor:
    """The `k` largest products of each query, a few clips or a part of one at a time.

    `allowed` lists the keys to choose from. The last key is for padding.
    """
    batch, count, channels = ops.shape(queries)
    total = ops.shape(allowed)[0]
    grouped = not isinstance(total, int) or total > 2 * k * GROUP
    width = _most(_ceil(total, GROUP), k) * GROUP if grouped else total
    if chunk is None:
        chunk = _most((CPU_SCORES if backend.on_cpu() else GPU_SCORES) // width, FEWEST_ROWS)
    parts, packs = _ceil(count, chunk), _ceil(batch, _most(chunk // count, 1))
    rows, clips = _ceil(count, parts), _ceil(batch, packs)

    padding = ops.zeros((width - total,), "int32") + ops.shape(keys)[1] - 1
    keys = ops.take(keys, ops.concatenate([allowed, padding]), axis=1)
    keys, queries = (extend_edge(each, 0, packs * clips) for each in (keys, queries))
    queries = extend_edge(queries, 1, parts * rows)

    def step(i: Tensor) -> Tensor:
        clip, row = i // parts * clips, i % parts * rows
        scores = ops.matmul(
            ops.slice(queries, (clip, row, 0), (clips, rows, channels)),
            ops.transpose(ops.slice(keys, (clip, 0, 0), (clips, width, channels)), (0, 2, 1)),
        )
        scores = ops.reshape(scores, (clips * rows, width))
        found = _largest(scores, k) if grouped else ops.top_k(scores, k)[1]
        return ops.reshape(found, (clips, rows, k))

    found = _in_turn(step, packs * parts, (clips, rows, k))
    found = ops.transpose(ops.reshape(found, (packs, parts, clips, rows, k)), (0, 2, 1, 3, 4))
    found = ops.reshape(found, (packs * clips, parts * rows, k))[:batch, :count]
    return ops.take(allowed, ops.minimum(found, total - 1), axis=0)  # Among NaNs, padding can win.


def _largest(scores: Tensor, k: int) -> Tensor:
    """The indices that `top_k` gives for `(R, N)` scores, in less than half its time.

    `top_k` compares one score at a time, while a maximum is vectorised. The `k` best scores lie in
    the `k` groups with the best maxima, so only those groups are ranked.
    """
    rows, width = ops.shape(scores)
    groups = ops.reshape(scores, (-1, GROUP))
    maxima = ops.reshape(ops.max(groups, axis=1), (rows, width // GROUP))
    maxima, best = ops.top_k(maxima, k, sorted=False)
    best = ops.cast(-ops.top_k(-ops.cast(best, "float32"), k)[0], "int32")  # Keeps ties in order.
    row = ops.arange(rows, dtype="int32")[:, None]
    candidates = ops.take(groups, row * (width // GROUP) + best, axis=0)
    # Scores below all those maxima cannot win. Made equal, they no longer stir top_k's heap.
    least = ops.min(maxima, axis=1, keepdims=True)
    floor = least - 1e-6 * ops.abs(least) - 1e-30
    place = ops.top_k(ops.maximum(ops.reshape(candidates, (rows, k * GROUP)), floor), k)[1]
    group = ops.take(ops.reshape(best, (-1,)), row * k + place // GROUP, axis=0)
    return group * GROUP + place % GROUP


def _in_turn(step: Callable[[Tensor], Tensor], steps: Tensor, shape: tuple[Tensor, ...]) -> Tensor:
    """Stacks the int32 results of `step`. Unrolled in a graph, all steps might run at once."""
    if isinstance(steps, int) and steps == 1:
        return step(0)[None]
    return backend.scan(lambda i, none: (none, step(i)), (), steps, ops.zeros(shape, "int32"))


def _ceil(a: Tensor, b: Tensor) -> Tensor:
    return (a + b - 1) // b


def _most(a: Tensor, b: int) -> Tensor:
    """The maximum, as a Python number where the size is known, since XLA needs that."""
    return max(a, b) if isinstance(a, int) else ops.maximum(a, b)
