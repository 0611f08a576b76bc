"""Reading `torch.save`'s files."""

import contextlib
import pickle
import sys
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import openstl_vectors
from tests.openstl_vectors import GOLDEN
from tests.plugins.openstl.saving import View, archive, prefixed, save
from vp_keras import UserError
from vpk_openstl import checkpoint, pickles
from vpk_openstl.checkpoint import read_checkpoint

SIX = np.arange(6, dtype="float32")


@pytest.mark.parametrize("file", ["predrnn.pth", "tau.ckpt"])
def test_pytorchs_files_give_the_vectors_tensors_bit_for_bit(file):
    expected = openstl_vectors.read(Path(file).stem)[0]
    found = read_checkpoint(GOLDEN / file).tensors
    assert found.keys() == expected.keys()
    for key, tensor in expected.items():
        np.testing.assert_array_equal(found[key], tensor, strict=True)


@pytest.mark.parametrize("prefix", ["", "module.", "model.module.model."])
@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize("protocol", [2, 5])
def test_wrappers_change_nothing(prefix, wrapped, protocol, tmp_path):
    state = prefixed(prefix, {"a.model.b": SIX.reshape(2, 3)})
    top = {"epoch": 1, "optimizer": {"state": {0: SIX}}, "state_dict": state} if wrapped else state
    found = read_checkpoint(save(tmp_path / "a.pth", top, protocol)).tensors
    np.testing.assert_equal(found, {"a.model.b": SIX.reshape(2, 3)})


@pytest.mark.parametrize("dtype", ["float16", "float64", ml_dtypes.bfloat16])
def test_offsets_strides_and_other_floats(dtype, tmp_path):
    file = save(tmp_path / "a.pth", {"a": View(SIX.astype(dtype), 1, (2, 2), (1, 3))})
    assert read_checkpoint(file).tensors["a"].tolist() == [[1, 4], [2, 5]]


@pytest.mark.parametrize(
    ("top", "message"),
    [
        ({"a.b": View(SIX, 1, (6,), (1,))}, "damaged: a.b"),
        ({"a.b": View(SIX, -1, (2,), (1,))}, "damaged: a.b"),
        ({"a.b": View(SIX, 0, (2,), (-1,))}, "damaged: a.b"),
        ({"a.b": View(SIX, 0, (2, 3), (4, 1))}, "damaged: a.b"),
        ({"a.b": View(SIX, 0, (5,), (2**60,))}, "damaged: a.b"),
        ({"a.b": View(SIX, 0, (2, 3), (3,))}, "damaged: a.b"),
        ({"a.b": View(SIX[:0], 0, (2,), (1,))}, "damaged: a.b"),
        ({"a.b": View(SIX, 0, (2**20, 2**20), (0, 0))}, "over 4 GiB"),
        ({"a.b": SIX, "module.a.b": SIX}, "a.b twice"),
        ({"weights": {"a.b": SIX}}, "weights is not a dense tensor"),
        ([SIX], "no state dict"),
    ],
)
def test_bad_tensors(top, message, tmp_path):
    with pytest.raises(UserError, match=message):
        read_checkpoint(save(tmp_path / "a.pth", top))


@pytest.mark.parametrize("kept", [0, 3, 100, 50_000, -1])
def test_a_truncated_file_is_named(kept, tmp_path):
    (file := tmp_path / "cut.pth").write_bytes((GOLDEN / "predrnn.pth").read_bytes()[:kept])
    with pytest.raises(UserError, match=r"cut\.pth is truncated"):
        read_checkpoint(file)


def test_a_flipped_bit_in_a_tensor_is_named(tmp_path):
    file = save(tmp_path / "a.pth", {"a.b": SIX})
    file.write_bytes(file.read_bytes().replace(SIX.tobytes(), (2 * SIX).tobytes()))
    with pytest.raises(UserError, match=r"a\.b: Bad CRC"):
        read_checkpoint(file)


def test_other_files_are_refused():
    with pytest.raises(UserError, match=r"not one that `torch\.save` wrote"):
        read_checkpoint(GOLDEN / "tau.npz")
    with pytest.raises(UserError, match="not a checkpoint"):
        read_checkpoint(GOLDEN / "README.md")


def test_nothing_that_a_pickle_names_is_imported_or_called(tmp_path, monkeypatch):
    touched = tmp_path / "touched"

    class Touches:
        def __reduce__(self):
            return Path.touch, (touched,)

    file = save(tmp_path / "a.ckpt", {"state_dict": {"a": SIX}, "callbacks": [Touches()]}, 4)
    assert read_checkpoint(file).tensors.keys() == {"a"}
    with pytest.raises(UserError, match="b is not a dense tensor"):
        read_checkpoint(save(file, {"a": SIX, "b": Touches()}))
    (tmp_path / "toucher.py").write_text(f"open({str(touched)!r}, 'w').close()\nrun = dict")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(UserError, match="no state dict"):
        read_checkpoint(archive(file, b"ctoucher\nrun\n)R."))
    assert not touched.exists() and "toucher" not in sys.modules

    pickle.loads(pickle.dumps(Touches()))
    assert touched.exists()


@pytest.mark.parametrize(
    ("module", "limit", "message"),
    [
        (checkpoint, "MAX_PICKLE_BYTES", "data.pkl is over"),
        (checkpoint, "MAX_TENSORS", "over 10 tensors"),
        (checkpoint, "MAX_BYTES", "The model in .* is over"),
        (pickles, "MAX_INSTRUCTIONS", "over 10 instructions"),
    ],
)
def test_limits(module, limit, message, monkeypatch):
    monkeypatch.setattr(module, limit, 10)
    with pytest.raises(UserError, match=message):
        read_checkpoint(GOLDEN / "predrnn.pth")


PLAIN = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@given(PLAIN, st.integers(2, 5))
def test_plain_data_parses_as_pickle_loads_it(value, protocol):
    assert pickles.parse(pickle.dumps([value, value], protocol)) == [value, value]


def test_damage_to_the_pickle_never_gives_another_error(tmp_path):
    file, random = save(tmp_path / "a.pth", {"a": SIX, "b": SIX}), np.random.default_rng(0)
    with zipfile.ZipFile(file) as saved:
        whole = np.frombuffer(saved.read("any name/data.pkl"), "uint8")
    for _ in range(300):
        damaged = whole.copy()
        damaged[random.integers(len(whole))] = random.integers(256)
        with contextlib.suppress(UserError):
            found = read_checkpoint(
                archive(file, damaged.tobytes(), dict.fromkeys("01", bytes(24)))
            )
            assert not any(tensor.any() for tensor in found.tensors.values())
