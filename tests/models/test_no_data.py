import numpy as np

from tests.layers.reference import assert_close
from tests.models.tiny import SIZES, training_step
from vp_keras import registry
from vp_keras.description import Description
from vp_keras.models import InUnits


def test_the_loss_leaves_out_just_the_pixels_that_each_frame_lacks():
    random = np.random.default_rng(0)
    frames = random.uniform(0, 50, (2, 4, 6, 4, 1)).astype("float32")
    frames[:, 2:][random.random((2, 2, 6, 4, 1)) < 0.4] = np.nan
    data = Description.of_frames((6, 4, 1), context=2, horizon=2, range=(0, 50), pictures=False)
    # Untrained, it repeats the last frame that it was given.
    model = InUnits(registry.load("models", "convlstm")(**SIZES, residual=True), data)
    errors = np.square((frames[:, 1:] - frames[:, [0, 1, 1]]) / 50)
    terms = model.loss_terms({"frames": frames}, training_step(context=2))
    assert_close(terms["mse"], np.nanmean(errors, (1, 2, 3, 4)))
