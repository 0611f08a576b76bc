import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf

import vp_keras
from tests.samples import vpk
from vp_keras.description import Description
from vp_keras.evaluation.inference import Inference
from vp_keras.export.writing import export
from vp_keras.models import InUnits
from vpk_mim.model import MIM

pytestmark = pytest.mark.usefixtures("direct_convolution")

WITHOUT_US = """
import sys
for name in ("vp_keras", "vpk_mim", "vpk_predrnn"):
    sys.modules[name] = None
import numpy as np, tensorflow as tf
serve = tf.saved_model.load(sys.argv[1]).signatures["serving_default"]
frames = np.load("frames.npy")
np.savez("served.npz", *(serve(frames=frames[:count])["prediction"] for count in (1, 3)))
"""


def frames(*shape):
    return np.random.default_rng(0).random((*shape, 1), "float32")


@pytest.fixture(scope="module")
def exported(trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    (folder / "9").mkdir()
    assert vpk("export", trained / "run", "-o", folder).stdout == f"{folder / '10'}\n"
    return folder / "10"


def test_it_runs_without_this_package_at_batch_1_and_3(trained, exported, tmp_path):
    np.save(tmp_path / "frames.npy", frames(3, 3, 14, 18))
    subprocess.run([sys.executable, "-c", WITHOUT_US, exported], cwd=tmp_path, check=True)
    expected = vp_keras.load(trained / "run").predict(frames(3, 3, 14, 18))
    one, three = np.load(tmp_path / "served.npz").values()
    np.testing.assert_allclose(one, expected[:1], atol=1e-4)
    np.testing.assert_allclose(three, expected, atol=1e-4)


def test_horizon_context_and_frame_size_are_free(trained, exported):
    forecast = tf.saved_model.load(str(exported)).signatures["forecast"]

    def served(given, horizons):
        per_clip = {"horizon": np.array(horizons, "int32"), "seed": np.zeros(2, "int32")}
        return forecast(frames=given, **per_clip)["prediction"].numpy()

    given = frames(2, 5, 21, 9)
    expected = vp_keras.load(trained / "run").predict(given, 7)
    np.testing.assert_allclose(served(given, [7, 7]), expected, atol=1e-4)
    assert not np.allclose(served(given[:, -2:], [7, 7]), expected, atol=1e-3)
    for horizons in ([7, 6], [0, 0], [10**6] * 2):
        with pytest.raises(tf.errors.InvalidArgumentError, match="horizon must be"):
            served(given, horizons)


def test_per_pixel_weights_fix_the_frame_size_and_a_failed_check_leaves_nothing(tmp_path):
    network = MIM(filters=64, layers=2, kernel_size=3, patch_size=2, equations="openstl")
    model = InUnits(network, Description.of_frames((7, 10, 1), context=2, horizon=2))
    inference = Inference(model, 2)
    saved = export(model, inference, tmp_path / "not a glob [2]").rename(tmp_path / "1")
    (tmp_path / "not a glob [2]").rmdir()
    serve = tf.saved_model.load(str(saved)).signatures
    spec = serve["serving_default"].structured_input_signature[1]["frames"]
    assert spec.shape.as_list() == [None, None, 7, 10, 1]

    def wrong(inputs, horizon):
        return {"prediction": inference(inputs, horizon)["prediction"] + 0.01}

    with pytest.raises(RuntimeError, match="differs from the run"):
        export(model, wrong, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["1"]
