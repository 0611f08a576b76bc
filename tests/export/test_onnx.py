import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from keras import ops

from tests.export.models import ROBOT, SIZES, named, per_clip, scans, wrapped
from tests.samples import vpk
from vp_keras import UserError
from vp_keras.export.writing import export
from vp_keras.models import Predictor


def test_radar_matches_at_any_batch_length_size_and_horizon(tmp_path):
    model, inference = named("mim", **SIZES, norm="channel", residual=True)
    saved = export(model, inference, tmp_path, "onnx")
    session = onnxruntime.InferenceSession(saved / "model.onnx")
    for frames, horizon in (scans(3, 5, (11, 6)), 7), (scans(1, 2, (4, 4)), 1):
        given = {"frames": frames} | per_clip(horizon, *[0] * len(frames))
        expected = model.infer({"frames": frames}, horizon, given["seed"])["prediction"]
        assert 0 < np.isnan(expected).mean() < 0.5
        np.testing.assert_allclose(session.run(None, given)[0], expected, 0, 1e-4 * 70)
    graph = onnx.load(saved / "model.onnx").graph
    (loop,) = (node for node in graph.node if node.op_type == "Loop")
    carried = onnx.helper.get_node_attr_value(loop, "body").input
    shapes = [[axis.dim_value for axis in each.type.tensor_type.shape.dim] for each in carried]
    assert len(shapes) > 10 and not [shape for shape in shapes if shape[:2] == [3, 3]]  # No kernel.
    result = vpk("serve", tmp_path, "--port", 0)
    assert (result.exit_code, "only ONNX" in result.stderr) == (2, True)


class Still(Predictor):
    def __init__(self, change):
        super().__init__()
        self.change = change

    def build(self, frames_shape):
        pass

    def infer(self, inputs, horizon, noise):
        return {"prediction": self.change(inputs["frames"][:, -1:], horizon)}


def test_negative_integers_divide_as_in_python(tmp_path):
    model = Still(lambda last, h: 0 * last + ops.cast(5 + -h // 2 + 2 * (-h % 4), "float32") / 10)
    saved = export(*wrapped(model, ROBOT), tmp_path, "onnx")
    given = {"frames": np.zeros((1, 1, 1, 1, 1), "float32")} | per_clip(7, 0)
    (found,) = onnxruntime.InferenceSession(saved / "model.onnx").run(None, given)
    assert found.item() == pytest.approx((5 - 4 + 2 * 1) / 10)


def test_what_does_not_convert_is_refused_and_leaves_nothing(tmp_path):
    model = Still(lambda last, _: ops.erfinv(last / 2))
    with pytest.raises(UserError, match=r"(?s)does not convert to ONNX.*Erfinv.*SavedModel"):
        export(*wrapped(model, ROBOT), tmp_path, "onnx")
    with pytest.raises(UserError, match="savedmodel or onnx"):
        export(*wrapped(model, ROBOT), tmp_path, "tflite")
    assert not list(tmp_path.iterdir())


def test_a_missing_extra_gives_the_install_command(trained, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tf2onnx", None)
    result = vpk("export", trained / "run", "-o", tmp_path, "--format", "onnx")
    assert (result.exit_code, "pip install 'vp-keras[onnx]'" in result.stderr) == (2, True)
