import numpy as np
import pytest
from keras import ops
from scipy import integrate, stats

from vp_keras.layers import gaussian_kl, gaussian_sample


def test_a_sample_is_the_mean_plus_so_many_standard_deviations():
    mean, log_variance = ops.array([1.0, -2.0]), ops.log(ops.array([4.0, 0.25]))
    assert gaussian_sample(mean, log_variance, [0.5, -2.0]).numpy() == pytest.approx([2, -3])


@pytest.mark.parametrize("prior", [(), (-0.7, 1.3)])
def test_the_divergence_equals_its_integral(prior):
    prior_mean, prior_log_variance = prior or (0, 0)
    q, p = stats.norm(0.4, np.exp(-0.5)), stats.norm(prior_mean, np.exp(prior_log_variance / 2))
    z = np.linspace(-6, 6, 2001)
    expected = integrate.trapezoid(q.pdf(z) * (q.logpdf(z) - p.logpdf(z)), z)
    assert float(gaussian_kl(0.4, -1.0, *prior)) == pytest.approx(expected, rel=1e-5)


def test_a_unit_shift_costs_half_a_nat_in_each_dimension_and_equal_gaussians_nothing():
    ones = np.ones((3, 5, 8), "float32")
    np.testing.assert_array_equal(gaussian_kl(ones, 0 * ones).numpy().sum(-1), 4)
    np.testing.assert_array_equal(gaussian_kl(ones, -9 * ones, ones, -9 * ones), 0)


def test_half_precision_does_not_overflow_the_divergence():
    mean, log_variance = ops.array(300.0, "float16"), ops.array(12.0, "float16")
    expected = (np.exp(12) - 13 + 300**2) / 2
    assert float(gaussian_kl(mean, log_variance)) == pytest.approx(expected, rel=1e-5)
