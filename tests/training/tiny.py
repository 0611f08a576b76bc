"""A recipe that trains in a moment, with noise, augmentation, a schedule and clipping in play."""

import contextlib
import csv
import time

import numpy as np
import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

import vp_keras
from vp_keras.recipes import Recipe

RECIPE = """\
data: {type: moving_mnist, size: [12, 12], context: 2, horizon: 2, held_out_clips: 7}
model: {type: convlstm, filters: 4, layers: 1, kernel_size: 1, patch_size: 2, sampling: scheduled}
train:
  steps: 5
  batch_size: 3
  clip_norm: 0.01
  augment: [flip]
  checkpoint_every: 3
  validate_every: 2
  validate_first: true
  optimizer: {type: adam, learning_rate: {type: cosine, peak: 0.05}}
eval: {metrics: [mse]}
"""


def write_recipe(folder):
    (folder / "tiny.yaml").write_text(RECIPE)
    return folder / "tiny.yaml"


@contextlib.contextmanager
def damaged(recipe, number):
    """That clip of the training does not decode, and later ones are slow to."""
    clips = type(Recipe(recipe).build()[0].data.open().train)
    draw = clips.draw

    def failing(self, wanted, seed):
        if wanted == number:
            raise vp_keras.UserError("7.png is damaged.")
        time.sleep(0.2 * (wanted > number))
        return draw(self, wanted, seed)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(clips, "draw", failing)
        yield


def rows(run):
    return list(csv.DictReader((run / "metrics.csv").read_text().splitlines()))


def latest_state(run):
    """The weights and the optimiser's variables in the last checkpoint."""
    with np.load(max(run.glob("checkpoints/step-*.npz"))) as file:
        return np.concatenate([file[name].ravel() for name in file if name.startswith("arr_")])


def charted_steps(run, part, tag):
    log = EventAccumulator(str(run / "logs" / part), size_guidance={"tensors": 0}).Reload()
    return [event.step for event in log.Tensors(tag)]


def assert_same_run(ours, theirs):
    assert np.array_equal(latest_state(ours), latest_state(theirs))
    for name in ("metrics.csv", "scores.json"):
        assert (ours / name).read_bytes() == (theirs / name).read_bytes(), name
    np.testing.assert_equal(*(vp_keras.load(run).model.get_weights() for run in (ours, theirs)))


def assert_close_runs(ours, theirs):
    np.testing.assert_allclose(latest_state(ours), latest_state(theirs), atol=1e-5, rtol=0)
    for one, other in zip(rows(ours), rows(theirs), strict=True):
        numbers = ([float(row[name] or 0) for name in one] for row in (one, other))
        np.testing.assert_allclose(*numbers, rtol=1e-4)
