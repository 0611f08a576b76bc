import numpy as np

from vp_keras.description import Description
from vp_keras.export.checking import waves
from vp_keras.export.saved_model import TOLERANCE
from vpk_nowcast.baseline import Flow


def test_rounding_does_not_move_the_flow_of_the_clips_that_check_an_export():
    """Or a correct export of `advected` would be refused."""
    clips, flow = waves(Description.of_frames((64, 64, 1), context=4, horizon=6)), Flow()
    rounded = clips * np.random.default_rng(0).normal(1, 1e-7, clips.shape)
    np.testing.assert_allclose(
        *(flow({"frames": x}, 6) for x in (clips, rounded)), 0, TOLERANCE / 10
    )
