import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

from tests import openstl_vectors
from tests.layers.reference import assert_close
from tests.models import tiny
from vp_keras.layers import forced_algorithm
from vp_keras.testing import jax_process


def test_jax_gives_the_same_forecasts_noise_and_gradients(tmp_path):
    pytest.importorskip("jax")
    from tests.backend import jax_results

    subprocess.run(
        [sys.executable, "-m", jax_results.__name__, tmp_path / "results.npz"],
        cwd=Path(__file__).parents[2],
        env=os.environ | jax_process.ENVIRONMENT,
        check=True,
        timeout=300,
    )
    results = np.load(tmp_path / "results.npz")
    assert results["backend"] == "jax"
    for name in ("predrnnpp", "mim_ln"):
        assert_close(results[name], openstl_vectors.load(name)[2], 1e-4)
    np.testing.assert_array_equal(results["noise"], jax_results.draws())
    values, traces = results["compiled_calls"].T
    assert values.tolist() == [6, 15, 20, 80]
    assert traces[0] == traces[2] < traces[3]
    assert results["with_gpu_options"].tolist() == [8, 12]
    with forced_algorithm("direct"):
        expected = tiny.loss_and_gradients(jax_results.model_to_train())
    for index, value in enumerate(expected):
        assert_close(results[f"arr_{index}"], value, 1e-4)


RECIPE = """
data: {type: arrays, path: clips.npy, axes: NTHWC, context: 1, horizon: 1}
model: {type: convlstm, filters: 2, layers: 1, kernel_size: 1, patch_size: 1}
train: {augment: [flip, lighting]}
eval: {metrics: [mse]}
"""


def test_components_load_and_a_model_learns_without_tensorflow_or_video_libraries(tmp_path):
    pytest.importorskip("jax")
    np.save(
        tmp_path / "clips.npy", np.random.default_rng(0).integers(0, 256, (10, 2, 4, 4, 1), "u1")
    )
    (tmp_path / "recipe.yaml").write_text(RECIPE)
    printed = subprocess.check_output(
        [sys.executable, "-P", Path(__file__).with_name("without_tensorflow.py")],
        cwd=tmp_path,
        env=os.environ | jax_process.ENVIRONMENT,
        timeout=300,
    )
    results = json.loads(printed)
    first, second = results["losses"]
    assert second < first == pytest.approx(results["mse"], rel=1e-4)


def test_the_manual_lists_every_dependency_but_tensorflow():
    root = Path(__file__).parents[2]
    needs = tomllib.loads((root / "pyproject.toml").read_text())["project"]["dependencies"]
    listed = re.search(r"'jax\[\w+]'(.+?)\npip", (root / "docs/gpu.md").read_text("utf-8"), re.S)[1]
    names = {re.match(r"[\w.-]+", each)[0] for each in needs} - {"tensorflow", "tensorboard"}
    assert set(listed.replace("\\", "").split()) == names
