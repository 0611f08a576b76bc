import numpy as np
import pytest

from tests.layers.reference import normal, randomise
from vp_keras import registry

X = normal(2, 4, 5, 3)


def built(name, filters=2, **options):
    cell = registry.load("cells", name)(filters, **options)
    cell.build(X.shape)
    return cell


@pytest.mark.parametrize(
    ("name", "options", "kept"),
    [
        ("convlstm", {}, 0.5),
        ("convlstm", {"forget_bias": 2.0}, 0.880797),
        ("st_lstm", {}, 0.731059),
        ("causal_lstm", {}, 0.731059),
    ],
)
def test_with_zero_kernels_the_forget_bias_decides_what_is_kept(name, options, kept):
    cell = randomise(built(name, **options), scale=0)
    ones = np.ones((2, 4, 5, 2), "float32")
    _, (_, c), _ = cell(X, (ones, ones))
    np.testing.assert_allclose(c, kept * ones, atol=1e-6)


def test_the_carry_passes_the_highway_by():
    memory = normal(2, 4, 5, 2, seed=1)
    _, _, carry = built("ghu")(X, carry={"memory": memory})
    np.testing.assert_array_equal(carry["memory"], memory)


def test_the_highways_kernels_start_within_a_thousandth():
    for kernel in built("ghu", filters=8).get_weights():
        assert np.abs(kernel).max() == pytest.approx(0.001, rel=0.05)
