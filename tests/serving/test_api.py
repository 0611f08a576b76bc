"""The shapes of replies are those of tensorflow/serving's g3doc/api_rest.md."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.serving.toy import as_npy, as_npz, clips, expected, serving, until
from vp_keras.serving import app


def as_float32(values):
    return np.array(values, "float32")


def test_status(client):
    def available(version):
        status = {"error_code": "OK", "error_message": ""}
        return {"version": version, "state": "AVAILABLE", "status": status}

    assert client.get().value == {"model_version_status": [*map(available, ["10", "2", "1"])]}
    assert client.get("/versions/2").value == {"model_version_status": [available("2")]}


def test_metadata(client):
    latest = client.get("/metadata").value
    assert latest["model_spec"] == {"name": "rain é", "signature_name": "", "version": "10"}
    forecast = latest["metadata"]["signature_def"]["signature_def"]["forecast"]
    assert forecast["method_name"] == "tensorflow/serving/predict"
    assert forecast["inputs"]["seed"] == {
        "dtype": "DT_INT32",
        "tensor_shape": {"dim": [{"size": "-1", "name": ""}], "unknown_rank": False},
        "name": "forecast_seed:0",
    }
    assert client.get("/versions/1/metadata").value["model_spec"]["version"] == "1"


@pytest.mark.parametrize(("path", "gain"), [("", 10), ("/versions/1", 1), ("/versions/002", 2)])
def test_one_input_by_row_and_by_column_bare_or_named(client, path, gain):
    frames = clips(3)
    for key, given, answer in (
        ("instances", frames, "predictions"),
        ("instances", [{"frames": clip} for clip in frames], "predictions"),
        ("inputs", frames, "outputs"),
        ("inputs", {"frames": frames}, "outputs"),
    ):
        reply = client.post({key: given, "signature_name": ""}, f"{path}:predict")
        assert (list(reply.value), reply.headers["model-version"]) == ([answer], str(gain))
        assert_array_equal(as_float32(reply.value[answer]), expected(frames, gain), strict=True)


def test_several_inputs_and_outputs(client):
    frames = clips(2)
    rows = [{"frames": clip, "horizon": 5, "seed": row} for row, clip in enumerate(frames)]
    reply = client.post({"signature_name": "forecast", "instances": rows}).value["predictions"]
    assert_array_equal(as_float32(reply), [expected(frames[row], 10, 5, row) for row in (0, 1)])

    rows = [{"frames": clip, "state": [row]} for row, clip in enumerate(frames)]
    by_row = client.post({"signature_name": "step", "instances": rows}).value["predictions"]
    columns = {"frames": frames, "state": [[0], [1]]}
    by_column = client.post({"signature_name": "step", "inputs": columns}).value["outputs"]
    assert by_column["state"] == [[1, 1], [2, 2]]
    assert_array_equal(as_float32(by_column["prediction"]), expected(frames, 10, 1))
    assert by_row == [{name: each[row] for name, each in by_column.items()} for row in (0, 1)]


def test_nan_and_infinity_are_bare_tokens(client):
    body = b'{"instances": [[[[[NaN], [Infinity], [-Infinity], [1e-1], [25]]]]]}'
    frame = b"[[[NaN],[Infinity],[-Infinity],[0.10000000149011612],[25.0]]]"
    reply = client.post(body, "/versions/1:predict")
    assert reply.body == b'{"predictions":[[%b,%b]]}' % (frame, frame)
    frame = b"[[[NaN],[NaN],[NaN],[0.2],[50.0]]]"  # To a model of radar, all three are no data.
    reply = client.post(body, "/versions/2:predict")
    assert reply.body == b'{"predictions":[[%b,%b]]}' % (frame, frame)


def test_npy_of_any_float_type_and_order_with_or_without_a_batch_axis(client):
    frames = clips(20).astype("float16").astype("float32")  # More than one batch.
    for given in (frames, frames[0], np.asfortranarray(frames), *map(frames.astype, ["e", ">d"])):
        wanted = expected(given.astype("float32"), 10)
        assert_array_equal(client.post(given).value, wanted, strict=True)


def test_the_query_gives_signature_horizon_and_seed(client):
    frames = clips(2)
    for query, horizon, seed in (
        ("horizon=7", 7, 0),
        ("seed=-3", 2, -3),
        ("signature_name=forecast&horizon=1&seed=4", 1, 4),
    ):
        reply = client.post(frames, f":predict?{query}")
        assert_array_equal(reply.value, expected(frames, 10, horizon, seed), strict=True)
    assert "horizon" in client.post(frames, "/versions/1:predict?seed=1").error(400)


def test_npz_carries_several_tensors_and_accept_picks_the_reply(client):
    frames = clips(2)
    reply = client.post(as_npz(frames=frames, state=[[1], [2]]), ":predict?signature_name=step")
    assert reply.value["state"].tolist() == [[2, 2], [3, 3]]
    ensemble = client.post(as_npz(frames=frames, seed=[0, 1]), Accept="application/x-npy").value
    assert_array_equal(ensemble, [expected(frames[row], 10, 2, row) for row in (0, 1)])
    as_json = client.post(frames, Accept="application/json").value["outputs"]
    assert_array_equal(as_float32(as_json), expected(frames, 10))


def test_integers_are_decoded_as_the_data_was_or_refused(client):
    stored = np.array([0, 51, 255], "uint8").reshape(1, 1, 1, 3, 1)
    np.testing.assert_allclose(client.post(stored).value[0, 0].ravel(), [0, 2, 10], 1e-6)
    wide = stored.astype(">u2") * np.uint16(257)
    np.testing.assert_allclose(
        client.post(wide.astype(">u2")).value[0, 0].ravel(), [0, 2, 10], 1e-6
    )
    radar = client.post(stored, "/versions/2:predict").value
    assert_array_equal(radar[0, 0].ravel(), [2 * -2, 2 * 23.5, np.nan])
    in_dbz = client.post({"inputs": stored[..., :2, :]}, "/versions/2:predict").value["outputs"]
    assert in_dbz[0][0] == [[[0], [102]]]
    assert client.post({"inputs": stored // 255}).value["outputs"][0][0] == [[[0], [0], [10]]]

    for body in (stored.astype("float32"), {"inputs": stored * 1.0}, {"inputs": stored // 51}):
        assert "floats on [0, 1]" in client.post(body).error(400)
    for body in (stored, {"inputs": stored}):
        assert "export the run again" in client.post(body, "/versions/1:predict").error(400)


def npy_with(shape):
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}\n".encode()
    return b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header + bytes(4)


def forecast(**changes):
    inputs = {"frames": clips(2), "horizon": [1, 1], "seed": [0, 0]} | changes
    return {"signature_name": "forecast", "inputs": inputs}


ONE = clips()
BAD = {
    "empty": (b"", "", 400, "JSON Parse error"),
    "not text": (b"\xff\xfe\x00", "", 400, "JSON Parse error"),
    "cut short": (b'{"instances": [[1, 2', "", 400, "JSON Parse error"),
    "no object": (b"[1]", "", 400, "must be an object"),
    "deep lists": (b'{"inputs": %b1%b}' % (b"[" * 10**5, b"]" * 10**5), "", 400, "16 deep"),
    "deep objects": (b'{"a":' * 5000 + b"1" + b"}" * 5000, "", 400, "16 deep"),
    "17 objects": (b'{"a":' * 17 + b"1" + b"}" * 17, "", 400, "16 deep"),
    "many strings": ({"inputs": [""] * 30_000}, "", 400, "20,000 strings"),
    "many objects": ({"inputs": [{}] * 300_000}, "", 400, "1 MiB"),
    "neither key": ({}, "", 400, "one of 'instances' and 'inputs'"),
    "both keys": ({"inputs": ONE, "instances": ONE}, "", 400, "one of 'instances'"),
    "stray key": ({"instance": ONE}, "", 400, "Did you mean 'instances'"),
    "no instances": ({"instances": []}, "", 400, "empty list"),
    "object of instances": ({"instances": {"frames": ONE}}, "", 400, "nested lists"),
    "strings": ({"instances": ["0.5"]}, "", 400, "must be numbers"),
    "null": (b'{"inputs": [[[[[null]]]]]}', "", 400, "No data is NaN"),
    "ragged": ({"inputs": [[[[[0], [0]], [[0]]]]]}, "", 400, "unequal length"),
    "ragged rows": ({"instances": [{"frames": ONE[0]}, {"frames": 1}]}, "", 400, "differ in"),
    "scalar": ({"inputs": 1}, "", 400, "shaped ()"),
    "no batch axis": ({"instances": ONE[0]}, "", 400, "not (any, any, any, any, 1)"),
    "beyond float32": (b'{"inputs": [[[[[1e39]]]]]}', "", 400, "not float32"),
    "signature": ({"signature_name": "x", "inputs": ONE}, "", 400, "forecast, serving_default"),
    "signature type": ({"signature_name": 1, "inputs": ONE}, "", 400, "must be a string"),
    "unnamed": ({"signature_name": "step", "inputs": ONE}, "", 400, "object with frames, state"),
    "missing": ({"signature_name": "step", "inputs": {"frames": ONE}}, "", 400, "step: state"),
    "stray input": (forecast(sead=[0, 0]), "", 400, "Did you mean 'seed'"),
    "two horizons": (forecast(horizon=[1, 2]), "", 400, "same for every clip"),
    "one seed": (forecast(seed=[0]), "", 400, "number of clips"),
    "half a frame": (forecast(horizon=[1.5, 1.5]), "", 400, "not int32"),
    "wide seed": (forecast(seed=[0, 2**32]), "", 400, "not int32"),
    "query on JSON": ({"inputs": ONE}, "?horizon=3", 400, "no query"),
    "no horizon": (ONE, "?horizon=0", 400, "from 1 to 1000"),
    "far horizon": (ONE, "?horizon=1001", 400, "from 1 to 1000"),
    "word": (ONE, "?seed=one", 400, "whole number"),
    "stray query": (ONE, "?horizn=2", 400, "Did you mean 'horizon'"),
    "unused query": (ONE, "?signature_name=serving_default&seed=2", 400, "has no 'seed'"),
    "two tensors": (ONE, "?signature_name=step", 400, "one .npz"),
    "twice": (as_npz(frames=ONE, seed=[1]), "?seed=1", 400, "both"),
    "channels": (np.zeros((1, 2, 3, 4, 3)), "", 400, "shaped (1, 2, 3, 4, 3)"),
    "no frames": (ONE[:, :0], "", 400, "empty"),
    "NaN in pictures": (ONE * np.nan, "", 400, "NaN or infinity"),
    "objects": (as_npy(np.array([{}]), allow_pickle=True), "", 400, "'object', not numbers"),
    "complex": (ONE + 1j, "", 400, "not numbers"),
    "short npy": (as_npy(ONE)[:-1], "", 400, "damaged"),
    "vast header": (npy_with((10**9, 10**9, 9, 9, 1)), "", 400, "damaged"),
    "negative header": (npy_with((-1, -1, 1, 1, 1)), "", 400, "damaged"),
    "broken header": (npy_with("((("), "", 400, "header cannot be read"),
    "short npz": (as_npz(frames=ONE)[:-30], "", 400, "cannot be read"),
    "compressed": (as_npz(np.savez_compressed, frames=ONE), "", 400, "np.savez"),
    "many clips": (clips(257), "", 413, "256 clips"),
    "large frame": (np.zeros((1, 1025, 1024, 1), "uint8"), "", 413, "pixels"),
    "large reply": (clips(size=(200, 200)), "?horizon=1000", 413, "--max-reply"),
    "the model's own check": (ONE, "?seed=13", 400, "unlucky seed"),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_request_is_told_why_and_the_server_lives_on(client, case):
    body, query, status, words = BAD[case]
    message = client.post(body, f":predict{query}").error(status)
    assert words in message
    assert len(message) < 400
    assert_array_equal(client.post(ONE).value, expected(ONE, 10))


def test_other_models_versions_and_paths(client):
    for path in ("//v1/models/other", "/versions/3", "/versions/x", "/versions/" + "9" * 5000):
        for reply in client.get(path), client.get(f"{path}/metadata"):
            assert "versions [1, 2, 10]" in reply.error(404)
        assert "Servable not found" in client.post(ONE, f"{path}:predict").error(404)
    for path in (":classify", "", "/labels/stable:predict"):
        assert "Malformed request" in client.post(ONE, path).error(400)
    assert "Malformed request" in client.get("//docs").error(404)
    assert "Content-Encoding" in client.post(ONE, Content_Encoding="gzip").error(415)


def test_a_clients_text_comes_back_as_short_plain_text(client):
    reply = client.post({"signature_name": "\x1b[2J\n\ud800" + "<b>" * 1000, "inputs": ONE})
    assert r"'\x1b[2J\n\ud800<b>" in reply.error(400)
    assert len(reply.body) < 300
    assert reply.headers["x-content-type-options"] == "nosniff"


def test_web_pages_are_refused(client):
    for headers in ({"Origin": "null"}, {"Sec_Fetch_Site": "cross-site"}, {"Host": "a.test:80"}):
        assert client.post(ONE, **headers).error(403)
        assert client.get("/metadata", **headers).error(403)
    for headers in ({"Host": "LOCALHOST:1"}, {"Host": "[::1]:1"}, {"Sec_Fetch_Site": "none"}):
        assert client.get(**headers).status == 200


def test_versions_come_and_go_while_it_serves(toys, lone, monkeypatch):
    monkeypatch.setattr(app, "POLL_SECONDS", 0.02)

    def states():
        statuses = client.get().value["model_version_status"]
        return {each["version"]: each["state"] for each in statuses}

    def serves(gain):
        return np.array_equal(client.post(ONE).value, expected(ONE, gain))

    with serving(lone) as client:
        shutil.copytree(toys / "2", lone / "11", ignore=shutil.ignore_patterns("variables"))
        until(lambda: states() == {"11": "END", "10": "AVAILABLE"})
        assert serves(10)
        shutil.copytree(toys / "2" / "variables", lone / "11" / "variables")
        until(lambda: serves(2))
        shutil.copytree(toys / "1", lone / "11", dirs_exist_ok=True)
        until(lambda: serves(1))
        shutil.rmtree(lone / "11")
        until(lambda: states() == {"10": "AVAILABLE"})
        shutil.rmtree(lone)
        client.server.versions.refresh()
        assert serves(10)
