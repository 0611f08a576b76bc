import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from vp_keras.errors import UserError
from vp_keras.serving import json_arrays

TENSORS = arrays(st.sampled_from(["float32", "int32", "bool"]), array_shapes(max_dims=5))


@given(TENSORS, st.sampled_from([None, 1]), st.text())
def test_it_reads_what_the_standard_library_writes(array, indent, text):
    document = {"text": text + '[1, "]', "rows": [{"a": array.tolist(), "b": 3}] * 2}
    read = json_arrays.loads(json.dumps(document, indent=indent).encode())
    assert read["text"] == document["text"]
    for row in read["rows"]:
        assert (row["a"].shape, row["a"].dtype.kind, row["b"]) == (array.shape, array.dtype.kind, 3)
        np.testing.assert_array_equal(row["a"], array)


@given(TENSORS)
def test_the_standard_library_reads_back_every_bit_that_it_writes(array):
    read = json.loads(json_arrays.dumps({"all": array.T, "rows": [{"a": a} for a in array]}))
    np.testing.assert_array_equal(np.array(read["all"], array.dtype), array.T, strict=True)
    rows = np.array([row["a"] for row in read["rows"]], array.dtype)
    np.testing.assert_array_equal(rows, array, strict=True)
    assert "None" not in repr(read)


@settings(max_examples=600)
@given(st.lists(st.tuples(st.integers(0, 30), st.sampled_from([*"[],1 .-", ""])), max_size=3))
def test_a_damaged_tensor_is_read_as_the_standard_library_reads_it_or_refused(edits):
    parts = list("[[[1],[2]],[[3],[4]],[[5],[6]]]")
    for at, text in edits:
        parts[at] = text
    text = "".join(parts)
    try:
        reference = np.array(json.loads(text))
    except ValueError:
        reference = np.empty(0)
    if reference.size:
        np.testing.assert_array_equal(json_arrays.loads(text.encode()), reference, strict=True)
    else:
        with pytest.raises(UserError):
            json_arrays.loads(text.encode())


@pytest.mark.parametrize(
    "text", ["[[1],2[]]", "[[1,]2,[3,4]]", "[[1]2,[3]]", "[1,null]", "[true,1]", "[1,,2]", "[nan]"]
)
def test_values_out_of_place_or_of_another_type_are_refused(text):
    with pytest.raises(UserError):
        json_arrays.loads(text.encode())


def test_a_tensor_of_many_pieces(monkeypatch):
    monkeypatch.setattr(json_arrays, "PIECE", 16)
    array = np.arange(120, dtype="float32").reshape(2, 3, 20, 1) / 8
    array[1, 1, 3], array[0, 2, 7] = np.nan, -np.inf
    np.testing.assert_array_equal(json_arrays.loads(json.dumps(array.tolist()).encode()), array)
    np.testing.assert_array_equal(json.loads(json_arrays.dumps(array)), array)
