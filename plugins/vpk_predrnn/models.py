"""MIM's ancestors as named models."""

from typing import Any

from vp_keras.errors import OptionError
from vp_keras.layers import serializable
from vp_keras.models import UniformStack


@serializable
class ConvLSTM(UniformStack):
    """A stack of ConvLSTM cells (Shi et al., 2015), shared by encoding and forecasting."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.stack(self.make_cells("convlstm", self.depth))


@serializable
class PredRNN(UniformStack):
    """PredRNN (Wang et al., 2017): spatiotemporal LSTMs with one memory zigzagging through all."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.stack(self.make_cells("st_lstm", self.depth))


@serializable
class PredRNNpp(UniformStack):
    """PredRNN++ (Wang et al., 2018): causal LSTMs, with a gradient highway above the first."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if self.depth < 2:
            raise OptionError("layers", "The highway lies between two layers, so use at least 2.")
        first, *rest = self.make_cells("causal_lstm", self.depth)
        self.stack([first, *self.make_cells("ghu"), *rest])
