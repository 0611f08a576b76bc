import pytest

from tests.layers.reference import assert_close, normal
from tests.plugins.savp.sv2p_svg_equations import double, halve
from vp_keras.layers import Doubling, Halving


@pytest.mark.parametrize("size", [3, 4, 5])
@pytest.mark.parametrize("method", ["directly", "as_product", "in_graph"])
@pytest.mark.parametrize(("kind", "reference"), [(Halving, halve), (Doubling, double)])
def test_every_algorithm_equals_the_definition(kind, reference, method, size):
    x, kernel = normal(2, 6, 4, 3), normal(size, size, 3, 2, seed=1)
    assert_close(getattr(kind(2, size), method)(x, kernel), reference(x, kernel))
