"""Equal forecasts do not show that training agrees. benchmarks/torch_training.py is the peer."""

import numpy as np
import pytest
from keras.callbacks import LambdaCallback

from tests import openstl_vectors
from tests.layers.reference import assert_close
from vp_keras.backend import on_tensorflow
from vp_keras.data import Clips
from vp_keras.models import InUnits
from vp_keras.recipes import Recipe
from vp_keras.training.trainer import Trainer

CONTEXT = 4


class InOrder(Clips):
    def __init__(self, clips):
        self.clips = clips

    def draw(self, number, seed):
        return {"frames": self.clips[number % len(self.clips)]}


def train(model, batches):
    """Returns the loss of each step of `vpk train`'s trainer."""
    steps, size, length, *frame, _ = batches.shape
    settings = f"data.size={frame}", f"data.horizon={length - CONTEXT}", f"train.batch_size={size}"
    parts, _ = Recipe("convlstm/tiny", [*settings, "train.optimizer.learning_rate=1e-3"]).build()
    for stage in getattr(model, "stages", []):
        stage.drop_path = 0  # The two libraries draw different noise.
    trainer, losses = Trainer(InUnits(model, parts.data.describe()), parts.train), []
    record = LambdaCallback(on_train_batch_end=lambda _, logs: losses.append(float(logs["loss"])))
    trainer.run(trainer.feed(InOrder(np.concatenate(batches)), None), steps, record)
    return np.array(losses)


@pytest.mark.parametrize(
    ("name", "vector"), [("predrnn", "predrnn"), ("tau", "tau"), ("simvp", "simvp_gsta")]
)
def test_twenty_adam_steps_follow_pytorch(name, vector, monkeypatch):
    if name == "tau":  # As at full size, XLA compiles the stretches between its convolutions.
        monkeypatch.setattr(on_tensorflow, "WORTH_FUSING", 0)
    with np.load(openstl_vectors.GOLDEN / "training.npz") as file:
        losses, forecast = file[f"{name}_losses"], file[f"{name}_forecast"]
        horizon = forecast.shape[1]
        batches = file["batches"][:, :, : CONTEXT + horizon] / np.float32(255)
    model, _, _ = openstl_vectors.load(vector)
    np.testing.assert_allclose(train(model, batches), losses, rtol=1e-3)
    # This reads batch norm's running statistics, which the losses do not.
    assert_close(model(batches[0, :, :CONTEXT], horizon=horizon), forecast, 1e-3)
