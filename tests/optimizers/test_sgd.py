import keras
import numpy as np
import pytest

from vp_keras import backend
from vp_keras.optimizers import SGD, StepDecay

# From PyTorch's SGD(lr=0.1, momentum=0.9, weight_decay=0.5) with StepLR(2, 0.1), on sum(w³).
PYTORCH_WEIGHTS = [0.09004981070756912, -12.170270919799805]


def test_sgd_matches_pytorch():
    weight = keras.Variable([1.0, -2.0])
    optimizer = SGD(weight_decay=0.5, learning_rate=StepDecay(0.1, every=2)).make(total=4)
    optimizer.build([weight])
    step = backend.compile_function(lambda: optimizer.apply([3 * weight**2], [weight]), xla=False)
    for _ in range(4):
        step()
    assert weight.numpy() == pytest.approx(PYTORCH_WEIGHTS, rel=1e-5)


def test_step_decay_drops_at_each_interval_down_to_its_floor():
    schedule = StepDecay(2.0, every=10, factor=0.5, floor=0.2)
    rates = [float(schedule(np.float32(number), 100)) for number in (0, 9, 10, 29, 30, 99)]
    assert rates == pytest.approx([2, 2, 1, 0.5, 0.4, 0.4])
