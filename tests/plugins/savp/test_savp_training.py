"""A SAVP GAN resumes exactly, matches across devices, and exports its noise."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf

import vp_keras
from tests.samples import vpk
from tests.training.tiny import assert_close_runs, assert_same_run

pytestmark = pytest.mark.usefixtures("direct_convolution")

OVERRIDES = (
    "data.size=[8,8]",
    "data.digit_size=4",
    "data.held_out_clips=2",
    "model.variant=gan",  # One discriminator takes half as long to trace.
    "model.pixel_weight=1",
    "model.sampling=inverse_sigmoid",
    "train.steps=4",
    "train.batch_size=2",
    "train.checkpoint_every=2",
    # Adam's usual epsilon would blow the rounding in a gradient of zero up into a whole step.
    "train.optimizer.epsilon=0.01",
    "eval.metrics=[mse]",
)
TWO_DEVICES = """
import sys, vp_keras, tensorflow as tf
(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
from vp_keras.layers import forced_algorithm
with forced_algorithm("direct"):
    vp_keras.train("savp/tiny", *sys.argv[2:], "train.strategy=mirrored", output=sys.argv[1])
"""


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return vp_keras.train("savp/tiny", *OVERRIDES, output=tmp_path_factory.mktemp("savp") / "run")


def test_it_resumes_exactly_on_one_device_and_closely_on_two(unbroken, tmp_path):
    whole = unbroken.folder.path
    for name in ("one", "two"):
        shutil.copytree(whole, tmp_path / name)
        (tmp_path / name / "checkpoints" / "step-000000004.npz").unlink()
    command = [sys.executable, "-c", TWO_DEVICES, tmp_path / "two", *OVERRIDES]
    with (tmp_path / "log").open("w") as log, subprocess.Popen(command, stderr=log) as process:
        vp_keras.train("savp/tiny", *OVERRIDES, output=tmp_path / "one")
    said = (tmp_path / "log").read_text()
    assert process.returncode == 0 and "2 devices" in said and "trained 2 of 4" in said, said
    assert_same_run(tmp_path / "one", whole)
    assert_close_runs(tmp_path / "two", whole)


def test_an_export_repeats_for_a_seed_and_equals_vpk_predict(unbroken, tmp_path):
    frames = np.random.default_rng(0).random((2, 8, 8, 1), "float32")
    np.save(tmp_path / "in.npy", frames)
    paths = unbroken.folder.path, tmp_path / "in.npy", "-o", tmp_path / "out.npy"
    assert vpk("predict", *paths, "--seed", 7, "--horizon", 5).exit_code == 0
    loaded = tf.saved_model.load(str(unbroken.export(tmp_path / "export")))
    seeds, horizons = np.array([7, 8, 7], "int32"), np.full(3, 5, "int32")
    outputs = loaded.signatures["forecast"](
        frames=np.stack([frames] * 3), seed=seeds, horizon=horizons
    )
    first, other, again = outputs["prediction"].numpy()
    np.testing.assert_allclose(again, first, atol=1e-6)
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), first, atol=1e-6)
    assert np.abs(other - first).max() > 1e-4
