"""The optional contract of predictors that can take their frames one at a time."""

from typing import Any

from vp_keras.models.contracts import Predictor
from vp_keras.typing import Tensor


class Streaming(Predictor):
    """A predictor whose export has `start`, `step` and `ahead`, for a live feed.

    Its forecast must be what `advance` gives when fed the context and then its own estimates.
    Frames are `(B, H, W, C)`, scaled and padded as for `infer`. The state is any nest of tensors
    that each lead with the batch axis, and keeps its shapes from step to step.
    """

    @property
    def streams(self) -> bool:
        """Whether the contract holds under its options. A feed has neither noise nor actions."""
        return self.needs == ("frames",) and not self.stochastic

    def empty_state(self, frame: Tensor) -> Any:
        """Returns the state before the first frame, which is shaped as `frame`."""
        raise NotImplementedError

    def advance(self, frame: Tensor, state: Any) -> tuple[Tensor, Any]:
        """Returns the estimate of the next frame, and the next state.

        Work on the weights alone costs nothing here: an export does it once.
        """
        raise NotImplementedError
