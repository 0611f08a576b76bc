import sys

import numpy as np
import pytest

import vp_keras
from tests.data.augmenting import described, extra
from vp_keras import UserError
from vpk_kerascv.color import ChannelShuffle, ColorJitter, JpegQuality
from vpk_kerascv.geometry import Flip, Zoom


def test_without_the_extra_training_gives_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "keras_cv", None)
    with pytest.raises(UserError, match=r"(?s)older than 3.16.*pip install .*\[kerascv\]"):
        vp_keras.train("augment/kerascv", output=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("transform", "channels", "pictures", "message"),
    [
        (ColorJitter(), 1, True, "3 channels of RGB, but the frames have 1"),
        (ChannelShuffle(), 3, False, "physical values"),
        (JpegQuality(), 2, True, "grey or RGB"),
        (JpegQuality(), 1, False, "grey or RGB"),
    ],
)
def test_colours_need_pictures(transform, channels, pictures, message):
    with pytest.raises(UserError, match=message):
        transform.check(described({"frames": np.zeros((2, 4, 4, channels))}, pictures=pictures))


@extra("keras_cv")
@pytest.mark.parametrize("transform", [Flip(), Zoom()])
def test_geometry_would_falsify_actions(transform):
    with pytest.raises(UserError, match="actions"):
        transform.check(described({"frames": np.zeros((2, 4, 4, 1)), "actions": np.zeros((2, 4))}))
