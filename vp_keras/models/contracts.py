"""What the framework asks of a model."""

import dataclasses
from typing import Literal

import keras
from keras import ops

from vp_keras.backend import Noise
from vp_keras.description import Description, Task
from vp_keras.layers import Layer
from vp_keras.typing import Batch, Tensor


@dataclasses.dataclass(frozen=True)
class TrainingStep:
    """Everything but the batch and the weights that a loss may depend on.

    Args:
        number: Updates made so far, a scalar tensor.
        total: Updates in the whole run.
        context: How many of the batch's frames are context.
        noise: A function of the seed, the step and each clip's place in the global batch.
        group: The parameter group being updated.
        bounds: The values, in the data's units, that the frames' 0 and 1 stand for.
    """

    number: Tensor
    total: int
    context: int
    noise: Noise
    group: str = "model"
    bounds: tuple[Tensor, Tensor] = (0.0, 1.0)


@dataclasses.dataclass(frozen=True)
class Picture:
    """How to draw one of the tensors that `Model.explain` returns. Maps are `(B, T, h, w, K)`.

    Args:
        style: `shares`: K grey maps on [0, 1]. `signed`: K maps on one scale around 0. `heat`: K
            magnitudes, each enlarged and blended over the frame. `frames`: K / C frames on [0, 1].
            `boxes`: `(B, T, N, 5)`, each x0, y0, x1, y1 and a strength from 0 to 1. `arrows`:
            `(B, A, 7)`, each from a frame's number, x and y, to another's, and 1 if it is
            selected. x and y are fractions of the frame that the model sees.
        caption: What it shows, in a sentence.
        labels: A name for each map, frame or box.
        behind: How many frames its last step lies before the last one, predicted or given.
        covers_frame: Whether h and w span the frame. A kernel's do not.
    """

    style: Literal["shares", "signed", "heat", "frames", "boxes", "arrows"]
    caption: str
    labels: tuple[str, ...] = ()
    behind: int = 0
    covers_frame: bool = True


class Model(Layer):
    """A network with its training objective. It sees frames on [0, 1], padded to `multiple`.

    Attributes:
        needs: The data's fields that it reads, targets included.
        frame_outputs: The extras of `infer` that are frames, and so are given in the data's units.
            With `imputed`, which is the context filled in, the model can impute.
        fixes_context: Whether its weights fit only the trained number of context frames.
    """

    kind = "models"
    task: Task = "prediction"
    needs: tuple[str, ...] = ("frames",)
    frame_outputs: tuple[str, ...] = ()
    fixes_context = False

    @property
    def open_axes(self) -> dict[str, int]:
        """For a field, an axis of its shape that may have any size, as that of entities does."""
        return {}

    @property
    def hindsight(self) -> str | None:
        """The name under which `infer_in_hindsight` is scored, if the model has it."""
        return None

    @property
    def multiple(self) -> int:
        """What the frame's height and width must be multiples of."""
        return 1

    @property
    def prefers_xla(self) -> bool:
        """Whether XLA makes it faster here. On a CPU, XLA slows many convolutions badly."""
        return False

    @property
    def trains_in_xla(self) -> bool:
        """The same for its gradients."""
        return self.prefers_xla

    @property
    def stochastic(self) -> bool:
        """Whether the prediction depends on the noise."""
        return False

    @property
    def pictures(self) -> dict[str, Picture]:
        """What `explain` adds to the outputs of `infer`."""
        return {}

    def build_for(self, data: Description) -> None:
        """Creates all weights."""
        self.build((None, data.context, *data.frame_shape))

    def load_pretrained(self) -> None:
        """Is called once the model is built, and only when a run starts from nothing."""

    def groups(self) -> dict[str, list[keras.Variable]]:
        """The parameter groups. Each has its own optimiser; a step updates them in this order."""
        return {"model": self.trainable_variables}

    def loss_terms(self, batch: Batch, step: TrainingStep) -> dict[str, Tensor]:
        """Returns the named terms, each `(B,)`, whose sum `step.group` minimises."""
        raise NotImplementedError

    def infer(self, inputs: Batch, horizon: Tensor, noise: Noise) -> Batch:
        """Returns `prediction` and any extras. `inputs` never holds a target."""
        raise NotImplementedError

    def ensemble(self, inputs: Batch, horizon: Tensor, noise: Noise, samples: int) -> Batch:
        """As `infer` on each clip repeated `samples` times in a row, which is how `noise` runs.

        Override it to do once whatever does not depend on the noise.
        """
        repeated = {name: ops.repeat(value, samples, axis=0) for name, value in inputs.items()}
        return self.infer(repeated, horizon, noise)

    def infer_in_hindsight(self, batch: Batch, context: int) -> Batch:
        """As `infer`, but shown whole clips. It tells how good the best latent would be."""
        raise NotImplementedError

    def explain(self, inputs: Batch, horizon: int, noise: Noise) -> Batch:
        """As `infer`, with a tensor for each of `pictures`."""
        return self.infer(inputs, horizon, noise)


class Predictor(Model):
    """A model whose `prediction` is the `horizon` frames after `inputs["frames"]`."""

    def call(self, frames: Tensor, horizon: int = 1) -> Tensor:
        noise = Noise(ops.zeros(ops.shape(frames)[:1], "int32"))
        return self.infer({"frames": frames}, horizon, noise)["prediction"]
