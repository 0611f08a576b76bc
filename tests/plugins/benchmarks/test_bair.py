import numpy as np
import pytest

from tests.plugins.benchmarks import layouts
from vp_keras import UserError
from vpk_benchmarks.bair import BAIR


@pytest.fixture
def folder(tmp_path):
    return layouts.bair(tmp_path)


def test_frames_actions_and_states_stay_in_step(folder):
    splits = BAIR(path=folder).open()
    assert [len(clips) for clips in splits.by_name().values()] == [3 * 19, 1, 2]
    clip = splits.train[19 + 11]
    assert np.allclose(clip["frames"], layouts.bair_frames(1)[11:23] / 255)
    assert clip["actions"].tolist() == [[1, i, 0.5, -1] for i in range(11, 23)]
    assert clip["states"].tolist() == [[1, -i, 2] for i in range(11, 23)]
    assert splits.validation[0]["actions"][0, :2].tolist() == [2, 0]
    assert splits.test[1]["actions"][0, :2].tolist() == [5, 0]


def test_inference_sees_future_actions_but_not_future_states(folder):
    splits = BAIR(path=folder).open()
    inputs = splits.description.inputs({name: v[None] for name, v in splits.test[0].items()})
    steps = {name: value.shape[1] for name, value in inputs.items()}
    assert steps == {"frames": 2, "actions": 12, "states": 2}


def test_the_other_camera_without_actions(folder):
    splits = BAIR(path=folder, actions=False, view="main", horizon=28).open()
    assert list(splits.test[0]) == list(splits.description.fields) == ["frames"]
    assert np.allclose(splits.test[0]["frames"], 1 - layouts.bair_frames(4) / 255, atol=1e-6)
    assert "Actions and states are not given." in splits.notes


def test_without_the_validation_file_training_data_validates(folder):
    (folder / "train/traj_256_to_511.tfrecords").unlink()
    splits = BAIR(path=folder).open()
    assert (len(splits.train.spans), splits.validation[0]["actions"][0, 0]) == (2, 3)
    assert "The last 1 of the 3 training sequences validate." in splits.notes


def test_bad_files_are_named(folder):
    file = folder / "test/traj_0_to_255.tfrecords"
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(UserError, match=r"test/traj_0_to_255.tfrecords is empty, cut short"):
        BAIR(path=folder).open()
    file.write_bytes(bytes(16))
    with pytest.raises(UserError, match="has no BAIR trajectory at byte 12"):
        BAIR(path=folder).open()
    with pytest.raises(UserError, match="fit in 30 frames"):
        BAIR(horizon=29)
