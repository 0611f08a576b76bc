"""Times `vpk serve` under concurrent clients, beside calling the SavedModel in this process.

    python -m benchmarks.serving mim/tiny demo mim/kth_small

Each MODEL is a folder of exports, or a recipe, which is exported untrained. Each client sends one
clip at a time and compares every reply with what the SavedModel gives for that clip alone.
Meanwhile another sends a malformed, a mis-shaped and an oversized request every second.
Prints Markdown tables, and exits 1 if a reply was wrong.
"""

import argparse
import contextlib
import hashlib
import http.client
import io
import itertools
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import psutil

import vp_keras  # noqa: F401  It sets TensorFlow's allocator, as in the server.
from benchmarks.speed.interfaces import served, untrained

CLIPS = 32
TOLERANCE = 1e-5  # Of the data's range.


def exported(model: str, scratch: Path) -> Path:
    if Path(model).is_dir():
        return Path(model)
    return untrained(scratch / "run", model).export(scratch / "model").parent


def cpu_seconds() -> float:
    """Of this process and the server together."""
    own = psutil.Process()
    return sum(sum(each.cpu_times()[:2]) for each in (own, *own.children()))


def repeated(
    work: Callable[[int, int], None], threads: int, seconds: float, watch: Callable = lambda: None
) -> tuple[np.ndarray, np.ndarray]:
    """Calls `work(thread, turn)` for `seconds`.

    Returns:
        Calls a second, by the clock and of CPU time; and each call's time.
    """

    def loop(thread: int) -> list[float]:
        times = [time.perf_counter()]
        while times[-1] < start + seconds:
            work(thread, len(times))
            times.append(time.perf_counter())
        return list(np.diff(times))

    start, used = time.perf_counter(), cpu_seconds()
    with ThreadPoolExecutor(threads) as pool:
        loops = [pool.submit(loop, thread) for thread in range(threads)]
        while wait(loops, timeout=1).not_done:
            watch()
    took = np.array([time.perf_counter() - start, cpu_seconds() - used])
    times = np.array(list(itertools.chain(*(each.result() for each in loops))))
    return len(times) / took, times


class Clients:
    """Each keeps one connection open, and no two send the same clip at once."""

    def __init__(self, url, form: str, count: int, clips, expected, tolerance: float) -> None:
        self.path = f"{url.path}:predict"
        self.connections = [http.client.HTTPConnection(url.netloc) for _ in range(count)]
        self.form, self.expected, self.tolerance = form, expected, tolerance
        self.bodies = [self.encoded(clip[None]) for clip in clips]
        self.passed: set[tuple[int, bytes]] = set()
        self.wrong: list[int] = []

    def encoded(self, frames: np.ndarray) -> bytes:
        if self.form == "JSON":
            return json.dumps({"instances": frames.tolist()}).encode()
        np.save(file := io.BytesIO(), frames)
        return file.getvalue()

    def __call__(self, client: int, turn: int) -> None:
        clip = (client + turn * len(self.connections)) % len(self.bodies)
        self.connections[client].request("POST", self.path, self.bodies[clip])
        reply = self.connections[client].getresponse()
        body = reply.read()
        # Clients share the server's cores, so bytes that have passed are not parsed again.
        if (seen := (clip, hashlib.sha1(body).digest())) in self.passed:
            return
        if reply.status == 200 and self.is_right(body, self.expected[clip]):
            self.passed.add(seen)
        else:
            self.wrong.append(clip)

    def is_right(self, body: bytes, expected: np.ndarray) -> bool:
        as_json = self.form == "JSON"
        got = np.array(json.loads(body)["predictions"]) if as_json else np.load(io.BytesIO(body))
        return got.shape == expected.shape and np.allclose(got, expected, 0, self.tolerance, True)


class Watcher:
    """Notes the server's memory, and how long it takes to refuse bad requests."""

    def __init__(self, server: psutil.Process, url) -> None:
        self.server, self.url = server, url
        self.memory: list[int] = []
        self.waits: list[float] = []
        self.wrong = 0
        np.save(flat := io.BytesIO(), np.zeros(9, "float32"))
        self.bad = [(b'{"instances": [[', 16, 400), (flat.getvalue(), flat.tell(), 400)]
        self.bad.append((b"", 2**30, 413))

    def __call__(self) -> None:
        self.memory.append(self.server.memory_info().rss)
        for body, length, status in self.bad:
            with contextlib.closing(http.client.HTTPConnection(self.url.netloc)) as connection:
                start, headers = time.perf_counter(), {"Content-Length": length}
                connection.request("POST", f"{self.url.path}:predict", body, headers)
                self.wrong += connection.getresponse().status != status
                self.waits.append(time.perf_counter() - start)


def milliseconds(times, *percentiles: float) -> str:
    return ", ".join(f"{1e3 * each:.0f}" for each in np.percentile(times, percentiles))


def measure(folder: Path, count: int, seconds: float, forms: list[str]) -> int:
    import tensorflow as tf

    saved = (path.parent for path in folder.glob("[0-9]*/saved_model.pb"))
    version = max(saved, key=lambda path: int(path.name))
    data = json.loads((version / "assets.extra" / "data.json").read_text())
    low, high = data["range"]
    shape = CLIPS, data["context"], *data["frame_shape"]
    clips = np.random.default_rng(0).uniform(low, high, shape).astype("float32")
    loaded = tf.saved_model.load(str(version))

    def predict(frames: np.ndarray) -> np.ndarray:
        return loaded.signatures["serving_default"](frames=frames)["prediction"].numpy()

    def in_process() -> Iterator[tuple[str, np.ndarray]]:
        for threads, batch, share in (1, 1, 60), (2, count // 2, 20), (1, count, 10):
            predict(frames := clips[:batch])
            rate, _ = repeated(lambda *_, frames=frames: predict(frames), threads, seconds / share)
            yield f"batch {batch}" + ", two threads" * (threads - 1), rate * batch

    expected = [predict(clip[None]) for clip in clips]
    before, rows, wrong = dict(in_process()), [], 0
    with served(folder) as (pid, url):
        for form, many in [*((form, count) for form in forms), (".npy", 1)]:
            clients = Clients(url, form, many, clips, expected, TOLERANCE * (high - low))
            repeated(clients, many, seconds / 2 if many > 1 else 4)  # The server compiles.
            watcher = Watcher(psutil.Process(pid), url)
            rate, times = repeated(
                clients, many, seconds if many > 1 else max(2, seconds / 20), watcher
            )
            thirds = (max(part, default=0) for part in np.array_split(watcher.memory, 3))
            faults = len(clients.wrong) + watcher.wrong
            cells = (
                milliseconds(times, 50, 99),
                f"{faults} of {len(times) + len(watcher.waits):,}",
                ", ".join(f"{each / 1e6:.0f}" for each in thirds),
                milliseconds(watcher.waits or [np.nan], 50, 100),
            )
            rows.append((f"{form}, {many} at once", rate, *cells))
            wrong += faults
    # Timed on both sides of the server's turn, so that a drift in the machine's speed cancels.
    direct = {name: (rate + before[name]) / 2 for name, rate in in_process()}

    print(
        f"| Caller | Clips/s | Of batch {count} | CPU ms a clip | Median, 99%, ms | Wrong "
        "| Peak MB by third | Refusals: median, worst, ms |\n|---|---|---|---|---|---|---|---|"
    )
    local = [(f"In process, {name}", rate, "", "", "", "") for name, rate in direct.items()]
    for name, (rate, per_cpu_second), *rest in local + rows:
        share = rate / direct[f"batch {count}"][0]
        cells = name, f"{rate:.1f}", f"{share:.0%}", f"{1e3 / per_cpu_second:.1f}", *rest
        print(f"| {' | '.join(cells)} |", flush=True)
    return wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="+", metavar="MODEL")
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--forms", nargs="+", choices=[".npy", "JSON"], default=[".npy", "JSON"])
    options = parser.parse_args()
    wrong = 0
    for model in options.models:
        with tempfile.TemporaryDirectory() as scratch:
            folder = exported(model, Path(scratch))
            others = psutil.cpu_percent(interval=2)
            print(f"\n{model}, on {os.cpu_count()} cores that were {others:.0f}% busy before\n")
            wrong += measure(folder, options.clients, options.seconds, options.forms)
    sys.exit(1 if wrong else 0)


if __name__ == "__main__":
    main()
