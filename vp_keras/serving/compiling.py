"""Compiling a signature by XLA, for the shapes that clients keep sending.

An export is a plain graph with free shapes, so that any server runs it. XLA is faster for some
models, but takes seconds for each shape, so it runs beside the requests and none waits for it.
"""

import collections
import logging
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from vp_keras import backend
from vp_keras.typing import Batch

# Not those of a live feed: `step` knows its own prediction by its bits, so they must round alike.
SIGNATURES = "serving_default", "forecast"
WORTH_COMPILING = 1.0  # Seconds spent on one shape. Compiling takes about as long.
MOST_COMPILED = 64  # In the process, since TensorFlow frees none of them.
MOST_WATCHED = 256
TOLERANCE = 1e-3

log = logging.getLogger(__name__)
_compiler = threading.Lock()
_allowance = threading.Semaphore(MOST_COMPILED)


class Compiling:
    """Calls `function`, or its compiled form if there is one for the inputs' shapes and horizon.

    XLA drops the export's assertions. They read only the shapes and the horizon, and nothing is
    compiled before it has passed them.
    """

    def __init__(self, name: str, function: Callable[..., Batch]) -> None:
        self.name, self.function = name, function
        self.chosen: dict[object, Callable[..., Batch]] = {}
        self.spent: dict[object, float] = collections.defaultdict(float)

    def __call__(self, **inputs: Any) -> Batch:
        fixed = {name: inputs[name].numpy() for name in inputs.keys() & {"horizon"}}
        shapes = frozenset((name, tuple(value.shape)) for name, value in inputs.items())
        key = shapes, *(each.tobytes() for each in fixed.values())
        if key in self.chosen:
            return self.chosen[key](**inputs)
        start = time.perf_counter()
        outputs = self.function(**inputs)
        if len(self.spent) > MOST_WATCHED:
            self.spent.clear()
        self.spent[key] += time.perf_counter() - start
        if self.spent[key] >= WORTH_COMPILING and _compiler.acquire(blocking=False):
            threading.Thread(target=self._compile, args=(key, inputs, fixed, outputs)).start()
        return outputs

    def _compile(self, key: object, inputs: Batch, fixed: Batch, expected: Batch) -> None:
        function, what = self.function, f"{self.name} for frames of {inputs['frames'].shape}"

        def with_constants(given: Batch) -> Batch:
            return function(**given | {name: tf.constant(each) for name, each in fixed.items()})

        try:
            if key in self.chosen or not _allowance.acquire(blocking=False):
                return
            compiled = backend.compile_function(with_constants, xla=True)
            for name, found in compiled(inputs).items():
                _require_close(name, found.numpy(), expected[name].numpy())
            self.chosen[key] = lambda **given: compiled(given)
            log.info("Compiled %s by XLA.", what)
        except Exception as error:  # The plain graph serves on, whatever went wrong.
            self.chosen[key] = function
            log.warning("Running %s without XLA: %.300s", what, error)
        finally:
            _compiler.release()


def _require_close(name: str, found: np.ndarray, expected: np.ndarray) -> None:
    found, expected = found.astype("float64"), expected.astype("float64")
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    if not np.allclose(found, expected, 0, TOLERANCE * largest, equal_nan=True):
        raise ValueError(f"it changes the {name}.")
