import numpy as np
import pytest
from scipy import special

from benchmarks.slots import matched
from vp_keras import UserError
from vp_keras.description import Description, Field
from vp_keras.metrics import CSI, PSNR, measure
from vp_keras.metrics.tally import Scheme, Tally
from vpk_dive.metrics import BCESum, Imputation, LabelAccuracy, Prediction, Reconstruction

PLAIN = Description.of_frames((2, 2, 1), context=3, horizon=1)
SCORING = {"complete": Field((None, 2, 2, 1), "scoring"), "visibility": Field((None, 2), "scoring")}
DATA = Description(PLAIN.fields | SCORING, 3, 1)
COMPLETE = np.full((4, 2, 2, 1), 0.5)
FRAMES = COMPLETE * np.reshape([1, 0, 1, 1], (4, 1, 1, 1))


def scored(metric, frames=FRAMES, visibility=None, **outputs):
    tally, outputs = Tally(Scheme([metric], DATA)), {k: np.array([v]) for k, v in outputs.items()}
    if "said" in outputs:
        outputs["visibility"] = outputs.pop("said")
    fields = {"complete": COMPLETE, "visibility": np.array(visibility)}
    tally.add(
        frames[:3], frames[3:], np.reshape([0.0, 0, 0.25, 0.25], (1, 1, 2, 2, 1)), fields, outputs
    )
    return {name: score.value for name, score in tally.scores().items()}


def test_bce_is_summed_over_a_frame_with_its_forecast_clipped():
    truth, forecast = np.random.default_rng(0).random((2, 2, 3, 4, 4, 1))
    forecast[0, 0, 0] = 0
    chance = forecast.clip(1e-4, 1 - 1e-4)
    expected = -special.xlogy(truth, chance) - special.xlogy(1 - truth, 1 - chance)
    assert measure([BCESum()], truth, forecast)["bce_sum"].value == pytest.approx(
        expected.sum() / 6
    )


def test_each_score_compares_its_own_frames():
    drawn = np.full((3, 2, 2, 1), 0.4)
    assert scored(Imputation(), imputed=drawn) == {"imputed_mse_sum": pytest.approx(0.04)}
    assert scored(Imputation("redrawn", metric=PSNR()), redrawn=drawn) == {
        "redrawn_psnr": pytest.approx(20)
    }
    assert scored(Reconstruction(), reconstruction=drawn) == {
        "reconstruction_mse_sum": pytest.approx((0.04 + 0.64 + 0.04) / 3)
    }
    assert scored(Prediction(first_row=1)) == {"prediction_mse_sum": 0.125}
    assert scored(Imputation(), COMPLETE, imputed=drawn) == {"imputed_mse_sum": None}


def test_a_frame_with_no_data_is_scored_as_imputed_but_not_as_reconstructed():
    frames, drawn = np.where(FRAMES, FRAMES, np.nan), np.full((3, 2, 2, 1), 0.4)
    for metric in (Imputation(), Reconstruction()):
        (score,) = scored(metric, frames, imputed=drawn, reconstruction=drawn).values()
        assert score == pytest.approx(0.04)


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ([[1, 1], [1, 0], [0, 1]], 1.0),
        ([[1, 1], [1, 1], [1, 1]], 0.5),
        ([[0.9, 0.2], [0.6, 0.4], [0.7, 0.8]], (1 / 2 + 3 / 4) / 2),
    ],
)
def test_labels_are_matched_to_objects_and_balanced(said, expected):
    truth = [[1, 1, np.nan], [0, 1, np.nan], [1, 0, np.nan], [1, 1, np.nan]]
    assert scored(LabelAccuracy(), visibility=truth, said=said) == {"label_accuracy": expected}


def test_what_cannot_be_scored_is_refused():
    for metric, message in [
        (Imputation(), "data.damage"),
        (LabelAccuracy(), "visibility"),
        (Prediction(first_row=2), "row 2 of 2"),
    ]:
        with pytest.raises(UserError, match=message):
            Scheme([metric], PLAIN)
    with pytest.raises(UserError, match="each frame alone"):
        Reconstruction(CSI())
    with pytest.raises(UserError, match="a slot for each of the 2"):
        scored(LabelAccuracy(), visibility=np.ones((4, 2)), said=np.ones((3, 1)))


def test_only_slots_with_a_digit_each_are_separated():
    digits = np.eye(2).reshape(2, 1, 1, 2).repeat(2, axis=1)
    swapping = np.stack([digits[:, 0], digits[::-1, 1]], axis=1)
    np.testing.assert_allclose(matched(digits[::-1] / 2, digits), [[1, 1], [0.5, 0.5]])
    np.testing.assert_allclose(matched(np.ones_like(digits), digits)[0], 0.5)
    np.testing.assert_allclose(matched(swapping, digits)[0], 0.5)
