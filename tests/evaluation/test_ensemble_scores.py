import json

import numpy as np
import pytest

from tests.evaluation.test_scoring import noisy, rain, setting
from vp_keras import UserError
from vp_keras.cli.tables import print_scores
from vp_keras.description import Description
from vp_keras.evaluation import forecasting
from vp_keras.evaluation.forecasting import PredictionEvaluation
from vp_keras.evaluation.scoring import score
from vp_keras.metrics import CRPS, CSI, MAE, MSE, PSNR, RMSE, SSIM, Diversity, measure
from vp_keras.metrics.tally import Scheme, Tally
from vp_keras.recipes.sections import Eval


def tally_of(metrics, truth, samples):
    """Scores one clip of one-pixel frames."""
    data = Description.of_frames((1, 1, 1), context=0, horizon=len(truth))
    tally = Tally(Scheme(metrics, data), ranks=True)
    truth, samples = (np.array(x, "float32")[..., None, None, None] for x in (truth, samples))
    tally.add(truth[:0], truth, samples)
    return tally


def test_a_sample_is_picked_whole_and_never_frame_by_frame():
    tally = tally_of([MAE()], [0, 0], [[1, 0], [0, 1]])
    assert tally.best_of(2)["mae"] == tally.worst()["mae"] == (0.5, [1, 0])


def test_each_metric_picks_its_own_sample():
    tally = tally_of([MAE(), MSE()], [0, 0], [[0.75, 0], [0.5, 0.5]])
    assert tally.best_of(2) == {"mae": (0.375, [0.75, 0]), "mse": (0.25, [0.25, 0.25])}


def test_rightly_forecasting_no_event_is_best():
    tally = tally_of([CSI(0.5)], [0], [[1], [0]])
    assert (tally.best_of(2)["csi"].value, tally.worst()["csi"].value) == (None, 0)


def test_best_mean_worst_and_diversity_match_numpy_where_there_is_data(capsys):
    frames, count, seed = rain(5), 12, 3
    frames[:, 2:, :4] = np.nan
    settings = Eval([MSE(), PSNR(), RMSE()], samples=count, seed=seed)
    scores = score(*setting(frames, noisy), settings).scores

    seeds = 5 * (seed + np.arange(count))[:, None] + np.arange(5)
    samples = noisy(frames[:, 1:2, 4:], seeds[..., None, None, None, None]).clip(0, 60)
    errors = np.square(samples - frames[:, 2:, 4:]).mean((3, 4, 5))  # (N, B, T)
    ensemble, clips = scores["ensemble"], np.arange(5)
    for name, values, sign in ("mse", errors, 1), ("psnr", 10 * np.log10(3600 / errors), -1):
        order = np.argsort(sign * values.mean(2), axis=0)
        best, worst = values[order[0], clips], values[order[-1], clips]
        for pick, curves in {"best": best, "mean": values.mean(0), "worst": worst}.items():
            assert ensemble["by_lead"][pick][name] == pytest.approx(curves.mean(0))
            assert ensemble[pick][name] == pytest.approx(curves.mean())
        running = sign * np.minimum.accumulate(sign * values.mean(2)).mean(1)
        assert ensemble["best_of"][name] == pytest.approx(running)
        assert scores["metrics"][name] == ensemble["mean"][name]
    assert ensemble["best"]["rmse"] == pytest.approx(ensemble["best"]["mse"] ** 0.5)
    assert scores["metrics"]["diversity"] == pytest.approx(
        abs(np.diff(samples[:11], axis=0)).mean()
    )
    assert scores["baselines"]["persistence"]["diversity"] == 0
    assert "crps" in scores["metrics"] and "crps" not in ensemble["best"]
    assert (scores["protocol"]["seed"], scores["protocol"]["stochastic"]) == (3, True)

    print_scores(json.loads(json.dumps(scores, allow_nan=False)), by_lead=True)
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert lines[3][:4] == ["best", "of", "12", f"{ensemble['best']['mse']:.5g}"]
    assert ["5", *(f"{curve[4]:.5g}" for curve in ensemble["best_of"].values())] in lines


def test_more_samples_only_add_to_the_fewer():
    def scores(samples):
        return score(*setting(rain(), noisy), Eval([MSE()], samples=samples, clips=3)).scores

    curve = scores(9)["ensemble"]["best_of"]["mse"]
    assert curve == sorted(curve, reverse=True) and curve[-1] < curve[0]
    assert scores(4)["ensemble"]["best_of"]["mse"] == curve[:4]
    assert scores(1)["metrics"] == {"mse": curve[0]}


def test_a_deterministic_model_runs_once_and_has_no_diversity(capsys):
    model, splits = setting(rain(4))
    model.stochastic = False
    scores = score(model, splits, Eval([MAE()], samples=50)).scores
    assert sum(batch["frames"][0] for batch in model.batches) == 4
    mae = scores["metrics"]["mae"]
    assert scores["metrics"] == {"mae": mae, "crps": pytest.approx(mae), "diversity": 0}
    assert scores["ensemble"]["best_of"]["mae"] == [mae] * 50
    print_scores(scores, by_lead=True)
    assert "deterministic, so its 50 samples are the same" in capsys.readouterr().out


def test_the_preview_shows_samples_and_their_spread_even_if_one_is_scored():
    frames = np.full((1, 4, 4, 4, 1), 20, "float32")
    evaluation = PredictionEvaluation(
        *setting(frames, lambda last, seed: last + seed), Eval([MAE()])
    )
    assert evaluation.run().scores["metrics"] == {"mae": 0}
    shown = {label: clips[0][-1].mean() for label, clips in evaluation.preview.rows.items()}
    samples = {"sample 1": 20, "sample 2": 21, "sample 3": 22}
    summary = {"mean of 8": 23.5, "spread of 8": np.std(range(8))}
    assert shown == pytest.approx({"truth": 20, "persistence": 20} | samples | summary)


def test_too_many_large_samples_are_refused(monkeypatch):
    monkeypatch.setattr(forecasting, "MAX_ENSEMBLE_BYTES", 3 * 4 * 2 * 16 * 16)
    with pytest.raises(UserError, match="at most 3 can be scored"):
        score(*setting(rain()), Eval([MSE()], samples=4))


def test_diversity_takes_any_distance_between_frames():
    truth, a, b = np.random.default_rng(0).random((3, 1, 2, 12, 12, 1))
    found = measure([Diversity(SSIM()), Diversity(MSE(), pairs=1)], truth, np.stack([a, b, b]))
    assert found["diversity_mse"].value == pytest.approx(np.square(a - b).mean())
    unlike = 1 - measure([SSIM()], a, b)["ssim"].value
    assert found["diversity_ssim"].value == pytest.approx(unlike / 2)
    for unfit in (PSNR(), CSI(), CRPS(), RMSE()):
        with pytest.raises(UserError, match="no distance between two frames"):
            Diversity(unfit)
