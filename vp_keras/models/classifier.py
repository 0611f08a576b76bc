"""The contract of a model that classifies clips."""

from typing import Any

from keras import ops

from vp_keras.backend import Noise
from vp_keras.description import Description
from vp_keras.errors import UserError
from vp_keras.models.contracts import Model, TrainingStep
from vp_keras.typing import Batch, Count, Tensor


class Classifier(Model):
    """A model whose `prediction` is each class's probability, `(B, K)`.

    Args:
        classes: How many there are. Default: as many as the data has.
    """

    task = "classification"
    needs: tuple[str, ...] = ("frames", "label")

    def __init__(self, classes: Count | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.classes = classes

    def build_for(self, data: Description) -> None:
        if self.classes not in (None, len(data.classes)):
            raise UserError(
                f"model.classes is {self.classes}, but the data has {len(data.classes)}."
            )
        self.classes = len(data.classes)
        super().build_for(data)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"classes": self.classes}

    def logits(self, frames: Tensor, training: bool = False) -> Tensor:
        """Maps `(B, T, H, W, C)` to `(B, K)`."""
        raise NotImplementedError

    def loss_terms(self, batch: Batch, step: TrainingStep) -> dict[str, Tensor]:
        return self.label_loss(batch, self.logits(batch["frames"], training=True))

    @staticmethod
    def label_loss(batch: Batch, logits: Tensor) -> dict[str, Tensor]:
        """The loss terms, for a subclass whose `loss_terms` draws noise for its logits."""
        logs = ops.log_softmax(ops.cast(logits, "float32"))
        return {"cross_entropy": -ops.sum(ops.one_hot(batch["label"], logs.shape[-1]) * logs, -1)}

    def infer(self, inputs: Batch, horizon: Tensor, noise: Noise) -> Batch:
        return {"prediction": self.call(inputs["frames"])}

    def call(self, frames: Tensor, training: bool = False) -> Tensor:
        return ops.softmax(ops.cast(self.logits(frames, training), "float32"))
