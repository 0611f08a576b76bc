"""The MIM stack."""

from typing import Any

from vp_keras.errors import OptionError
from vp_keras.layers import serializable
from vp_keras.models import UniformStack
from vpk_mim.block import Equations


@serializable
class MIM(UniformStack):
    """Memory In Memory (Wang et al., 2019): a spatiotemporal LSTM under MIM blocks.

    Args:
        equations: `paper`, which runs at any frame size, or `openstl`, which does not.
        non_stationary: False is the paper's ablation without MIM-N.
        stationary: False is the paper's ablation without MIM-S.
    """

    def __init__(
        self,
        *,
        equations: Equations = "paper",
        non_stationary: bool = True,
        stationary: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if self.depth < 2:
            raise OptionError("layers", "The first layer is a plain ST-LSTM, so use at least 2.")
        blocks = self.make_cells(
            "mim_block",
            self.depth - 1,
            equations=equations,
            non_stationary=non_stationary,
            stationary=stationary,
        )
        self.stack(self.make_cells("st_lstm") + blocks)
