"""The non-local ConvLSTM cell."""

from typing import Annotated, Any, Literal, TypeAlias

from annotated_types import Ge, Le
from keras import ops

from vp_keras.layers import Carry, ConvLSTMCell, State, Step, serializable
from vp_keras.typing import Count, Tensor
from vpk_nlconvlstm.warp import Similarity

Beta: TypeAlias = Annotated[float, Ge(1e-6), Le(1e9)]
BlockSize: TypeAlias = Annotated[int, Ge(1), Le(64)]
BlockCount: TypeAlias = Annotated[int, Ge(1), Le(1024)]


@serializable
class NLConvLSTMCell(ConvLSTMCell):
    """A ConvLSTM whose state follows what moves (Xu et al., 2019, eq. 3).

    Before each step, every pixel's state becomes a mean of the previous states, weighted by how
    near the previous input was there to the input here. The warp has no weights of its own.

    Args:
        kernel_size: Side of the square kernels; odd.
        use_bias: Whether every convolution has a bias.
        warp: `exact` weighs all pixels. `two_stage` weighs those of the nearest few blocks.
        block_size: Side of the two-stage warp's blocks; the paper's p.
        blocks: How many previous blocks each block draws on; the paper's k.
        beta: Divides the distances before the softmax. Near 0, a pixel copies its best match.

    Shapes:
        state: `(hidden, memory, previous input)`. Without the last, nothing is warped.
    """

    def __init__(
        self,
        filters: Count,
        *,
        kernel_size: Count = 3,
        use_bias: bool = True,
        warp: Literal["two_stage", "exact"] = "two_stage",
        block_size: BlockSize = 10,
        blocks: BlockCount = 4,
        beta: Beta = 1.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(filters, kernel_size=kernel_size, use_bias=use_bias, **kwargs)
        self.block_size = block_size if warp == "two_stage" else None
        self.blocks = blocks
        self.beta = beta

    def similarity(self, previous: Tensor, current: Tensor) -> Similarity:
        return Similarity(previous, current, self.beta, self.block_size, self.blocks)

    def initial_state(self, x: Tensor) -> State:
        return *super().initial_state(x), self.zeros(x, x.shape[-1])

    def prepare(self, like: Tensor, training: bool = False) -> Step:
        local = super().prepare(like, training)

        def step(x: Tensor, state: State, carry: Carry) -> tuple[Tensor, State, Carry]:
            h, c, *previous = state
            if previous:
                both = ops.concatenate([h, c], axis=-1)
                h, c = ops.split(self.similarity(previous[0], x).warp(both, training), 2, axis=-1)
            output, state, carry = local(x, (h, c), carry)
            return output, (*state, ops.cast(x, self.compute_dtype)), carry

        return step
