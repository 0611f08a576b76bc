"""A second process on Keras's JAX backend, since a process has one backend for life."""

import functools
import json
import os
import subprocess
import sys
import traceback
import weakref
from pathlib import Path

import keras
import numpy as np

from vp_keras import api
from vp_keras.extras import import_extra
from vp_keras.layers import forced_algorithm
from vp_keras.testing import results as shared
from vp_keras.typing import Batch, Tensor

ADVICE = "Compute with `keras.ops` alone, and draw random numbers only from `noise`."
ENVIRONMENT = {"KERAS_BACKEND": "jax", "JAX_PLATFORMS": "cpu", "CUDA_VISIBLE_DEVICES": ""}
ENVIRONMENT["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "true"  # Each function is called once.
REPLY = "vp_keras.testing: "  # Tells a reply from whatever a model prints.


def results(run: Path, clips: Batch, scratch: Path) -> Batch:
    """Returns the outputs and losses that a run's model gives on JAX."""
    import_extra("jax", "jax", "Or leave this check out, with skip=['jax'].")
    given, answer = scratch / "clips.npz", scratch / "on-jax.npz"
    np.savez(given, **clips)
    try:
        failure = _worker(tuple(sys.path)).ask(run, given, answer)
    except BaseException:  # It has died, or its late reply would answer the next request.
        _worker.cache_clear()
        raise
    if failure:
        raise shared.Fault(f"It does not run on JAX. {ADVICE}\n{failure}")
    with np.load(answer) as saved:
        return dict(saved)


class _Worker:
    """Answers one line of JSON with another. It imports from `paths`, so finds the same plugins."""

    def __init__(self, paths: tuple[str, ...]) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve()"],
            env=os.environ | ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(paths)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        weakref.finalize(self, _stop, self.process)

    def ask(self, *paths: Path) -> str | None:
        assert self.process.stdin and self.process.stdout
        print(json.dumps(list(map(str, paths))), file=self.process.stdin, flush=True)
        for line in self.process.stdout:
            _, marked, reply = line.partition(REPLY)
            if marked:
                return json.loads(reply)
        raise shared.Fault(f"The JAX process ended with status {self.process.wait()}.")


# Kept for the next model, because starting it takes as long as a check.
_worker = functools.lru_cache(maxsize=1)(_Worker)


def _stop(process: subprocess.Popen[str]) -> None:
    process.kill()
    process.communicate()


def _serve() -> None:
    for line in sys.stdin:
        failure = None
        try:
            _answer(*map(Path, json.loads(line)))
        except Exception:
            failure = traceback.format_exc().rstrip()
        print(REPLY + json.dumps(failure), flush=True)


def _answer(run: Path, given: Path, answer: Path) -> None:
    import jax

    model = api.load(run).model

    @jax.jit
    def compute(values: list[Tensor], clips: Batch) -> Batch:
        with keras.StatelessScope(zip(model.variables, values, strict=True)):
            return shared.results(model, clips)

    with np.load(given) as clips, forced_algorithm("direct"):  # The quickest to compile.
        np.savez(answer, **compute([variable.value for variable in model.variables], dict(clips)))
