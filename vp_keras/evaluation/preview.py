"""The animation of a few clips that comes with their scores."""

import collections

import numpy as np

from vp_keras.description import Description
from vp_keras.evaluation.gallery import spaced_places
from vp_keras.pictures.ensembles import mean_and_spread
from vp_keras.pictures.sheets import LARGEST_SIDE, comparison_gif

SAMPLES_SHOWN = 3
LEAST_SAMPLES = 8  # Behind the mean and the spread.


class Preview:
    """Rows of truth, forecasts and baselines, for evenly spaced ones of `count` clips."""

    def __init__(self, data: Description, count: int, stochastic: bool) -> None:
        self.data, self.stochastic = data, stochastic
        self.places = spaced_places(count)
        self.rows: dict[str, dict[int, np.ndarray]] = collections.defaultdict(dict)
        self.spread_label = ""

    def samples_wanted(self, place: int) -> int:
        return LEAST_SAMPLES if self.stochastic and place in self.places else 1

    def add(
        self,
        place: int,
        context: np.ndarray,
        future: np.ndarray,
        samples: np.ndarray,
        baselines: dict[str, np.ndarray],
    ) -> None:
        """Keeps a clip, if it is one of those shown. The forecasts are `(N, T, H, W, C)`."""
        if place not in self.places:
            return
        skip = -(-max(context.shape[1:3]) // LARGEST_SIDE)
        small = np.s_[..., ::skip, ::skip, :]
        context, samples = context[small], samples[small].clip(*self.data.range)
        futures = {"forecast": samples[0]}
        if self.stochastic:
            futures = {f"sample {n + 1}": one for n, one in enumerate(samples[:SAMPLES_SHOWN])}
            self.spread_label = f"spread of {len(samples)}"
            mean, spread = mean_and_spread(samples)
            futures |= {f"mean of {len(samples)}": mean, self.spread_label: spread}
        futures |= {name: forecast[0][small] for name, forecast in baselines.items()}

        seen = np.isfinite(context).any(axis=0)
        self.rows["truth"][place] = np.concatenate([context, future[small]], dtype="float32")
        for label, frames in futures.items():
            before = 0 * context if label == self.spread_label else context
            parts = before, np.where(seen, frames, np.nan)
            self.rows[label][place] = np.concatenate(parts, dtype="float32")

    def gif(self) -> bytes:
        (low, high), rows = self.data.shown_range, {}
        for label, clips in self.rows.items():
            frames = np.stack(list(clips.values()))
            if label == self.spread_label:
                # A spread is far smaller than the range, so its greatest value is made white.
                shares = frames / (high - low)
                most = np.nan_to_num(shares).max()
                label += f", white at {100 * most:.2g}% of the range"
                frames = low + frames / (most or 1)
            rows[label] = frames
        return comparison_gif(rows, self.data.context, self.data.shown_range)
