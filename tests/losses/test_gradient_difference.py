import keras
import numpy as np
import pytest

from tests.layers.reference import assert_close, normal
from vp_keras import registry

GDL = registry.load("losses", "gdl")
TRUTH, ESTIMATE = normal(3, 2, 4, 5, 2), normal(3, 2, 4, 5, 2, seed=1)


def reference(truth, estimate, form):
    """NaN marks no data, and spreads to the differences that it enters."""
    shape = np.abs if form == "magnitude" else np.asarray
    return sum(
        np.nanmean(abs(shape(np.diff(estimate, 1, a)) - shape(np.diff(truth, 1, a))), (1, 2, 3, 4))
        for a in (2, 3)
    )


@pytest.mark.parametrize("form", ["signed", "magnitude"])
def test_it_equals_numpy_with_and_without_a_mask(form):
    assert_close(GDL(form, weight=2.0)(TRUTH, ESTIMATE), 2 * reference(TRUTH, ESTIMATE, form))
    valid = normal(3, 2, 4, 5, 1, seed=2) > -0.5
    expected = reference(np.where(valid, TRUTH, np.nan), ESTIMATE, form)
    assert_close(GDL(form).of_scaled(TRUTH, ESTIMATE, valid, (0, 1)), expected)


def test_an_offset_costs_nothing_and_only_the_signed_form_sees_a_negative():
    np.testing.assert_allclose(GDL()(TRUTH, TRUTH + 0.3), 0, atol=1e-6)
    edge = np.array([[0, 1], [0, 1]], "float32").reshape(1, 1, 2, 2, 1)
    assert float(GDL()(edge, 1 - edge)[0]) == 2
    assert float(GDL("magnitude")(edge, 1 - edge)[0]) == 0


def test_no_neighbours_is_no_loss():
    row, other = TRUTH[:, :, :1], ESTIMATE[:, :, :1]
    assert_close(GDL()(row, other), np.abs(np.diff(row - other, axis=3)).mean((1, 2, 3, 4)))
    np.testing.assert_array_equal(GDL()(TRUTH, ESTIMATE, np.zeros((3, 1, 1, 1, 1))), 0)


def test_it_keeps_its_options_when_saved():
    saved = keras.saving.serialize_keras_object(GDL("magnitude", weight=3.0))
    loaded = keras.saving.deserialize_keras_object(saved)
    assert_close(loaded(TRUTH, ESTIMATE), 3 * reference(TRUTH, ESTIMATE, "magnitude"))
