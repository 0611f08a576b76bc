"""Many clients at once. The model is held at a gate, so that no test depends on timing."""

import asyncio
import contextlib
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.serving.toy import Reply, as_npy, as_npz, clips, expected, serving, until
from vp_keras.serving import batching, guard, predicting
from vp_keras.serving.servable import Signature


class Spy:
    """The sizes of the model's calls, and the parts of the server that count."""

    def __init__(self, monkeypatch):
        self.calls, self.gate = [], threading.Event()
        self.gate.set()
        call = Signature.__call__

        def gated(signature, inputs):
            self.calls.append(len(inputs["frames"]))
            self.gate.wait(30)
            return call(signature, inputs)

        def remember(name, kind):
            build = kind.__init__

            def built(made, *arguments, **options):
                build(made, *arguments, **options)
                setattr(self, name, made)

            monkeypatch.setattr(kind, "__init__", built)

        monkeypatch.setattr(Signature, "__call__", gated)
        remember("predictor", predicting.Predictor)
        remember("guard", guard.Guard)

    @contextlib.contextmanager
    def busy(self, client):
        self.gate.clear()
        running = []
        for count in range(batching.CALLS):
            running.append(client.send("POST", ":predict", clips()))
            until(lambda count=count: len(self.calls) > count)
        self.calls.clear()
        try:
            yield
        finally:
            self.gate.set()
        assert all(Reply.of(each).status == 200 for each in running)

    def queue(self, client, frames, query=""):
        before = len(self.predictor.batcher.waiting)
        connection = client.send("POST", f":predict?{query}", frames)
        until(lambda: len(self.predictor.batcher.waiting) > before)
        return connection


@pytest.fixture
def spy(monkeypatch):
    return Spy(monkeypatch)


def test_only_like_requests_share_a_call_and_each_gets_its_own_answer(lone, spy):
    asked = [(clips(seed=seed), 3, seed) for seed in range(10)]
    asked[1:1] = [(clips(), 4, 0), (clips(size=(4, 3)), 3, 0)]
    with serving(lone, batch=4) as client:
        with spy.busy(client):
            waiting = [spy.queue(client, x, f"horizon={h}&seed={seed}") for x, h, seed in asked]
        for connection, (frames, horizon, seed) in zip(waiting, asked, strict=True):
            assert_array_equal(Reply.of(connection).value, expected(frames, 10, horizon, seed))
    assert (sum(spy.calls), max(spy.calls)) == (12, 4)


def test_clients_that_shared_a_call_are_awaited_but_not_for_ever(monkeypatch):
    sizes = []

    def model(inputs):
        sizes.append(len(inputs["frames"]))
        return inputs

    async def ask(batcher, delay=0.0):
        await asyncio.sleep(delay)
        await batcher.run(model, {"frames": clips()}, 16, None)

    async def main():
        batcher = batching.Batcher(calls=1)
        monkeypatch.setattr(batching, "LINGER_SECONDS", 60)
        await asyncio.gather(*(ask(batcher) for _ in range(4)))
        monkeypatch.setattr(batching, "LINGER_SECONDS", 0.01)
        await asyncio.gather(*(ask(batcher, 0.03 * late) for late in range(3)))
        await ask(batcher)

    asyncio.run(asyncio.wait_for(main(), 30))
    assert sizes == [1, 3, 3, 1]


def test_a_request_that_fails_in_the_model_fails_alone(lone, spy):
    with serving(lone) as client:
        with spy.busy(client):
            waiting = {s: spy.queue(client, clips(), f"seed={s}") for s in (12, 13, 14, 15)}
        assert "unlucky seed" in Reply.of(waiting.pop(13)).error(400)
        for seed, connection in waiting.items():
            assert_array_equal(Reply.of(connection).value, expected(clips(), 10, 2, seed))
    assert spy.calls[0] > 1


def test_a_busy_server_refuses_at_once_and_drops_the_work_of_those_who_left(lone, spy):
    with serving(lone, queue=batching.CALLS + 2) as client:
        with spy.busy(client):
            leaves, stays = spy.queue(client, clips(5)), spy.queue(client, clips(2))
            full = client.post(clips())
            assert ("queue is full" in full.error(503), full.headers["retry-after"]) == (True, "1")
            assert client.post(b"{").error(400)
            assert client.post(clips()[..., [0, 0]]).error(400)
            assert client.post(clips(300)).error(413)
            assert client.get().status == 200
            leaves.close()
            until(lambda: len(spy.predictor.batcher.waiting) == 1)
        assert Reply.of(stays).status == 200
        assert spy.calls == [2]
        until(lambda: (spy.guard.held, spy.predictor.queued) == (0, 0))


def test_large_frames_go_in_smaller_batches(lone, spy):
    with serving(lone, pixels=36) as client:
        assert_array_equal(client.post(clips(7)).value, expected(clips(7), 10))
    assert spy.calls == [3, 3, 1]


def test_sizes_are_limited_however_they_arrive(lone, spy):
    with serving(lone, body=10_000, reply=10_000) as client:
        assert "--max-body" in client.post(None, Content_Length=str(10**12)).error(413)
        assert "--max-body" in client.post(iter([bytes(4000)] * 3)).error(413)
        assert "--max-body" in client.post(bytes(2**24), Connection="close").error(413)
        assert "as float32" in client.post(np.zeros((1, 30, 10, 10, 1), "uint8")).error(413)
        assert "as float32" in client.post({"inputs": [0] * 3000}).error(413)
        assert "--max-reply" in client.post({"inputs": clips(size=(18, 18)) > 0.5}).error(413)
        assert not spy.calls
        doubled = as_npz(frames=clips(), state=np.zeros((1, 2000), "float32"))
        assert "--max-reply" in client.post(doubled, ":predict?signature_name=step").error(413)


def test_stalled_uploads_hold_only_what_they_sent_and_no_more_than_the_limit(lone, spy):
    def stalled(sent):
        held = spy.guard.held
        connection = client.send("POST", ":predict", bytes(sent), Content_Length="1000")
        until(lambda: spy.guard.held == held + sent)
        return connection

    with serving(lone, body=1000, reply=1000, queue=1) as client:
        assert client.get().status == 200
        uploads = [stalled(10) for _ in range(20)]
        assert client.post(clips()).status == 200
        until(lambda: spy.guard.held == 200)
        uploads += [stalled(970) for _ in range(8)]
        assert "as much data" in client.post(clips()).error(503)
        for connection in uploads:
            connection.close()
        until(lambda: spy.guard.held == 0)
        assert client.post(clips()).status == 200


def test_a_client_that_stops_sending_or_reading_is_let_go(lone, spy):
    with serving(lone, transfer_seconds=0.3) as client:
        assert "to arrive" in client.post(as_npy(clips()), Content_Length="9999").error(408)
        deaf = client.send("POST", ":predict?horizon=500", clips(size=(128, 128)))
        until(lambda: spy.calls)
        until(lambda: spy.guard.held == 0)
        with pytest.raises(Exception, match="IncompleteRead"):
            Reply.of(deaf)


def test_stopping_finishes_accepted_requests_for_a_while(lone, spy):
    with serving(lone) as client, spy.busy(client):
        client.server.uvicorn.should_exit = True
        until(lambda: client.server.socket.fileno() == -1)
    spy.gate.clear()
    with serving(lone, shutdown_seconds=0) as client:
        late = client.send("POST", ":predict", clips())
        until(lambda: spy.calls)
    spy.gate.set()
    assert "stopping" in Reply.of(late).error(503)
