"""Every registered model, untrained, through each interface. A cell gives the seconds of a call,
and in brackets the first call's and the process's peak memory in GB. The CLI's is a whole `vpk
predict`, so it is all first call. The SavedModel is loaded by TensorFlow alone. HTTP is one client
of `vpk serve` on loopback, once the server has compiled what it will. The difference is the largest
between the Python API's answer and another interface's.
"""

import contextlib
import dataclasses
import functools
import http.client
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.parse
from importlib.metadata import entry_points
from pathlib import Path

from benchmarks.speed import Case, clock, processes

COLUMNS = {
    "Frames": "{shape}",
    "CLI": "{cli[seconds]:.1f} ({cli[peak_memory_bytes]:GB})",
    **{
        title: "{X[seconds]:s} ({X[first_call_seconds]:.1f}, {X[peak_memory_bytes]:GB})".replace(
            "X", name
        )
        for title, name in (("Python", "api"), ("SavedModel", "saved"), ("HTTP", "http"))
    },
    "Difference": "{difference:.0e}",
}
VPK = Path(sys.executable).with_name("vpk")
# One process takes both in this order, so that its peak so far is each one's own.
SIZES = "small", "large"
FULL_SIZE = "predrnn", "tau"
RECURRENT = "model={type: recurrent, cell: {type: st_lstm, filters: 16, kernel_size: 3}, layers: 2}"
SECONDS = 0.3
TOLERANCE = 1e-3


def cases(options):
    tiny = [(name, "tiny") for name in sorted(entry_points(group="vp_keras.models").names)]
    for model, recipe in (*tiny, *((name, "moving_mnist") for name in FULL_SIZE)):
        for size in SIZES:
            labels = {"Model": model, "Recipe": recipe, "Input": size}
            yield Case(labels, lambda key=(model, recipe), size=size: measure(*key)[size])


@functools.cache
def measure(model, recipe):
    with tempfile.TemporaryDirectory() as scratch:
        folder, here = Path(scratch), f"{__name__}:"
        shapes = processes.call(here + "prepare", model, recipe, scratch, fresh=False)
        found = {
            "shape": shapes,
            "cli": [by_cli(folder, size) for size in SIZES],
            "api": processes.call(here + "by_api", scratch),
            "saved": processes.call(here + "by_saved_model", scratch),
            "http": by_http(folder),
            "difference": processes.call(here + "differences", scratch, fresh=False),
        }
    return {size: {k: v[index] for k, v in found.items()} for index, size in enumerate(SIZES)}


def untrained(path, recipe, *overrides):
    """Returns a new run that holds the recipe's first weights."""
    import vp_keras
    from vp_keras.models import InUnits
    from vp_keras.recipes import Recipe
    from vp_keras.runs.folder import RunFolder
    from vp_keras.training.starting import seeded_parts

    parts, resolved = seeded_parts(Recipe(recipe, overrides))
    data, folder = parts.data.describe(), RunFolder(path)
    folder.create(resolved, data, {"train": [], "validation": []})
    folder.save_weights(InUnits(parts.model, data))
    return vp_keras.load(path)


def prepare(model, recipe, scratch):
    """Writes an untrained run, its export and both inputs, and returns the inputs' shapes."""
    import numpy as np

    from vp_keras.export.checking import waves
    from vp_keras.export.forecasting import input_specs

    named = ("convlstm/tiny", RECURRENT) if model == "recurrent" else (f"{model}/{recipe}",)
    run = untrained(Path(scratch, "run"), *named)
    run.export(Path(scratch, "export"))

    # The large input has 16 clips. A tiny model's have 16 times the pixels, or there are 256.
    data, zoom, clips, shapes = run.data, (4 if recipe == "tiny" else 1), 16, []
    if run.model.model.fixes_frame_size or data.task == "classification":
        zoom, clips = 1, clips * zoom**2
    height, width, channels = data.frame_shape
    shape = None, zoom * height, zoom * width, channels
    frames = dataclasses.replace(data.fields["frames"], shape=shape)
    large = dataclasses.replace(data, fields=data.fields | {"frames": frames})
    for size, described, count in zip(SIZES, (data, large), (1, clips), strict=True):
        batch = data.inputs(described.random_batch(count, seed=0))
        inputs = {name: batch[name] for name in input_specs(run.model)}
        inputs["frames"] = np.resize(waves(described), inputs["frames"].shape)
        if len(inputs) == 1:
            np.save(Path(scratch, f"{size}.npy"), inputs["frames"])
        else:
            np.savez(Path(scratch, f"{size}.npz"), **inputs)
        shapes.append("×".join(map(str, inputs["frames"].shape)))
    return shapes


def input_file(folder, size):
    return next(Path(folder).glob(f"{size}.np?"))


def by_cli(folder, size):
    output, start = folder / f"cli-{size}.npy", time.perf_counter()
    command = [VPK, "predict", folder / "run", input_file(folder, size), "-o", output]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        log = process.stderr.read().decode()
        _, status, used = os.wait4(process.pid, 0)
    if status:
        raise processes.Failed(log)
    return {"seconds": time.perf_counter() - start, "peak_memory_bytes": used.ru_maxrss * 1024}


def in_process(scratch, interface, predict):
    import numpy as np

    figures, answer = [], {}
    for size in SIZES:
        given = np.load(input_file(scratch, size))
        given = given if isinstance(given, np.ndarray) else dict(given)
        figures.append(clock.timed(lambda x=given: answer.update(last=predict(x)), SECONDS))
        np.save(Path(scratch, f"{interface}-{size}.npy"), answer.pop("last"))
    return figures


def by_api(scratch):
    import vp_keras

    return in_process(scratch, "api", vp_keras.load(Path(scratch, "run")).predict)


def by_saved_model(scratch):
    import tensorflow as tf

    model = tf.saved_model.load(f"{scratch}/export/1")

    def predict(given):
        inputs = given if isinstance(given, dict) else {"frames": given}
        return model.signatures["serving_default"](**inputs)["prediction"].numpy()

    return in_process(scratch, "saved", predict)


@contextlib.contextmanager
def served(folder, log=None):
    """Yields a running `vpk serve`'s process ID and URL."""
    command = [VPK, "serve", folder, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as server:
        try:
            yield server.pid, urllib.parse.urlsplit(server.stdout.readline())
        finally:
            server.terminate()


def by_http(folder):
    compiles = json.loads((folder / "export/1/assets.extra/data.json").read_bytes())["xla"]
    log, figures, answer = folder / "server.log", [], {}

    def post():
        connection.request("POST", f"{url.path}:predict", body, {"Accept": "application/x-npy"})
        reply = connection.getresponse()
        answer["last"] = reply.read()
        if reply.status != 200:
            raise processes.Failed(answer["last"].decode())

    with log.open("w") as file, served(folder / "export", file) as (pid, url):
        connection = http.client.HTTPConnection(url.netloc, timeout=processes.Worker.timeout)
        for count, size in enumerate(SIZES, start=1):
            body, deadline = input_file(folder, size).read_bytes(), time.monotonic() + 60
            first = clock.once(post)
            while compiles and log.read_text().count("XLA") < count and time.monotonic() < deadline:
                post()
            seconds = clock.best(post, SECONDS)
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]
            (folder / f"http-{size}.npy").write_bytes(answer["last"])
            figures.append(
                {
                    "seconds": seconds,
                    "first_call_seconds": first,
                    "peak_memory_bytes": int(peak) * 1024,
                }
            )
        connection.close()
    return figures


def differences(scratch):
    import numpy as np

    found = []
    for size in SIZES:
        names = "api", "cli", "saved", "http"
        api, *others = (np.load(Path(scratch, f"{name}-{size}.npy")) for name in names)
        found.append(float(np.abs(np.stack(others) - api).max()))
    if not np.max(found) < TOLERANCE:
        raise RuntimeError(f"the interfaces' answers differ by {found}")
    return found
