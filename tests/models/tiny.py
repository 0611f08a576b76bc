"""Small models and training steps that the tests of models share."""

import numpy as np
from keras import ops

from tests.layers.reference import normal, randomise
from vp_keras import registry
from vp_keras.backend import Noise
from vp_keras.models import TrainingStep

SIZES = {"filters": 3, "layers": 2, "kernel_size": 3, "patch_size": 2}
CLIPS = normal(2, 5, 6, 4, 1)  # (B, T, H, W, C)


def untrained(name, **options):
    model = registry.load("models", name)(**SIZES | options)
    model.build(CLIPS.shape)
    return model


def random_model(name, **options):
    return randomise(untrained(name, **options))


def training_step(number=0, total=100, context=2, clips=2):
    return TrainingStep(np.int32(number), total, context, Noise(np.arange(clips, dtype="int32")))


def loss_and_gradients(model):
    """Returns the summed loss on `CLIPS`, then its gradient by each weight, on TensorFlow."""
    import tensorflow as tf  # Not at the top, since the JAX process imports this module too.

    with tf.GradientTape() as tape:
        loss = total_loss(model)
    return [loss, *tape.gradient(loss, [weight.value for weight in model.trainable_variables])]


def total_loss(model):
    terms = model.loss_terms({"frames": ops.convert_to_tensor(CLIPS)}, training_step())
    return ops.sum(sum(terms.values()))
