"""Runs transforms as training does, on copies of one clip."""

import importlib.util
import os

import numpy as np
import pytest

from vp_keras.data.stream import training_batches
from vp_keras.description import Description, Field


class Copies:
    def __init__(self, clip):
        self.clip = clip

    def draw(self, number, seed):
        return self.clip


def described(clip, **facts):
    """A field with an even number of axes, but not none, starts with time."""

    def field(value):
        timed = value.ndim in (2, 4)
        shape = (None, *value.shape[1:]) if timed else value.shape
        return Field(shape, "observed" if timed else "known", value.dtype.name)

    fields = {name: field(np.asarray(value)) for name, value in clip.items()}
    return Description(fields, context=len(clip["frames"]) - 1, horizon=1, **facts)


def augmented(clip, *transforms, count=8, seed=0, step=0, **facts):
    data = described(clip, **facts)
    batches = training_batches(Copies(clip), data, count, seed, step, list(transforms))
    return next(batches.as_numpy_iterator())


def extra(module):
    """Marks tests that need an extra. With VPK_REQUIRE_EXTRAS set, they fail without it."""
    missing = not importlib.util.find_spec(module) and not os.environ.get("VPK_REQUIRE_EXTRAS")
    return pytest.mark.skipif(missing, reason=f"needs {module}, which `make test-extras` installs")
