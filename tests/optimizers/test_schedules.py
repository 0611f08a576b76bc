import numpy as np
import pytest

from vp_keras.optimizers import Adam, Cosine, Linear, OneCycle

# From PyTorch 2.13's OneCycleLR(max_lr=5e-4, total_steps=100).
PYTORCH_RATES = {0: 2e-05, 10: 0.000147582, 29: 0.0005, 30: 0.000499748, 64: 0.000250001, 99: 2e-09}


def rate(schedule, number, total=100):
    return float(schedule(np.float32(number), total))


@pytest.mark.parametrize(("number", "expected"), PYTORCH_RATES.items())
def test_one_cycle_matches_pytorch(number, expected):
    assert rate(OneCycle(5e-4), number) == pytest.approx(expected, rel=1e-4)


def test_cosine_warms_up_then_falls_to_its_floor():
    rates = [rate(Cosine(2.0, warmup=0.2, floor=0.1), n) for n in (0, 9, 20, 60, 100)]
    assert rates == pytest.approx([0.1, 1.0, 2.0, 1.1, 0.2], rel=1e-5)


def test_linear_holds_then_falls_to_zero():
    steps = 0, 200_000, 250_000, 300_000
    rates = [rate(Linear(2e-4, decay=1 / 3), n, total=300_000) for n in steps]
    assert rates == pytest.approx([2e-4, 2e-4, 1e-4, 0])


@pytest.mark.parametrize("schedule", [OneCycle(1.0), Cosine(1.0, warmup=0.5), Linear(1.0, 0)])
def test_a_run_of_one_step_has_a_usable_rate(schedule):
    assert 0 < rate(schedule, 0, total=1) <= 1


def test_the_optimiser_follows_its_own_step():
    optimizer = Adam(learning_rate=Cosine(2.0)).make(total=10)
    optimizer.iterations.assign(5)
    assert float(optimizer.learning_rate) == pytest.approx(1.0)
