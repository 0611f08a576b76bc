"""A stochastic model of a robot's world, with pictures whose values can be worked out."""

import dataclasses

import numpy as np
from keras import ops

from vp_keras.data import Clips, Dataset, Span, Splits
from vp_keras.description import Description, Field
from vp_keras.models import Picture, Predictor

SHAPE = 14, 18, 1  # The model pads it to 16×20.
ENTRY_POINTS = {
    "vp_keras.models": {"toy_robot": "tests.ensembles.toy:Robot"},
    "vp_keras.datasets": {"toy_pushes": "tests.ensembles.toy:Pushes"},
}
RECIPE = {
    "data": {"type": "toy_pushes", "context": 2, "horizon": 3},
    "model": {"type": "toy_robot"},
    "train": {
        "steps": 3,
        "batch_size": 2,
        "validate_every": 1,
        "optimizer": {"learning_rate": 0.1},
    },
    "eval": {"metrics": ["mse"], "batch_size": 4},
}


def push(frames, steps, seed=0):
    random = np.random.default_rng(seed)
    return {
        "frames": random.uniform(0.3, 0.5, (frames, *SHAPE)).astype("float32"),
        "actions": random.uniform(0, 0.1, (steps, 2)).astype("float32"),
        "states": random.uniform(0, 0.1, (frames, 1)).astype("float32"),
    }


class Split(Clips):
    def __init__(self, number, length):
        self.number, self.length, self.spans = number, length, [Span(str(number), 0, length)]

    def __len__(self):
        return 4

    def __getitem__(self, index):
        return push(self.length, self.length, [self.number, index])


class Pushes(Dataset):
    def open(self):
        data = Description.of_frames(SHAPE, context=self.context, horizon=self.horizon)
        robot = {"actions": Field((None, 2), "known"), "states": Field((None, 1), "observed")}
        data = dataclasses.replace(data, fields=data.fields | robot)
        return Splits(data, *(Split(n, self.context + self.horizon) for n in range(3)))


class Robot(Predictor):
    """Adds the last state, each step's action and noise to the last frame.

    Training only widens the noise, so each step makes one sample's error worse.
    """

    needs = ("frames", "actions", "states")
    multiple = 4
    stochastic = True
    fixes_frame_size = False

    @property
    def pictures(self):
        return {
            "masks": Picture("shares", "A frame and its negative.", ("bright", "dark")),
            "change": Picture("signed", "What the next frame adds.", behind=1),
            "coarse/heat": Picture("heat", "Brightness in cells of 4×4."),
            "kernel": Picture("shares", "A corner.", covers_frame=False),
            "copies": Picture("frames", "The forecast, twice."),
        }

    def build(self, shape):
        self.width = self.add_weight(shape=(), initializer="ones")

    def loss_terms(self, batch, step):
        return {"narrowness": 0 * batch["states"][:, 0, 0] - self.width}

    def infer(self, inputs, horizon, noise):
        context = ops.shape(inputs["frames"])[1]
        pushes = inputs["actions"][:, context - 1 : context - 1 + horizon, 0]
        shift = pushes + inputs["states"][:, -1] + self.width * 0.2 * noise.uniform(1)
        return {"prediction": inputs["frames"][:, -1:] + shift[:, :, None, None, None]}

    def explain(self, inputs, horizon, noise):
        future = self.infer(inputs, horizon, noise)["prediction"]
        clip = ops.concatenate([inputs["frames"], future], 1)
        return {
            "prediction": future,
            "masks": ops.concatenate([clip, 1 - clip], -1)[:, 1:],
            "change": clip[:, 1:] - clip[:, :-1],
            "coarse/heat": clip[:, :, ::4, ::4],
            "kernel": future[:, :, :3, :3],
            "copies": ops.concatenate([future, future], -1),
        }
