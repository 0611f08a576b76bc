import numpy as np
import pytest

from tests.layers.reference import assert_close, normal
from tests.models.tiny import SIZES, training_step
from vp_keras import registry
from vp_keras.description import Description
from vp_keras.errors import OptionError
from vp_keras.losses import Loss, WeightedSquaredError
from vp_keras.models import InUnits

HKO = {"thresholds": [2, 5, 10, 30], "weights": [2, 5, 10, 30]}
# Whole numbers, so that many lie exactly on a threshold.
RATES = np.random.default_rng(0).integers(0, 35, (2, 3, 6, 4, 2)).astype("float32")


def hko_weights(rates):
    return np.array([1, 2, 5, 10, 30])[np.digitize(rates, HKO["thresholds"])]


def persistence(loss):
    return registry.load("models", "mim")(**SIZES, residual=True, loss=loss)


@pytest.mark.parametrize(("name", "power"), [("weighted_mse", 2), ("weighted_mae", 1)])
def test_the_true_value_picks_the_weight(name, power):
    error = 5 * normal(*RATES.shape)
    valid = normal(*RATES.shape, seed=1) > 0
    weighted = hko_weights(RATES) * np.abs(error) ** power
    loss = registry.load("losses", name)(**HKO, weight=0.5)
    assert_close(loss(RATES, RATES + error), 0.5 * weighted.mean((1, 2, 3, 4)))
    assert_close(loss(RATES, RATES + error, valid), 0.5 * weighted.mean((1, 2, 3, 4), where=valid))


def test_a_model_applies_thresholds_in_each_channels_own_units():
    bounds = (-3.3, 41.0), (0.0, 77.7)
    data = Description.of_frames(
        RATES.shape[2:], context=2, horizon=1, pictures=False, bounds=bounds
    )
    model = InUnits(persistence(WeightedSquaredError(**HKO)), data)
    terms = model.loss_terms({"frames": RATES}, training_step())
    errors = (np.diff(RATES, axis=1) / [44.3, 77.7]) ** 2
    assert_close(terms["weighted_mse"], (hko_weights(RATES[:, 1:]) * errors).mean((1, 2, 3, 4)))


def test_a_model_takes_a_loss_that_defines_its_own_call():
    class Worst(Loss):
        name = "worst"

        def __call__(self, y_true, y_pred, valid=None):
            return np.max(y_true - y_pred, (1, 2, 3, 4))

    model = persistence(Worst())
    model.build(RATES.shape)
    terms = model.loss_terms({"frames": RATES}, training_step())
    assert_close(terms["worst"], np.diff(RATES, axis=1).max((1, 2, 3, 4)))


@pytest.mark.parametrize(
    ("thresholds", "weights", "message"),
    [([], [], "one or more"), ([5, 5], [1, 2], "rising"), ([5], [1, 2], "weights: Give one")],
)
def test_bad_bands_are_refused(thresholds, weights, message):
    with pytest.raises(OptionError, match=message):
        WeightedSquaredError(thresholds, weights)
