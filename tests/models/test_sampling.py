import numpy as np
import pytest

from tests.models.tiny import training_step
from vp_keras.models import ReverseScheduledSampling, ScheduledSampling


def chances(sampling, number):
    return [float(chance) for chance in sampling.chances(np.float32(number), end=50_000)]


@pytest.mark.parametrize(("update", "after"), [(1, 0.99998), (25_000, 0.5), (50_000, 0), (9e4, 0)])
def test_scheduled_sampling_falls_linearly(update, after):
    assert chances(ScheduledSampling(), update - 1) == pytest.approx([1, after], abs=1e-6)


@pytest.mark.parametrize(
    ("number", "within", "after"),
    [
        (0, 0.5, 0.5),
        (24_999, 0.5, 0.5),
        (30_000, 0.816060, 0.4),
        (49_999, 0.996630, 0.00002),
        (50_000, 1, 0),
        (90_000, 1, 0),
    ],
)
def test_reverse_scheduled_sampling_has_three_phases(number, within, after):
    assert chances(ReverseScheduledSampling(), number) == pytest.approx([within, after], abs=1e-6)


@pytest.mark.parametrize(
    ("sampling", "number", "total", "within", "after"),
    [
        pytest.param(ScheduledSampling(steps=100), 24, 10_000, 1, 0.75, id="given steps"),
        pytest.param(ScheduledSampling(), 249, 800, 1, 0.5, id="five eighths of a short run"),
        pytest.param(ScheduledSampling(), 39_999, 10**6, 1, 0.2, id="50,000 of a long run"),
        pytest.param(ReverseScheduledSampling(), 30_000, 80_000, 0.816, 0.4, id="reverse"),
    ],
)
def test_draws_are_independent_and_follow_the_chances(sampling, number, total, within, after):
    step = training_step(number, total, context=3, clips=20_000)
    draws = sampling.use_truth(step, 5).numpy()
    assert draws[:, 0].all()
    np.testing.assert_allclose(draws.mean(0), [1, within, within, after, after], atol=0.015)
    assert (draws[:, 3] & draws[:, 4]).mean() == pytest.approx(after**2, abs=0.015)


@pytest.mark.parametrize("sampling", [ScheduledSampling, ReverseScheduledSampling])
def test_from_its_last_step_training_runs_as_inference(sampling):
    draws = sampling(steps=10).use_truth(training_step(10, context=3, clips=1000), 5).numpy()
    assert (draws == [True, True, True, False, False]).all()
