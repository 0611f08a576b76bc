"""The compiled inference that prediction, validation, scoring and `vpk bench` all run."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from vp_keras import backend
from vp_keras.data.dataset import stack
from vp_keras.models import InUnits
from vp_keras.typing import Batch

BATCH_VALUES = 2**25


class CallShape(NamedTuple):
    """What one call of the model computes: `samples` forecasts of each of `clips` clips."""

    clips: int
    samples: int


class Inference:
    """Runs a model on NumPy arrays, at most `batch_size` forecasts at a time, or fewer if large."""

    def __init__(self, model: InUnits, batch_size: int) -> None:
        self.model, self.data = model, model.data
        self.stochastic = model.model.stochastic
        self.hindsight = model.model.hindsight
        self.batch_size = batch_size
        self.function = backend.compile_function(model.infer, model.model.prefers_xla)
        self.ensemble_function = backend.compile_function(model.ensemble, model.model.prefers_xla)

    def __call__(self, inputs: Batch, horizon: int, seed: int = 0, clip: bool = True) -> Batch:
        return _rows(self.samples(inputs, horizon, [seed], clip), 0)

    def samples(self, inputs: Batch, horizon: int, seeds: Sequence[int], clip: bool) -> Batch:
        """Returns the outputs for each seed, `(N, B, ...)`. A deterministic model runs once."""
        count, _, *frame_shape = inputs["frames"].shape
        drawn = seeds if self.stochastic else seeds[:1]
        shape = self.call_shape(count, len(drawn), (self.data.context + horizon, *frame_shape))
        requests = ((_rows(inputs, row), drawn) for row in range(count))
        found: Batch = {}
        for row, outputs in enumerate(self.stream(requests, shape, horizon, clip)):
            for name, value in outputs.items():
                if name not in found:
                    found[name] = np.empty((len(seeds), count, *value.shape[1:]), value.dtype)
                found[name][:, row] = value
        return found

    def stream(
        self,
        requests: Iterable[tuple[Batch, Sequence[int]]],
        shape: CallShape,
        horizon: int,
        clip: bool,
    ) -> Iterator[Batch]:
        """Yields the outputs `(N, ...)` for each clip's inputs and seeds, reading a call ahead."""
        # Each piece is a clip, some of its seeds, and whether they are its last.
        pieces = (
            (inputs, seeds[start : start + shape.samples], start + shape.samples >= len(seeds))
            for inputs, seeds in requests
            for start in range(0, len(seeds), shape.samples)
        )
        parts = []
        while group := list(itertools.islice(pieces, shape.clips)):
            # A short call repeats clips and seeds, since each new shape would be compiled anew.
            clips, seeds, _ = zip(*group, *group[-1:] * (shape.clips - len(group)), strict=True)
            table = np.array([np.resize(each, shape.samples) for each in seeds], "int32")
            outputs = self._call(stack(clips), horizon, table, clip)
            for number, (_, asked, is_last) in enumerate(group):
                first = number * shape.samples
                parts.append(_rows(outputs, slice(first, first + len(asked))))
                if is_last:
                    whole = {name: np.concatenate([p[name] for p in parts]) for name in outputs}
                    parts = []
                    yield whole

    def in_hindsight(self, batch: Batch) -> Batch:
        """Runs the model's `infer_in_hindsight` on whole clips."""
        return {name: np.asarray(value) for name, value in self._hindsight(batch).items()}

    @functools.cached_property
    def _hindsight(self) -> Callable[[Batch], Batch]:
        return backend.compile_function(self.model.infer_in_hindsight, xla=False)

    def call_shape(self, clips: int, samples: int, clip_shape: tuple[int, ...]) -> CallShape:
        """Returns the one shape of call that covers that many forecasts with the least padding."""
        most = min(self.batch_size, max(1, BATCH_VALUES // math.prod(clip_shape)))
        together = _even_share(samples, most)
        return CallShape(_even_share(clips, most // together), together)

    def _call(self, inputs: Batch, horizon: int, seeds: np.ndarray, clip: bool) -> Batch:
        if seeds.shape[1] == 1:
            outputs = self.function(inputs, horizon, seeds[:, 0], clip)
        else:
            outputs = self.ensemble_function(inputs, horizon, seeds, clip)
        return {name: np.asarray(value) for name, value in outputs.items()}


def _even_share(count: int, most: int) -> int:
    """The size of the fewest equal parts, none over `most`, that cover `count`."""
    return -(-count // -(-count // most))


def _rows(batch: Batch, rows: int | slice) -> Batch:
    return {name: value[rows] for name, value in batch.items()}
