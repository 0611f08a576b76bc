import numpy as np
import pytest
from pysteps.verification import detcatscores, spatialscores

from tests.metrics.example import headlines, squares
from vp_keras import UserError
from vp_keras.metrics import CSI, FAR, FSS, HSS, POD, BalancedMAE, BalancedMSE, Bias, measure

RANGE = (0, 60)


def fields():
    """A forecast that is too wet, so that misses and false alarms differ; and some no-data."""
    random = np.random.default_rng(0)
    truth = random.uniform(0, 45, (3, 2, 21, 26, 1))
    forecast = (truth + random.normal(5, 9, truth.shape)).clip(*RANGE)
    truth[:, :, :4, :9] = np.nan
    return truth, forecast


def test_worked_example():
    metrics = [CSI(0.5), POD(0.5), FAR(0.5), HSS(0.5), FSS([1, 5], thresholds=0.5)]
    found = headlines(metrics, *squares())
    names = "csi", "pod", "far", "hss", "fss_0.5_1px", "fss_0.5_5px"
    expected = [0.617978, 0.763889, 0.236111, 0.725253, 0.763889, 0.912870]
    assert [found[name] for name in names] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("metric", [CSI, POD, FAR, Bias, HSS])
def test_counts_match_pysteps_on_the_observed_pixels(metric):
    truth, forecast = fields()

    def oracle(threshold, lead=slice(None)):
        kept = ~np.isnan(truth[:, lead])
        pair = forecast[:, lead][kept], truth[:, lead][kept]
        return detcatscores.det_cat_fct(*pair, threshold, metric.name)[metric.name.upper()]

    pooled = measure([metric([20, 35])], truth, forecast, RANGE)
    assert pooled[f"{metric.name}_35"].value == pytest.approx(oracle(35))
    assert pooled[f"{metric.name}_35"].by_lead == pytest.approx([oracle(35, 0), oracle(35, 1)])
    assert pooled[metric.name].value == pytest.approx((oracle(20) + oracle(35)) / 2)
    averaged = headlines([metric(35, leads="averaged")], truth, forecast, RANGE)[metric.name]
    assert averaged == pytest.approx((oracle(35, 0) + oracle(35, 1)) / 2, rel=1e-9)


@pytest.mark.parametrize("scale", [1, 4, 5, 60])
def test_fss_matches_pysteps(scale):
    truth, forecast = fields()
    oracle = spatialscores.fss_init(35, scale)
    for at in np.ndindex(3, 2):
        masked = np.where(np.isnan(truth[at]), np.nan, forecast[at])
        spatialscores.fss_accum(oracle, masked[..., 0], truth[at][..., 0])
    found = headlines([FSS([3, scale], thresholds=[20, 35])], truth, forecast, RANGE)
    assert found[f"fss_35_{scale}px"] == pytest.approx(spatialscores.fss_compute(oracle))


def test_clips_are_pooled_not_averaged():
    truth, forecast = np.zeros((2, 2, 1, 1, 100, 1))
    truth[0, ..., 0, :] = forecast[0, ..., 0, :] = 1
    truth[1, ..., :55, :] = forecast[1, ..., 45:, :] = 1
    assert headlines([CSI(1)], truth, forecast)["csi"] == pytest.approx(11 / 101)


def test_a_value_stored_as_the_threshold_is_an_event():
    frames = np.full((1, 1, 2, 2, 1), 0.7, "float32")
    assert headlines([CSI(0.7)], frames, frames)["csi"] == 1


def test_a_threshold_that_nothing_reaches_is_undefined_and_leaves_the_mean():
    found = headlines([CSI([0.5, 2])], *squares())
    assert found == {"csi": 110 / 178, "csi_0.5": 110 / 178, "csi_2": None}


def test_thresholds_have_defaults_only_in_known_units():
    assert list(measure([CSI()], *fields(), RANGE, units="dBZ")) == [
        *("csi", "csi_20", "csi_30", "csi_40")
    ]
    with pytest.raises(UserError, match=r"csi needs `thresholds`.*0 to 60"):
        measure([CSI()], *fields(), RANGE)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: [CSI([])], "one or more different"),
        (lambda: [CSI([20, 20.0])], "one or more different"),
        (lambda: [CSI(20), CSI(30)], "two different metrics named csi"),
        (lambda: [BalancedMSE([2, 1], [1, 2, 3])], "must rise"),
        (lambda: [BalancedMSE([20])], "need 2, not 5"),
    ],
)
def test_bad_options(build, message):
    with pytest.raises(UserError, match=message):
        measure(build(), *fields(), RANGE)


def test_the_best_bias_is_the_nearest_to_one():
    assert sorted([2, 0.5, 1.1], key=Bias().badness) == [1.1, 0.5, 2]


def test_balanced_errors_weigh_by_the_true_rain_rate():
    # By HKO-7's relation, 2, 5, 10 and 30 mm/h are 22.37, 28.58, 33.27 and 40.72 dBZ.
    values = [22.3, 22.4, 28.5, 28.6, 33.2, 33.3, 40.7, 40.8, np.nan]
    truth = np.reshape(values, (1, 1, 3, 3, 1))
    found = headlines([BalancedMSE(), BalancedMAE()], truth, truth - 7, (-10, 60), units="dBZ")
    weight = 1 + 2 + 2 + 5 + 5 + 10 + 10 + 30
    assert found == pytest.approx({"b_mse": weight * 0.01, "b_mae": weight * 0.1})
