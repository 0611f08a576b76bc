"""A trained predictor."""

import dataclasses
import functools
import logging
import operator
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from vp_keras import backend
from vp_keras.api.run import MAX_OUTPUT_BYTES, Run, Source, seed_range
from vp_keras.data.input_reading import read_whole
from vp_keras.data.inputs import Context
from vp_keras.errors import UserError
from vp_keras.pictures import outputs
from vp_keras.recipes.sections import MAX_SAMPLES
from vp_keras.typing import MAX_FRAMES, Batch, Tensor

MAX_IMPUTED_BYTES = 2**28  # Of one clip, whose windows are all computed together.


class PredictorRun(Run):
    """A run that continues clips."""

    def predict(
        self,
        frames: Source | Context,
        horizon: int | None = None,
        *,
        samples: int | None = None,
        seed: int = 0,
        clip: bool = True,
    ) -> np.ndarray:
        """Continues `frames` from their end.

        Args:
            frames: `(T, H, W, C)` or `(B, T, H, W, C)`, a file, a folder, or what `read` gives.
                Floats are in the data's units; integers are stored values, decoded as the
                training data was. For a model that needs other fields, such as `actions`, it is
                a mapping, or a `.npz` or HDF5 file, with those and `frames`.
            horizon: Frames to predict. Default: as in training.
            samples: Forecasts to make, along a new first axis. Sample `k` has the seed `seed + k`.
            seed: Picks the sample of a stochastic model.
            clip: Whether to keep the result within the data's range.

        Returns:
            float32 of the same rank, in the data's units, and NaN where the context has no data.
        """
        context = frames if isinstance(frames, Context) else self.read(frames)
        return self._outputs(context, horizon, samples, seed, clip)["prediction"]

    def _outputs(
        self, context: Context, horizon: int | None, samples: int | None, seed: int, clip: bool
    ) -> Batch:
        count = 1 if samples is None else operator.index(samples)
        if not 1 <= count <= MAX_SAMPLES:
            raise UserError(f"There can be 1 to {MAX_SAMPLES:,} samples, not {count:,}.")
        seeds = seed_range(seed, count)
        inputs, horizon = self._request(context, horizon, MAX_FRAMES, MAX_OUTPUT_BYTES, count)
        if count > 1 and not self._inference.stochastic:
            logging.getLogger(__name__).warning(
                "This model is deterministic, so its %d samples are the same.", count
            )
        kept = 0 if samples is None else slice(None), slice(None) if context.frames.ndim == 5 else 0
        found = self._inference.samples(inputs, horizon, seeds, clip)
        return {name: value[kept] for name, value in found.items()}

    def impute(self, frames: Source, *overrides: str, clip: bool = True) -> np.ndarray:
        """Returns all of `frames`, with what was missing filled in.

        Args:
            frames: As for `predict`, but all of it is read.
            overrides: As for `read`.
        """
        return self._imputed(self._read_whole(frames, overrides), clip)

    def predict_to(
        self,
        source: Path,
        overrides: Sequence[str],
        output: Path | None,
        *,
        horizon: int | None = None,
        samples: int | None = None,
        seed: int = 0,
        clip: bool = True,
        impute: bool = False,
    ) -> str:
        if output is None:
            raise UserError("Name the output with -o, such as -o forecast.mp4.")
        outputs.check_target(output)
        self.check_output(source, output)
        if impute:
            if horizon is not None or samples is not None or seed:
                raise UserError("--impute takes no --horizon, --samples or --seed.")
            context = self._read_whole(source, overrides)
            frames, extras = self._imputed(context, clip), {}
        else:
            context = self.read(source, *overrides)
            found = self._outputs(context, horizon, samples, seed, clip)
            frames, redrawn = found.pop("prediction"), self.model.model.frame_outputs
            # Other frames would leave it unclear which to read, were the file made an input.
            extras = {name: value for name, value in found.items() if name not in redrawn}
        data = dataclasses.replace(self.data, time_step=context.time_step)
        times = context.valid_times(length := frames.shape[-4])
        if impute and times is not None and context.time_step:
            times -= length * context.time_step
        if samples is None:
            outputs.write(output, frames, data, times, extras)
        else:
            outputs.write_samples(output, frames, seed, data, times, extras)
        return str(output)

    def _read_whole(self, source: Source, overrides: Sequence[str]) -> Context:
        if not self.model.imputes:
            raise UserError(
                f"The model of {self.folder.path}, {type(self.model.model).__name__}, "
                "cannot impute."
            )
        with self._input_options(overrides) as options:
            context = read_whole(source, self.data, options, MAX_IMPUTED_BYTES)
        self._check_frames(context.frames.shape[-3:])
        return context

    def _imputed(self, context: Context, clip: bool) -> np.ndarray:
        clips = context.frames.reshape(-1, 1, *context.frames.shape[-4:])
        filled = np.concatenate([self._impute(one, clip) for one in clips])
        return filled.reshape(context.frames.shape)

    @functools.cached_property
    def _impute(self) -> Callable[..., Tensor]:
        return backend.compile_function(self.model.impute, xla=False)
