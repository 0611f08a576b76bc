"""The non-local warp of Xu et al. (2019), exact and in two stages."""

from keras import ops

from vp_keras import backend
from vp_keras.layers import nearest_rows
from vp_keras.typing import Tensor
from vpk_nlconvlstm.blending import Blend, as_keys, as_queries, parts

CPU_WEIGHTS, GPU_WEIGHTS = 2**22, 2**26  # In a chunk.
FEWEST_QUERIES = 512  # With fewer, a chunk of the exact warp would mostly be reading the frame.
NOWHERE = 1e12  # The pooled features of a block that is all padding.


class Similarity:
    """The weights S(i, j) of the previous frame's pixels i for each current pixel j.

    They are the softmax over i of -|previous(i) - current(j)| / beta, in float32. They are never
    stored: each use computes them a chunk at a time.

    Args:
        previous: Features `(B, H, W, C)`. Any size but `C` may be unknown at tracing.
        current: Likewise.
        beta: The temperature. Near 0, each pixel copies its nearest neighbour.
        block_size: The paper's p. None weighs all pixels, which is the exact warp.
        blocks: The paper's k. A current block weighs only the pixels of this many previous blocks:
            those whose mean features are nearest to its own.
        chunk: About how many weights exist at once. The default suits the device.
    """

    def __init__(
        self,
        previous: Tensor,
        current: Tensor,
        beta: float = 1.0,
        block_size: int | None = 10,
        blocks: int = 4,
        chunk: int | None = None,
    ) -> None:
        batch, height, width, _ = ops.shape(current)
        pixels = height * width
        most = chunk or (CPU_WEIGHTS if backend.on_cpu() else GPU_WEIGHTS)
        if block_size is None:
            rows = most // pixels + (1 if chunk else FEWEST_QUERIES)
            self.sources = _Blocks(current, (1, pixels), (1, pixels))
            self.targets = _Blocks(current, (1, pixels), (1, parts(pixels, parts(pixels, rows))))
        else:
            if isinstance(pixels, int):
                blocks = min(blocks, parts(height, block_size) * parts(width, block_size))
            square = block_size, block_size
            self.sources = self.targets = _Blocks(current, (height, width), square, blocks)
        previous, current = self.sources.cut(previous), self.targets.cut(current)
        real = self.sources.cut(ops.ones((batch, height, width, 1), "float32"))
        self.queries, self.keys = as_queries(current), as_keys(previous, real)

        clips = ops.arange(batch, dtype="int32")
        if block_size is None:
            self.blend = Blend(ops.repeat(clips, self.targets.count)[:, None], beta, at_once=1)
        else:
            nearest = _nearest_blocks(previous, current, real, batch, blocks)
            chosen = nearest + self.sources.count * clips[:, None, None]
            at_once = max(most // (blocks * block_size**4), 1)
            self.blend = Blend(ops.reshape(chosen, (-1, blocks)), beta, at_once)

    def warp(self, state: Tensor, training: bool = False) -> Tensor:
        """Moves `(B, H, W, V)` from the previous frame to the current: Σ_i S(i, j) state(i).

        With `training`, gradients compute the weights again in place of keeping them.
        """
        warped = self.blend(self.queries, self.keys, self.sources.cut(state), training)
        return ops.cast(self.targets.join(warped), state.dtype)

    def trace(self, shares: Tensor) -> Tensor:
        """The transpose of `warp`, Σ_j S(i, j) shares(j): where the marked pixels come from."""
        nothing = self.sources.cut(ops.zeros_like(shares))
        *_, traced = self.blend.gradients(
            self.queries, self.keys, nothing, self.targets.cut(shares)
        )
        return self.sources.join(traced)


def _nearest_blocks(
    previous: Tensor, current: Tensor, real: Tensor, batch: Tensor, k: int
) -> Tensor:
    """Stage 1: for each current block, the `k` previous ones nearest in the mean of real pixels."""
    count = ops.sum(real, axis=1)

    def pooled(blocks: Tensor) -> Tensor:
        mean = ops.where(count > 0, ops.sum(blocks, axis=1) / ops.maximum(count, 1.0), NOWHERE)
        return ops.reshape(mean, (batch, -1, blocks.shape[-1]))

    return nearest_rows(pooled(current), pooled(previous), k)


class _Blocks:
    """Moves between frames `(B, H, W, C)` and float32 blocks `(B × count, pixels, C)`.

    Padding is zeros. Its value does not matter, since it is masked as a source and cropped as a
    target.

    Args:
        like: Gives B, H and W.
        sheet: The height and width as which a frame's pixels are laid out.
        block: The height and width of a block.
        least: Rows of padding are added until there are this many blocks.
    """

    def __init__(
        self,
        like: Tensor,
        sheet: tuple[Tensor, Tensor],
        block: tuple[Tensor, Tensor],
        least: int = 1,
    ) -> None:
        self.batch, *self.frame, _ = ops.shape(like)
        self.sheet, self.block = sheet, block
        self.columns = parts(sheet[1], block[1])
        self.rows = parts(sheet[0], block[0])
        if least > 1 and not isinstance(self.rows * self.columns, int):
            self.rows = ops.maximum(self.rows, parts(least, self.columns))
        self.count = self.rows * self.columns

    def cut(self, frames: Tensor) -> Tensor:
        (height, width), (tall, wide), channels = self.sheet, self.block, frames.shape[-1]
        x = ops.reshape(ops.cast(frames, "float32"), (self.batch, height, width, channels))
        below, right = self.rows * tall - height, self.columns * wide - width
        x = ops.pad(x, [(0, 0), (0, below), (0, right), (0, 0)])
        x = ops.reshape(x, (self.batch * self.rows, tall, self.columns, wide * channels))
        return ops.reshape(ops.swapaxes(x, 1, 2), (self.batch * self.count, tall * wide, channels))

    def join(self, blocks: Tensor) -> Tensor:
        (height, width), (tall, wide), channels = self.sheet, self.block, blocks.shape[-1]
        x = ops.reshape(blocks, (self.batch * self.rows, self.columns, tall, wide * channels))
        padded = self.batch, self.rows * tall, self.columns * wide, channels
        x = ops.reshape(ops.swapaxes(x, 1, 2), padded)[:, :height, :width]
        return ops.reshape(x, (self.batch, *self.frame, channels))
