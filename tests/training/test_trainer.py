"""The shared step, on models of other kinds than the recurrent predictors."""

import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf
from keras import ops

from vp_keras import load
from vp_keras.description import Description, Field
from vp_keras.models import InUnits, Model
from vp_keras.optimizers import Optimizer
from vp_keras.recipes.sections import Train
from vp_keras.training.trainer import Trainer


class Descent(Optimizer):
    def make(self, total):
        return tf.keras.optimizers.SGD(self.rate(total))


class Rivals(Model):
    """Two parameter groups, each with a loss that depends on both, and a field that is a label."""

    needs = ("frames", "label")

    def build(self, shape):
        self.critic = self.add_weight(shape=(), initializer="zeros")
        self.maker = self.add_weight(shape=(), initializer="ones")

    def groups(self):
        return {"critic": [self.critic], "maker": [self.maker]}

    def loss_terms(self, batch, step):
        if step.group == "critic":
            return {"judging": ops.square(self.critic - self.maker * batch["label"])}
        brightness = ops.mean(batch["frames"], axis=(1, 2, 3, 4))
        return {"fooling": self.critic * self.maker * brightness}


def test_groups_are_updated_in_turn_each_by_its_own_loss():
    fields = {"frames": Field((None, 2, 2, 1), "observed"), "label": Field((), "target")}
    model = Rivals()
    settings = Train(Descent(0.1), monitor=None, steps=1, batch_size=2)
    trainer = Trainer(InUnits(model, Description(fields, context=1, horizon=0)), settings)
    batch = {"id": [0, 1], "frames": tf.fill((2, 1, 2, 2, 1), 0.5), "label": [1.0, 3.0]}
    logs = trainer.fit(tf.data.Dataset.from_tensors(batch), shuffle=False, verbose=0).history

    # The critic's gradient is -2 mean(label) = -4. The maker's is the new critic times 0.5.
    assert float(model.critic) == pytest.approx(0.4)
    assert float(model.maker) == pytest.approx(1 - 0.1 * 0.4 * 0.5)
    found = [logs[name][0] for name in ("loss_judging", "loss_fooling", "loss")]
    assert found == pytest.approx([5, 0.2, 5.2])


TWO_DEVICES = """
import sys, vp_keras, tensorflow as tf
(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
for strategy in ("single", "mirrored"):
    changes = "train.steps=5", "model.type=convlstm", "model.filters=4", "model.layers=1"
    changes += "model.sampling=scheduled", "train.optimizer.epsilon=1e-4"
    vp_keras.train(sys.argv[1], *changes, f"train.strategy={strategy}", output=strategy)
"""


def test_two_mirrored_devices_train_as_one_does(trained, tmp_path):
    command = [sys.executable, "-c", TWO_DEVICES, trained / "recipe.yaml"]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=300)
    one, two = (load(tmp_path / name).model.get_weights() for name in ("single", "mirrored"))
    for ours, theirs in zip(one, two, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
