import numpy as np
import pytest
from keras import ops
from scipy.special import expit

from tests.layers.reference import assert_close, normal
from vp_keras.errors import OptionError
from vp_keras.losses import adversarial_loss


@pytest.mark.parametrize("shape", [(3,), (3, 1), (3, 2, 4, 1)])
@pytest.mark.parametrize("real", [True, False])
def test_each_clip_gets_its_mean(shape, real):
    logits = normal(*shape)
    rows = logits.reshape(3, -1).astype("float64")
    chance = expit(rows) if real else 1 - expit(rows)
    assert_close(adversarial_loss(logits, real, "log"), -np.log(chance).mean(1))
    assert_close(adversarial_loss(logits, real, "least_squares"), ((rows - real) ** 2).mean(1))


def test_large_half_precision_logits_do_not_overflow():
    logits = ops.convert_to_tensor([[-1000.0], [1000.0]], "float16")
    assert_close(adversarial_loss(logits, True, "log"), [1000, 0])
    assert_close(adversarial_loss(logits, False, "least_squares"), [1e6, 1e6])


def test_an_unknown_form_is_refused():
    with pytest.raises(OptionError, match="least_squares or log"):
        adversarial_loss(normal(2, 1), True, "hinge")
