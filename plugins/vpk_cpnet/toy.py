"""The two-layer networks of the paper's toy experiment."""

from typing import Any, Literal, cast

import keras
from keras import ops

from vp_keras.errors import OptionError, UserError
from vp_keras.layers import serializable
from vp_keras.typing import Count, Shape, Tensor
from vpk_cpnet.explained import Explained, Through
from vpk_cpnet.module import CPModule
from vpk_cpnet.toy_layers import FILTERS, SMART, Conv, NonLocal, Relations

MOST_RELATED = 10  # TRN reads every subset of the frames.


@serializable
class Toy(Explained):
    """CPNet or one of its baselines, two convolutions deep, for the data set `moving_dot`.

    The convolutions of each see 5×5 pixels, which is less than the dot moves in a frame.

    Args:
        design: `cpnet` has a CP module between its convolutions, and `c2d` nothing. `c3d` has 3D
            kernels, `non_local` attention, `artnet` a SMART block, and `trn` a relation head.
        k: The CP module's proposals for each point.
        displacements: Whether the CP module is told where they lie.
    """

    def __init__(
        self,
        design: Literal["cpnet", "c2d", "c3d", "non_local", "artnet", "trn"] = "cpnet",
        k: Count = 8,
        displacements: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if design != "cpnet" and not displacements:
            raise OptionError("displacements", f"Only cpnet has them, not {design}.")
        self.design = design
        policy = self.dtype_policy
        frames = 3 if design in ("c3d", "artnet") else 1
        self.first = Conv(frames, 3, dtype=policy)
        self.modules = []
        self.rest = [SMART(dtype=policy) if design == "artnet" else Conv(frames, 3, dtype=policy)]
        self.attention = None
        if design == "cpnet":
            widths = [FILTERS, FILTERS]  # The usual C/4 and C/2 would be very narrow.
            module = CPModule(
                k, widths=widths, displacements=displacements, name="cp", dtype=policy
            )
            self.modules.append(module)
        elif design == "non_local":
            self.attention = NonLocal(dtype=policy)
            self.rest.insert(0, Conv(3, 1, dtype=policy))

    def build(self, input_shape: Shape) -> None:
        batch, length, *_ = input_shape
        self.first.build(input_shape)
        for layer in (*self.modules, self.attention, *self.rest):
            if layer is not None:
                layer.build((*input_shape[:-1], FILTERS))
        if self.design != "trn":
            self.head = keras.layers.Dense(self.classes, dtype=self.dtype_policy)
            self.head.build((batch, FILTERS))
        elif 2 <= length <= MOST_RELATED:
            self.head = Relations(cast(int, self.classes), dtype=self.dtype_policy)
            self.head.build((batch, length, FILTERS))
        else:
            raise UserError(f"trn relates 2 to {MOST_RELATED} frames, not {length}.")

    def network(self, frames: Tensor, training: bool, through: Through) -> Tensor:
        x = self.first(frames, training=training)
        for module in self.modules:
            x = through(module, x)
        if self.attention is not None:
            x = self.attention(x, training=training)
        for layer in self.rest:
            x = layer(ops.relu(x), training=training)
        return self.head(ops.mean(ops.relu(x), axis=(2, 3) if self.design == "trn" else (1, 2, 3)))
