"""The distance between two sets of clips, as a network sees them."""

import functools
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np

from vp_keras import backend
from vp_keras.description import Description
from vp_keras.errors import OptionError, UserError
from vp_keras.metrics.metric import Case, Metric, Score

MAX_FEATURES = 4096


class Frechet(Metric):
    """Fréchet distance between the embeddings of true and of forecast clips; lower is better.

    Compare scores only at equal embedder, number of clips, clip length and `with_context`.

    Args:
        embedder: A `.keras` file, loaded in safe mode, or in Python any function. It maps float32
            `(1, T, H, W, C)` on [-1, 1] to `(1, features)`, and does its own resizing.
        with_context: Whether each clip starts with its context frames.
        name: The result's name. It is FVD only with the Kinetics-400 I3D network.
    """

    is_costly = True
    is_joint = True

    def __init__(
        self,
        embedder: Path | Callable,
        with_context: bool = False,
        name: str = "frechet",
    ) -> None:
        if not name.isidentifier():
            raise OptionError("name", f"It must be letters, digits and underscores, not {name!r}.")
        self.embedder = embedder
        self.with_context = with_context
        self.name = name

    def for_data(self, data: Description) -> Metric:
        length = data.horizon + self.with_context * data.context
        self._embed(np.zeros((length, *data.frame_shape)), data.range)
        return self

    def clip_sums(self, case: Case) -> np.ndarray:
        """For truth and forecasts, sums `[1, x] [1, x]ᵀ`: the count, total and products at once."""
        context = case.context if self.with_context else case.context[:0]
        if np.isnan(case.truth).any() or np.isnan(context).any():
            case.counts[f"{self.name}_skipped_clips"] += 1
            return np.zeros((2, 1, 1))
        clips = (np.concatenate([context, future]) for future in (case.truth, *case.samples))
        rows = np.stack([np.r_[1, self._embed(clip, case.range)] for clip in clips])
        return np.stack([part.T @ part for part in (rows[:1], rows[1:])])

    def from_sums(self, sums: np.ndarray) -> dict[str, Score]:
        if sums[:, 0, 0].min() < 2:
            return {self.name: Score(None)}
        (mean_a, root_a), (mean_b, root_b) = map(_mean_and_root, sums)
        # The trace of the product's root is the sum of the singular values of the roots' product,
        # which stays real when there are fewer clips than features.
        shared = np.linalg.norm(root_a.T @ root_b, "nuc")
        own = sum(np.square(part).sum() for part in (mean_a - mean_b, root_a, root_b))
        return {self.name: Score(max(float(own - 2 * shared), 0.0))}

    def _embed(self, clip: np.ndarray, value_range: tuple[float, float]) -> np.ndarray:
        low, high = value_range
        batch = (2 * (clip[None] - low) / (high - low) - 1).astype("float32")
        function = self._function
        try:
            found = np.asarray(function(batch), "float64")
        except Exception as error:  # The network is the user's, and can raise anything.
            raise UserError(f"{self.name}'s embedder fails on {batch.shape}: {error}") from error
        fits = found.ndim == 2 and len(found) == 1 and 1 <= found.size <= MAX_FEATURES
        if not (fits and np.isfinite(found).all()):
            raise UserError(
                f"{self.name}'s embedder must map {batch.shape} to finite (1, features), with at "
                f"most {MAX_FEATURES:,} features. It gave {found.shape}."
            )
        return found[0]

    @functools.cached_property
    def _function(self) -> Callable[[np.ndarray], Any]:
        if callable(self.embedder):
            return self.embedder
        path = Path(self.embedder)
        # Keras's other formats are not all covered by its safe mode.
        if path.suffix != ".keras" or not zipfile.is_zipfile(path):
            raise UserError(f"{self.name}'s embedder must be a .keras file, and {path} is not one.")
        try:
            model = keras.saving.load_model(path, compile=False, safe_mode=True)
        except (ValueError, TypeError, KeyError, OSError) as error:
            reason = str(error).partition("\n")[0]
            raise UserError(f"{path} does not load in safe mode: {reason}") from error
        return backend.compile_function(lambda clips: model(clips, training=False), xla=False)


def _mean_and_root(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the mean, and a matrix `R` for which `R Rᵀ` is the sample covariance."""
    count = moments[0, 0]
    mean = moments[0, 1:] / count
    values, vectors = np.linalg.eigh((moments[1:, 1:] - count * np.outer(mean, mean)) / (count - 1))
    return mean, vectors * np.sqrt(values.clip(0))
