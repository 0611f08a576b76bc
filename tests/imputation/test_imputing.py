"""Imputation, extra outputs and overlays, through a model whose answers can be worked out."""

import json

import numpy as np
import pytest
import tensorflow as tf
from keras import ops
from PIL import Image

import vp_keras
from tests.samples import vpk
from tests.testing.installing import installed
from vp_keras import UserError
from vp_keras.metrics import Metric
from vp_keras.models import Picture, Predictor
from vp_keras.pictures import overlays

CONTEXT, SHAPE = 4, (6, 12, 1)  # The model pads it to 8×16.
ENTRY_POINTS = {
    "vp_keras.models": {"toy_marker": "tests.imputation.test_imputing:Marker"},
    "vp_keras.metrics": {
        "toy_added": "tests.imputation.test_imputing:Added",
        "toy_absent": "tests.imputation.test_imputing:Absent",
    },
}


class Marker(Predictor):
    """Imputes by adding a hundredth of each frame's place in the context."""

    multiple = 8
    frame_outputs = ("imputed",)
    hindsight = "shown_the_future"

    @property
    def pictures(self):
        return {"box": Picture("boxes", "A box."), "arrow": Picture("arrows", "An arrow.")}

    def build(self, shape):
        self.shift = self.add_weight(shape=(), initializer="zeros")

    def loss_terms(self, batch, step):
        return {"none": 0 * self.shift * batch["frames"][:, 0, 0, 0, 0]}

    def infer(self, inputs, horizon, noise):
        frames = inputs["frames"] + self.shift
        places = ops.cast(ops.arange(ops.shape(frames)[1]), "float32")
        imputed = frames + places[:, None, None, None] / 100
        return {"prediction": ops.repeat(frames[:, -1:], horizon, 1), "imputed": imputed}

    def infer_in_hindsight(self, batch, context):
        return {"prediction": batch["frames"][:, context:], "imputed": batch["frames"][:, :context]}

    def explain(self, inputs, horizon, noise):
        box = ops.array([[[[3 / 16, 1 / 8, 9 / 16, 5 / 8, 1]]]])
        arrow = ops.array([[[0, 6 / 16, 3 / 8, 1, 6 / 16, 3 / 8, 1]]])
        return self.infer(inputs, horizon, noise) | {"box": box, "arrow": arrow}


class Added(Metric):
    name, reads = "toy_added", ("imputed",)

    def frame_scores(self, case):
        added = case.outputs["imputed"] - case.fields["frames"][:CONTEXT]
        return added[:, -1:].mean((2, 3, 4))


class Absent(Added):
    name, reads = "toy_absent", ("centres",)


def clip(length):
    return np.random.default_rng(length).uniform(0.1, 0.9, (length, *SHAPE)).astype("float32")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("marker")
    np.save(folder / "clips.npy", clip(50).round().reshape(10, 5, *SHAPE))
    data = {"type": "arrays", "path": str(folder / "clips.npy"), "axes": "NTHWC", "range": [0, 1]}
    recipe = {
        "data": data | {"context": CONTEXT, "horizon": 1},
        "model": {"type": "toy_marker"},
        "train": {"steps": 1, "batch_size": 2},
        "eval": {"metrics": ["mse", "toy_added"], "baselines": [{"type": "constant", "value": 0}]},
    }
    with installed(tmp_path_factory.mktemp("site"), "toy-marker", ENTRY_POINTS):
        yield vp_keras.train(recipe, output=folder / "run")


# Windows start at every second frame, and the last one ends with the clip.
PLACES = {
    1: [0],
    3: [0, 1, 2],
    4: [0, 1, 2, 3],
    5: [0, 1, 2, 2, 3],
    9: [0, 1, 2, 1, 2, 1, 2, 2, 3],
}


def test_each_frame_comes_from_its_most_central_window_in_python_and_the_export(run, tmp_path):
    signature = tf.saved_model.load(run.export(tmp_path)).signatures["impute"]
    for length, places in PLACES.items():
        clips = np.stack([clip(length), 1 - clip(length)])
        expected = clips + np.reshape(places, (-1, 1, 1, 1)) / 100
        np.testing.assert_allclose(run.impute(clips), expected, atol=1e-6)
        np.testing.assert_allclose(signature(frames=clips)["prediction"], expected, atol=1e-6)


def test_the_command_writes_the_whole_input(run, tmp_path):
    np.save(source := tmp_path / "in.npy", clip(9))
    vpk("predict", run.folder.path, source, "-o", tmp_path / "out.npy", "--impute")
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), run.impute(clip(9)))
    with pytest.raises(UserError, match="takes no --horizon"):
        run.predict_to(source, (), tmp_path / "other.npy", impute=True, horizon=2)


def test_a_model_that_cannot_impute_says_so(run, monkeypatch):
    monkeypatch.setattr(type(run.model.model), "frame_outputs", ())
    with pytest.raises(UserError, match="cannot impute"):
        run.impute(clip(4))


def test_extras_are_scored_for_those_who_give_them(run):
    scores = json.loads(run.folder.scores.read_text())
    others = scores["baselines"]
    assert scores["metrics"]["toy_added"] == pytest.approx(0.03, abs=1e-5)
    assert others["constant_0"]["toy_added"] == pytest.approx(-0.5, abs=0.1)
    assert others["persistence"].keys() == {"mse"}
    assert others["shown_the_future"] == pytest.approx({"mse": 0, "toy_added": 0}, abs=1e-6)
    assert "shown_the_future" not in run.evaluate("eval.hindsight=false")["baselines"]
    with pytest.raises(UserError, match="toy_absent scores `centres`"):
        run.evaluate("eval.metrics=[toy_absent]")


def test_a_metric_of_an_output_that_the_model_lacks_is_refused_before_training(run):
    with pytest.raises(UserError, match="toy_absent scores `centres`"):
        vp_keras.check(run.folder.recipe, "eval.metrics=[toy_absent]")


def test_boxes_and_arrows_are_drawn_in_fractions_of_the_unpadded_frame(run, tmp_path):
    found = run.explain(clip(4), output=tmp_path / "out")
    np.testing.assert_allclose(found["box"], [[[3 / 12, 1 / 6, 9 / 12, 5 / 6, 1]]], atol=1e-6)
    np.testing.assert_allclose(found["arrow"], [[0, 0.5, 0.5, 1, 0.5, 0.5, 1]], atol=1e-6)

    def red_extent(name):
        red = (np.asarray(Image.open(tmp_path / "out" / name)) == overlays.SELECTED).all(-1)
        return [np.ptp(places) for places in np.nonzero(red)]

    # Frames are drawn 60×120, with 4 pixels between them.
    assert red_extent("box.png") == pytest.approx([40, 60], abs=1)
    assert red_extent("arrow.png") == pytest.approx([5, 124], abs=1)
