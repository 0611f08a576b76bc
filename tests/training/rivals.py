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
    """Each group's loss depends on both, and on a field that is a label. Both assign weights."""

    needs = ("frames", "label")
    prefers_xla = False

    def build(self, shape):
        self.critic = self.add_weight(shape=(), initializer="zeros")
        self.maker = self.add_weight(shape=(), initializer="ones")
        zero = {"shape": (), "initializer": "zeros", "trainable": False}
        self.calls = self.add_weight(dtype="int32", aggregation="sum", **zero)
        self.copy = self.add_weight(aggregation="only_first_replica", **zero)
        self.norm = keras.layers.BatchNormalization(momentum=0.75, center=False, scale=False)
        self.norm.build((None, 1))

    def groups(self):
        return {"critic": [self.critic], "artist": [self.maker]}  # Not in alphabetical order.

    def loss_terms(self, batch, step):
        values = self.critic, self.maker, batch["label"], ops.mean(batch["frames"], (1, 2, 3, 4))
        critic, maker, label, brightness = (ops.cast(x, self.compute_dtype) for x in values)
        self.calls.assign_add(1)
        if step.group == "critic":
            for values in (label, maker * label):
                self.norm(values[:, None], training=True)
            return {"game": ops.square(critic - maker * label)}
        self.copy.assign(self.maker)  # No gradient may flow back through it.
        state = self.copy + self.norm.moving_mean[0]
        return {
            "game": critic * maker * brightness,
            "state": state + ops.zeros_like(batch["label"]),
        }


def label(number):
    return 1.0 + number**2 % 7


class Labelled:
    def draw(self, number, seed):
        return {"frames": np.full((1, 2, 2, 1), 0.5, "float32"), "label": np.float32(label(number))}


def trained(strategy, model=Rivals, xla=False, **options):
    """Returns the trainer, and its weights and last losses."""
    settings = Train(Descent(RATE), monitor=None, steps=STEPS, **options)
    with strategy.scope():
        with precision.policy(settings.precision):
            model = InUnits(model(), Description(FIELDS, context=1, horizon=0))
        model.model.prefers_xla = xla
        trainer = Trainer(model, settings)
    history = keras.callbacks.History()
    trainer.run(trainer.feed(Labelled(), augment=None), STEPS, history)
    losses = [history.history[name][0] for name in ("loss", "loss_critic_game", "loss_state")]
    return trainer, [*(v.numpy().item() for v in model.weights), *losses]


def mean_statistics(labels, devices):
    """Of each device in each pass, by its clips. A short device fills up from the pass's first."""
    size = labels.shape[1]
    slots = np.arange(-(-size // devices) * devices).reshape(devices, -1)
    seen, shares = labels[:, slots % size], (slots < size).sum(1) / labels.size
    return np.array([(seen.mean(2) * shares).sum(), (seen.var(2) * shares).sum()])


def by_hand(size, passes, devices, clip_norm=np.inf):
    critic, maker, moving = 0.0, 1.0, np.array([0.0, 1.0])
    for labels in label(np.arange(STEPS * passes * size)).reshape(STEPS, passes, size):
        errors = critic - maker * labels
        critic -= RATE * np.clip(2 * errors.mean(), -clip_norm, clip_norm)
        for values in (labels, maker * labels):
            moving = 0.75 * moving + 0.25 * mean_statistics(values, devices)
        judging, copy = np.square(errors).mean(), maker
        losses = judging + critic * maker * 0.5 + copy + moving[0], judging, copy + moving[0]
        maker -= RATE * np.clip(critic * 0.5, -clip_norm, clip_norm)
    return [critic, maker, 2 * STEPS, copy, *moving, *losses]


def check_steps(strategy):
    """Uneven batches, a device with no clip, and a norm that clips one group but not the other."""
    for size, passes, options in [
        (3, 1, {}),
        (1, 3, {"clip_norm": 4.0, "xla": True}),
        (3, 2, {"clip_norm": 4.0, "precision": "mixed_float16"}),
    ]:
        _, found = trained(strategy, batch_size=size, accumulate=passes, **options)
        devices = strategy.num_replicas_in_sync
        expected = by_hand(size, passes, devices, options.get("clip_norm", np.inf))
        np.testing.assert_allclose(found, expected, rtol=2e-3 if "precision" in options else 2e-6)
