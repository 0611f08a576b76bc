import sys

import numpy as np
import pytest

import vp_keras
from tests.data.augmenting import described
from vp_keras import UserError
from vpk_tfio.color import ColorJitter


def test_without_the_extra_training_gives_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow_io", None)
    with pytest.raises(UserError, match=r"pip install .*\[tfio\]"):
        vp_keras.train("augment/tfio", output=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_jitter_needs_rgb():
    with pytest.raises(UserError, match="3 channels of RGB"):
        ColorJitter().check(described({"frames": np.zeros((2, 4, 4, 1))}))
