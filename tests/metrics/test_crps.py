import numpy as np
import properscoring
import pytest

from tests.metrics.example import headlines
from vp_keras.metrics import CRPS, MAE


@pytest.mark.parametrize(("observed", "expected"), [(2, 2 / 3), (1, 1 / 3), (3, 1)])
def test_worked_example_with_ties(observed, expected):
    members = np.reshape([3.0, 0.0, 1.0], (3, 1, 1, 1, 1, 1))
    found = headlines([CRPS()], np.full((1, 1, 1, 1, 1), observed), members, (0, 3))
    assert found["crps"] == pytest.approx(expected)


def test_it_matches_properscoring_and_the_fair_formula():
    truth, *members = np.random.default_rng(0).random((6, 2, 3, 5, 4, 2))
    members = np.stack(members)
    truth[:, :, 0] = np.nan
    found = headlines([CRPS(), CRPS(fair=True)], truth, members)
    truth, members = truth[:, :, 1:], members[:, :, :, 1:]
    assert found["crps"] == pytest.approx(
        properscoring.crps_ensemble(truth, members, axis=0).mean()
    )
    spread = abs(members[:, None] - members).sum((0, 1)) / (2 * 5 * 4)
    assert found["crps_fair"] == pytest.approx((abs(members - truth).mean(0) - spread).mean())


def test_one_member_gives_mae():
    truth, forecast = np.random.default_rng(0).random((2, 2, 3, 5, 4, 1))
    found = headlines([CRPS(), CRPS(fair=True), MAE()], truth, forecast)
    assert list(found.values()) == pytest.approx([abs(truth - forecast).mean()] * 3)
