"""A SavedModel whose answers are known, and a real server and client for it on loopback."""

import contextlib
import dataclasses
import http.client
import io
import json
import threading
import time
import urllib.parse

import numpy as np
import tensorflow as tf

from vp_keras.serving.limits import Limits
from vp_keras.serving.server import Server

PICTURES = {"context": 2, "horizon": 2, "frame_shape": [3, 4, 1], "range": [0, 1], "encoding": None}
RADAR = PICTURES | {"range": [0, 60], "encoding": {"gain": 0.5, "offset": -2, "no_data": [255]}}


def save(folder, gain, data=PICTURES):
    root = tf.Module()
    root.gain = tf.Variable(float(gain))
    video = tf.TensorSpec([None, None, None, None, 1])
    per_clip = tf.TensorSpec([None], tf.int32)

    def ahead(frames, horizon):
        return root.gain * tf.repeat(frames[:, -1:], horizon, axis=1)

    @tf.function(input_signature=[video], autograph=False)
    def default(frames):
        return {"prediction": ahead(frames, 2)}

    @tf.function(input_signature=[video, per_clip, per_clip], autograph=False)
    def forecast(frames, horizon, seed):
        tf.debugging.assert_none_equal(seed, 13, message="unlucky seed")
        noise = tf.cast(seed, tf.float32)[:, None, None, None, None]
        return {"prediction": ahead(frames, horizon[0]) + noise}

    @tf.function(input_signature=[video, tf.TensorSpec([None, None])], autograph=False)
    def step(frames, state):
        return {"prediction": ahead(frames, 1), "state": tf.tile(state + 1, [1, 2])}

    signatures = {"serving_default": default, "forecast": forecast, "step": step}
    tf.saved_model.save(root, str(folder), signatures)
    if data:
        (folder / "assets.extra").mkdir()
        (folder / "assets.extra" / "data.json").write_text(json.dumps(data))


def expected(frames, gain, horizon=2, seed=0):
    return gain * np.repeat(frames[..., -1:, :, :, :], horizon, axis=-4) + np.float32(seed)


def clips(count=1, seed=0, size=(3, 4)):
    return np.random.default_rng(seed).random((count, 2, *size, 1), "float32")


def as_npy(array, **options):
    np.save(file := io.BytesIO(), array, **options)
    return file.getvalue()


def as_npz(write=np.savez, **arrays):
    write(file := io.BytesIO(), **arrays)
    return file.getvalue()


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


@dataclasses.dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @classmethod
    def of(cls, connection):
        with contextlib.closing(connection):
            reply = connection.getresponse()
            return cls(reply.status, reply.headers, reply.read())

    @property
    def value(self):
        assert self.status == 200, self.body
        is_json = self.headers["content-type"] == "application/json"
        return json.loads(self.body) if is_json else np.load(io.BytesIO(self.body))

    def error(self, status):
        assert (self.status, self.headers["content-type"]) == (status, "application/json"), self
        ((key, message),) = json.loads(self.body).items()
        assert key == "error"
        return message


class Client:
    def __init__(self, url, server=None):
        self.url, self.server = urllib.parse.urlsplit(url), server

    def send(self, method, path, body=None, **headers):
        """Returns the connection, without waiting for the reply."""
        if isinstance(body, dict):
            body = json.dumps(body, default=lambda array: array.tolist())
        elif isinstance(body, np.ndarray):
            body = as_npy(body)
        connection = http.client.HTTPConnection(self.url.netloc, timeout=30)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        path = path[1:] if path.startswith("//") else self.url.path + path
        connection.request(method, path, body, headers)
        return connection

    def get(self, path="", **headers):
        return Reply.of(self.send("GET", path, **headers))

    def post(self, body, path=":predict", **headers):
        return Reply.of(self.send("POST", path, body, **headers))


@contextlib.contextmanager
def serving(folder, **limits):
    server = Server(folder, "127.0.0.1", 0, Limits(**limits))
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        yield Client(server.url, server)
    finally:
        server.uvicorn.should_exit = True
        thread.join()
