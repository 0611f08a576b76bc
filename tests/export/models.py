"""Untrained models to export, and the data that they are for."""

import numpy as np
from keras import ops

from tests.layers.reference import randomise
from vp_keras import backend, registry
from vp_keras.description import Description, Field
from vp_keras.encoding import Encoding
from vp_keras.evaluation.inference import Inference
from vp_keras.models import InUnits, Predictor

# Patches of 2 do not divide these frames, and the bounds are not the range.
RADAR = Description.of_frames(
    (7, 9, 1),
    context=3,
    horizon=4,
    range=(-10.0, 60.0),
    pictures=False,
    encoding=Encoding(floor=-5.0),
    bounds=((-5.0, 50.0),),
)
ROBOT = Description(
    {
        "frames": Field((None, 4, 6, 1), "observed"),
        "actions": Field((None, 2), "known"),
        "states": Field((None, 3), "observed"),
    },
    context=2,
    horizon=3,
)
SIZES = {"filters": 4, "layers": 2, "kernel_size": 3, "patch_size": 2}


class Robot(Predictor):
    """Adds each step's action and noise to the last frame. Only training would read `critic`."""

    needs = ("frames", "actions", "states")
    stochastic = True

    def build(self, frames_shape):
        self.gain = self.add_weight(shape=(), initializer="ones")
        self.critic = self.add_weight(shape=(500_000,), initializer="random_normal")

    def infer(self, inputs, horizon, noise):
        given, last = ops.shape(inputs["frames"])[1], inputs["frames"][:, -1]

        def step(t, frame):
            action = ops.take(inputs["actions"], given - 1 + t, axis=1)
            push = action[:, :1] - action[:, 1:] + noise.fold(t).normal(1)
            frame = frame + 0.05 * self.gain * push[:, None, None]
            return frame, frame

        frames = ops.swapaxes(backend.scan(step, last, horizon, like=last), 0, 1)
        return {"prediction": frames, "position": 100 * inputs["states"][:, -1]}


def wrapped(network, data):
    """Returns what a run holds. The reference is a plain graph, which is quick to make."""
    model = InUnits(network, data)
    inference = Inference(model, 2)
    inference.function = backend.compile_function(model.infer, False)
    return model, inference


def named(name, data=RADAR, **options):
    model, inference = wrapped(registry.load("models", name)(**options), data)
    randomise(model)
    return model, inference


def scans(clips=2, length=3, size=(7, 9)):
    """Radar with a corner that is never seen, and a scan that is lost."""
    frames = np.random.default_rng(1).uniform(-10, 60, (clips, length, *size, 1)).astype("float32")
    frames[0, :, :2, :2] = frames[-1, -1] = np.nan
    return frames


def per_clip(horizon, *seeds):
    return {"horizon": np.full(len(seeds), horizon, "int32"), "seed": np.array(seeds, "int32")}
