import pytest

from tests import openstl_vectors
from tests.layers.reference import assert_close
from vp_keras import registry
from vp_keras.layers import forced_algorithm


@pytest.mark.parametrize("name", ["convlstm", "predrnn", "predrnnpp", "mim_ln"])
def test_forecasts_match_by_winograds_algorithm(name):
    """Layers this narrow otherwise run direct, as in the importer's tests."""
    model, frames, expected = openstl_vectors.load(name)
    with forced_algorithm("winograd"):
        assert_close(model(frames, horizon=3), expected, 1e-4)


@pytest.mark.parametrize(
    ("name", "options", "count"),
    [
        ("convlstm", {}, 11_675_648),
        ("predrnn", {}, 23_838_720),
        ("predrnnpp", {}, 35_307_520),
        ("mim", {"equations": "openstl"}, 37_945_344),
    ],
)
def test_parameter_counts_on_moving_mnist_match(name, options, count):
    model = registry.load("models", name)(filters=128, **options)
    model.build((None, 10, 64, 64, 1))
    assert model.count_params() == count
