import numpy as np
import pytest

from vp_keras.data.arrays import Arrays
from vp_keras.data.frames import Frames
from vp_keras.data.input_options import InputOptions
from vp_keras.data.input_reading import read_input
from vp_keras.data.inputs import context_from_file

STORED = np.random.default_rng(0).integers(0, 4, (5, 6, 7, 11)).astype("float32")


def as_in_training(dataset, path, **options):
    (sequence,), data, *_ = dataset.find()
    context = context_from_file(path, data, InputOptions(**options))
    np.testing.assert_equal(context.frames, sequence.read(3, 5))


def test_floats_are_masked_as_in_training_and_rescaled_only_on_request(tmp_path, caplog):
    np.save(path := tmp_path / "a.npy", STORED)
    options = {"path": path, "axes": "THWC", "range": (0, 50), "context": 2}
    as_in_training(Arrays(**options, no_data=0), path)
    as_in_training(Arrays(**options, gain=12), path, gain=12)
    with pytest.raises(AssertionError):
        as_in_training(Arrays(**options, gain=12), path)
    assert "add data.gain=12" in caplog.text


def test_a_folder_of_many_channel_frames(tmp_path):
    for number, frame in enumerate(STORED):
        np.save(tmp_path / f"{number}.npy", frame.repeat(2, axis=0).repeat(2, axis=1))
    as_in_training(Frames(path=tmp_path, range=(0, 3), context=2), tmp_path)


@pytest.mark.parametrize("option", [{"gain": 12}, {"no_data": 2}])
def test_an_arrays_packing_is_applied_as_a_files_is(tmp_path, option):
    np.save(path := tmp_path / "a.npy", STORED.astype("uint8"))
    _, data, *_ = Arrays(path=path, axes="THWC", range=(0, 50), context=2).find()
    expected = np.where(option.get("no_data") == STORED, np.nan, STORED * option.get("gain", 1))
    for source in (STORED, {"frames": STORED}):
        context = read_input(source, data, InputOptions(**option), {})
        np.testing.assert_equal(context.frames, expected[3:])
