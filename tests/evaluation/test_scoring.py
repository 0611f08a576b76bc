import json
import tracemalloc

import numpy as np
import pytest

from vp_keras import UserError
from vp_keras.cli.tables import print_scores
from vp_keras.data import Clips, Splits
from vp_keras.description import Description
from vp_keras.evaluation import Baseline, Constant, Persistence, inference
from vp_keras.evaluation.forecasting import PredictionEvaluation
from vp_keras.evaluation.scoring import score
from vp_keras.metrics import CRPS, CSI, FSS, HSS, MAE, MSE, PSNR, RMSE, SSIM, Frechet, Metric
from vp_keras.recipes.sections import Eval


class Listed(Clips):
    def __init__(self, frames):
        self.frames = frames

    def __len__(self):
        return len(self.frames)

    def __getitem__(self, index):
        return {"frames": self.frames[index]}


class Scripted(inference.Inference):
    """Forecasts with a NumPy function of the last frame and the seed, in place of a model."""

    stochastic, hindsight = True, None

    def __init__(self, data, rule, batch_size):
        self.data, self.rule, self.batch_size, self.batches = data, rule, batch_size, []

    def function(self, inputs, horizon, seeds, clip):
        self.batches.append({name: value.shape for name, value in inputs.items()})
        last = np.nan_to_num(inputs["frames"][:, -1:])
        return {"prediction": self.rule(last, seeds.reshape(-1, 1, 1, 1, 1)).repeat(horizon, 1)}

    def ensemble_function(self, inputs, horizon, seeds, clip):
        repeated = {name: value.repeat(seeds.shape[1], 0) for name, value in inputs.items()}
        return self.function(repeated, horizon, seeds, clip)


def setting(frames, rule=lambda last, seed: last + 1, batch_size=4):
    """Clips of 2 -> 2 frames of radar."""
    facts = {"context": 2, "horizon": 2, "range": (0, 60), "pictures": False, "units": "dBZ"}
    data, clips = Description.of_frames(frames.shape[2:], **facts), Listed(frames)
    return Scripted(data, rule, batch_size), Splits(data, clips, clips, clips)


def rain(clips=7, side=16):
    return np.random.default_rng(0).uniform(0, 50, (clips, 4, side, side, 1)).astype("float32")


def noisy(last, seed):
    return last + 9 * np.sin(seed)


def test_every_forecaster_is_scored_where_truth_and_context_have_data():
    frames = rain(3)
    frames[:, :2, :3] = np.nan  # Never seen in the context.
    frames[:, 1, 5] = np.nan  # Seen, but not in the last frame.
    frames[:, 2:, :, :2] = np.nan
    frames[0, 3] = np.nan
    scores = score(*setting(frames), Eval([MSE()], baselines=[Constant(0)])).scores

    held = np.where(np.isnan(frames[:, 1]), frames[:, 0], frames[:, 1])
    forecasts = {
        "model": np.nan_to_num(frames[:, 1]) + 1,
        "persistence": held,
        "constant_0": 0 * held,
    }
    curves = {"model": scores["by_lead"]} | scores["baselines_by_lead"]
    for name, forecast in forecasts.items():
        errors = np.square(forecast[:, None] - frames[:, 2:])[:, :, 3:, 2:]
        assert curves[name]["mse"] == pytest.approx([errors[:, 0].mean(), errors[1:, 1].mean()])
    assert scores["protocol"]["masked_frames"] == 1
    assert scores["protocol"]["masked_share"] == pytest.approx(1 - 5 * 13 * 14 / (6 * 256))


def test_with_nothing_to_score_every_score_is_null_in_json_and_a_dash_in_tables(capsys):
    metrics = [MSE(), RMSE(), PSNR(), SSIM(), CSI(), FSS(), CRPS()]
    frames = rain(2)
    frames[:, 2:] = np.nan
    scores = score(*setting(frames), Eval(metrics)).scores
    assert set(scores["metrics"].values()) == {None}
    assert json.loads(json.dumps(scores, allow_nan=False)) == scores
    print_scores(scores, by_lead=True)
    lines = capsys.readouterr().out.splitlines()
    assert "Units: dBZ. 100% of pixels are not scored." in lines[0]
    assert lines[2].split() == ["model", *"-" * 8]
    assert max(map(len, lines)) <= 120


def test_a_forecast_of_nan_shows_in_every_score():
    scores = score(
        *setting(rain(), lambda last, seed: last * np.nan), Eval([MSE(), CSI(20)])
    ).scores
    assert np.isnan(list(scores["metrics"].values())).all()
    assert np.isfinite(list(scores["baselines"]["persistence"].values())).all()


def test_batch_size_changes_no_score_and_only_one_shape_is_compiled():
    frames = rain()
    frames[2, :, :9] = np.nan
    settings = Eval([MSE(), RMSE(), SSIM(), CSI(), HSS(), FSS(), CRPS()], samples=3)
    expected = score(*setting(frames, noisy, 1), settings).scores
    for batch_size in (2, 5, 100):
        model, splits = setting(frames, noisy, batch_size)
        assert score(model, splits, settings).scores == expected
        assert len({batch["frames"] for batch in model.batches}) == 1


def test_samples_are_an_ensemble_for_crps_and_are_averaged_by_others():
    frames = np.full((1, 4, 4, 4, 1), 2, "float32")
    members = np.array([0, 1, 3], "float32")
    model, splits = setting(frames, lambda last, seed: 0 * last + members[seed % 3], 2)
    scores = score(model, splits, Eval([CRPS(), MAE()], samples=3)).scores
    assert scores["metrics"] == pytest.approx({"crps": 2 / 3, "mae": 4 / 3, "diversity": 3 / 2})
    assert scores["protocol"]["samples"] == 3


def test_the_protocol_records_convention_units_clipping_and_options():
    settings = Eval([MSE(), SSIM(), CSI()], baselines=[Constant()], convention="openstl", clips=3)
    scores = score(*setting(rain(), lambda last, seed: 0 * last - 5), settings).scores
    protocol = scores["protocol"]
    assert (protocol["convention"], protocol["units"], protocol["clips"]) == ("openstl", "dBZ", 3)
    assert not protocol["clipped"] and protocol["metrics"]["ssim"]["clipped"]
    assert protocol["metrics"]["ssim"]["window"] == "box"
    assert protocol["metrics"]["csi"]["thresholds"] == [20, 30, 40]
    assert protocol["metrics"]["csi"]["leads"] == "pooled"
    assert protocol["baselines"] == {"persistence": {}, "constant": {"value": None}}
    assert scores["metrics"]["mse"] == pytest.approx(np.square(rain()[[0, 2, 4], 2:] + 5).mean())


@pytest.mark.parametrize(("with_context", "length"), [(False, 2), (True, 4)])
def test_a_score_of_whole_clips_has_no_curve(with_context, length, capsys):
    def embed(clips):
        assert clips.shape[1] == length
        return clips.mean((1, 2, 3))

    frames = rain(1, 4) * 0 + np.arange(5, dtype="float32").reshape(5, 1, 1, 1, 1)
    scores = score(*setting(frames), Eval([Frechet(embed, with_context), MSE()])).scores
    # The forecast is 1 too high in two frames, and [-1, 1] spans 60.
    assert scores["metrics"]["frechet"] == pytest.approx((2 / length / 30) ** 2, rel=1e-3)
    assert list(scores["by_lead"]) == ["mse"]
    print_scores(json.loads(json.dumps(scores)), by_lead=True)
    assert capsys.readouterr().out.count("frechet") == 1


def test_the_constant_is_the_mean_of_a_bounded_number_of_training_clips():
    frames = np.tile(np.array([10, 30], "float32"), (1000, 4, 2, 2, 1))
    frames[:, :, 0] = np.nan
    read = []

    class Counting(Listed):
        def __getitem__(self, index):
            read.append(index)
            return super().__getitem__(index)

    baseline = Constant()
    baseline.fit(Counting(frames), setting(frames)[0].data)
    assert np.array_equal(baseline({"frames": frames[:1]}, 3), np.tile([10, 30], (1, 3, 2, 2, 1)))
    assert len(read) == 256


def test_baselines_see_only_the_context_and_are_scored_once():
    seen = []

    class Spy(Persistence):
        def __call__(self, inputs, horizon):
            seen.append(inputs["frames"].shape[1])
            return super().__call__(inputs, horizon)

    model, splits = setting(rain())
    evaluation = PredictionEvaluation(
        model, splits, Eval([MSE()], baselines=[Persistence(), Spy()])
    )
    first = evaluation.run().scores
    model.rule = noisy
    second = evaluation.run().scores
    assert seen == [2] * 7
    assert first["baselines"] == second["baselines"]
    assert list(first["baselines"]) == ["persistence", "spy"]
    assert second["metrics"] == score(model, splits, Eval([MSE()])).scores["metrics"]
    assert second["metrics"] != first["metrics"]


def test_faulty_or_repeated_baselines_are_named():
    class Holes(Baseline):
        def __call__(self, inputs, horizon):
            return inputs["frames"] * np.nan

    with pytest.raises(UserError, match="baseline holes must give"):
        score(*setting(rain()), Eval([MSE()], baselines=[Holes()]))
    with pytest.raises(UserError, match="constant is taken"):
        score(*setting(rain()), Eval([MSE()], baselines=[Constant(), Constant()]))


def test_a_metric_that_knows_nothing_of_masks_scores_the_whole_frames(capsys):
    class Worst(Metric):
        name = "worst"

        def __init__(self, power: int = 1):
            self.power = power

        def __call__(self, y_true, y_pred, data_range):
            return abs(y_true - y_pred).max((2, 3, 4)) ** self.power / data_range

    frames = rain(3)
    frames[0, 2:, 0, 0] = np.nan
    scores = score(*setting(frames), Eval([Worst()])).scores
    expected = abs(frames[1:, 2:] - frames[1:, 1:2] - 1).max((2, 3, 4)).mean() / 60
    assert scores["metrics"]["worst"] == pytest.approx(expected)
    assert scores["protocol"]["counts"]["model"] == {"worst_skipped_frames": 2}
    print_scores(scores, by_lead=False)
    assert "worst leaves out 2 frames" in capsys.readouterr().out
    with pytest.raises(UserError, match="two different metrics named worst"):
        score(*setting(frames), Eval([Worst(), Worst(2)]))


def test_memory_does_not_grow_with_the_number_of_large_clips(monkeypatch):
    class Fresh(Listed):
        def __getitem__(self, index):
            return {"frames": self.frames[index].copy()}

    monkeypatch.setattr(inference, "BATCH_VALUES", 2**21)
    peaks = []
    for count in (4, 16):
        frames = np.broadcast_to(rain(1, 660), (count, 4, 660, 660, 1))
        model, splits = setting(frames, batch_size=16)
        model.stochastic = False
        splits = Splits(model.data, *[Fresh(frames)] * 3)
        tracemalloc.start()
        score(model, splits, Eval([MSE()]))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]
