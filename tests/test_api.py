import numpy as np
import pytest

import vp_keras
from tests.samples import sliding_bar
from vp_keras.data import Sequence, Span, Splits, Windows
from vp_keras.evaluation.inference import Inference
from vp_keras.evaluation.scoring import score
from vp_keras.metrics import MSE
from vp_keras.recipes.sections import Eval

pytestmark = pytest.mark.usefixtures("direct_convolution")


@pytest.fixture(scope="module")
def run(trained):
    return vp_keras.load(trained / "run")


def test_integers_floats_batches_and_longer_inputs_agree(run):
    frames = sliding_bar(7)
    expected = run.predict(frames[-3:] / 255)
    for same in (frames, frames.astype("uint16") * 257, frames.astype("int64")):
        np.testing.assert_allclose(run.predict(same), expected, atol=1e-6)
    batch = np.stack([sliding_bar(7, start) for start in range(17)])
    np.testing.assert_allclose(run.predict(batch)[[0, 6, 12]], [expected] * 3, atol=1e-4)


def test_clipping_can_be_turned_off(run):
    free = run.predict(sliding_bar(3), clip=False)
    assert free.min() < 0
    np.testing.assert_allclose(run.predict(sliding_bar(3)), free.clip(0, 1), atol=1e-6)


@pytest.mark.parametrize(
    ("frames", "message"),
    [
        (np.zeros((3, 14, 18)), r"not \(T, H, W, 1\)"),
        (np.zeros((3, 14, 18, 3)), r"not \(T, H, W, 1\)"),
        (np.full((3, 14, 18, 1), np.nan), "NaN"),
        (sliding_bar(3).astype("float32"), "from 0 to 255"),
    ],
)
def test_bad_frames(run, frames, message):
    with pytest.raises(vp_keras.UserError, match=message):
        run.predict(frames)


def test_replacing_the_targets_with_noise_changes_no_forecast(run):
    forecasts = []

    class Recording(MSE):
        def __call__(self, y_true, y_pred, data_range):
            forecasts.append(y_pred)
            return super().__call__(y_true, y_pred, data_range)

    clean = (sliding_bar(6) / 255).astype("float32")
    noisy = np.concatenate([clean[:3], np.random.default_rng(0).random((3, 14, 18, 1), "float32")])
    errors = []
    for clip in (clean, noisy):
        clips = Windows("test", [Sequence("a", Span("a", 0, 6), lambda a, b, c=clip: c)], 6, 6)
        scored = score(run._inference, Splits(run.data, clips, clips, clips), Eval([Recording()]))
        errors.append(scored.scores["metrics"]["mse"])
    assert np.array_equal(forecasts[:2], forecasts[2:])
    assert errors[1] > errors[0]


def test_scores_are_per_frame_means_whatever_the_batch_size(run):
    frames = np.random.default_rng(0).random((42, 14, 18, 1), "float32")
    clips = Windows("test", [Sequence("a", Span("a", 0, 42), lambda a, b: frames[a:b])], 6, 6)
    each = frames.reshape(7, 6, 14, 18, 1)
    expected = np.square(run.predict(each[:, :3]) - each[:, 3:]).mean(axis=(0, 2, 3, 4))
    for batch_size in (1, 4):
        splits = Splits(run.data, clips, clips, clips)
        scores = score(Inference(run.model, batch_size), splits, Eval([MSE()])).scores
        assert scores["by_lead"]["mse"] == pytest.approx(expected, rel=1e-4)
        assert scores["protocol"]["clips"] == 7


def test_a_longer_horizon_can_be_scored(run):
    assert len(run.evaluate("data.horizon=8", "eval.metrics=psnr")["by_lead"]["psnr"]) == 8


def test_data_in_other_units_comes_back_in_them(tmp_path):
    np.save(tmp_path / "a.npy", np.stack([sliding_bar(4, s) / 255 * 60 - 10 for s in range(4)]))
    data = {"type": "arrays", "path": tmp_path / "a.npy", "axes": "NTHWC", "range": [-10, 50]}
    model = {"type": "convlstm", "filters": 2, "layers": 1, "kernel_size": 7, "residual": True}
    recipe = {"data": data | {"context": 2, "horizon": 2}, "model": model}
    changes = "train.steps=1", "train.optimizer.learning_rate=1e-9"
    run = vp_keras.train(recipe, *changes, output=tmp_path / "run")
    assert run.data.range == (-10, 50)
    stored = np.arange(-10, 30).reshape(2, 4, 5, 1)
    np.testing.assert_allclose(run.predict(stored), [stored[1]] * 2, atol=1e-4)


def test_other_data_is_scored_at_the_runs_lengths(run, tmp_path):
    np.save(tmp_path / "a.npy", sliding_bar(70))
    scores = run.evaluate("data.type=arrays", f"data.path={tmp_path}", "data.axes=THWC")
    assert (scores["protocol"]["context"], scores["protocol"]["horizon"]) == (3, 3)


def test_a_run_knows_the_files_that_must_not_be_overwritten(run, trained):
    assert run.depends_on(trained / "clips" / "0.mkv")
    assert not run.depends_on(trained / "recipe.yaml")
