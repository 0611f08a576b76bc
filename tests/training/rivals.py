"""A model of two parameter groups whose updates can be worked out by hand."""

import keras
import numpy as np
from keras import ops

from vp_keras.description import Description, Field
from vp_keras.models import InUnits, Model
from vp_keras.optimizers import Optimizer
from vp_keras.recipes.sections import Train
from vp_keras.training import precision
from vp_keras.training.trainer import Trainer

FIELDS = {"frames": Field((None, 2, 2, 1), "observed"), "label": Field((), "target")}
RATE, STEPS = 0.1, 3


class Descent(Optimizer):
    def make(self, total):
        return keras.optimizers.SGD(self.rate(total))


class Rivals(Model):
    """Each group's loss depends on both, and on a field that is a label."""

    needs = ("frames", "label")

    def build(self, shape):
        self.critic = self.add_weight(shape=(), initializer="zeros")
        self.maker = self.add_weight(shape=(), initializer="ones")

    def groups(self):
        return {"critic": [self.critic], "maker": [self.maker]}

    def loss_terms(self, batch, step):
        values = self.critic, self.maker, batch["label"], ops.mean(batch["frames"], (1, 2, 3, 4))
        critic, maker, label, brightness = (ops.cast(x, self.compute_dtype) for x in values)
        if step.group == "critic":
            return {"judging": ops.square(critic - maker * label)}
        return {"fooling": critic * maker * brightness}


def label(number):
    return 1.0 + number**2 % 7


class Labelled:
    def draw(self, number, seed):
        return {"frames": np.full((1, 2, 2, 1), 0.5, "float32"), "label": np.float32(label(number))}


def trained(strategy, **options):
    """Returns the trainer, and its critic, maker and last loss."""
    settings = Train(Descent(RATE), monitor=None, steps=STEPS, **options)
    with strategy.scope():
        with precision.policy(settings.precision):
            model = InUnits(Rivals(), Description(FIELDS, context=1, horizon=0))
        trainer = Trainer(model, settings)
    batches = trainer.batches(Labelled(), augment=None)
    logs = trainer.fit(batches, steps_per_epoch=STEPS, shuffle=False, verbose=0).history
    return trainer, [*(float(v.numpy()) for v in model.variables), logs["loss"][0]]


def by_hand(clips, clip_norm=np.inf):
    critic, maker = 0.0, 1.0
    for step in range(STEPS):
        errors = critic - maker * label(step * clips + np.arange(clips))
        critic -= RATE * np.clip(2 * errors.mean(), -clip_norm, clip_norm)
        loss = np.square(errors).mean() + critic * maker * 0.5
        maker -= RATE * np.clip(critic * 0.5, -clip_norm, clip_norm)
    return [critic, maker, loss]


def check_steps(strategy):
    """Uneven batches, a device with no clip, and a norm that clips one group but not the other."""
    for size, passes, options in [
        (3, 1, {}),
        (1, 3, {"clip_norm": 4.0}),
        (3, 2, {"clip_norm": 4.0, "precision": "mixed_float16"}),
    ]:
        _, found = trained(strategy, batch_size=size, accumulate=passes, **options)
        expected = by_hand(size * passes, options.get("clip_norm", np.inf))
        np.testing.assert_allclose(found, expected, rtol=2e-3 if "precision" in options else 1e-6)
