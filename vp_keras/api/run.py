"""A trained run."""

import dataclasses
import operator
import os
from pathlib import Path
from typing import Any

import numpy as np

from vp_keras.data import Splits
from vp_keras.data.inputs import Context, InputOptions, context_from_array, context_from_file
from vp_keras.description import Description
from vp_keras.errors import OptionError, UserError
from vp_keras.evaluation.inference import Inference
from vp_keras.evaluation.scoring import Scored, score
from vp_keras.export import writing
from vp_keras.models import InUnits
from vp_keras.progress import progress
from vp_keras.recipes import Recipe
from vp_keras.recipes.assembly import from_overrides
from vp_keras.recipes.sections import Eval
from vp_keras.runs import provenance
from vp_keras.runs.folder import RunFolder
from vp_keras.training.fit import open_data
from vp_keras.typing import MAX_FRAMES

MAX_OUTPUT_BYTES = 2**32


def load(path: str | os.PathLike[str]) -> "Run":
    """Opens a run folder with its best weights. The training data is not needed."""
    return Run(RunFolder(Path(path)))


class Run:
    """A trained model, in its data's units.

    Attributes:
        folder: The paths of the run's files.
        data: The description of the training data.
        model: The Keras model; `model.model` is the network that the recipe named.
    """

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self.data = folder.description()
        parts, _ = Recipe(folder.recipe).build()
        self._data_path = parts.data.path
        self.model = InUnits(parts.model, self.data)
        folder.load_weights(self.model)
        self._inference = Inference(self.model, parts.eval.batch_size)

    def read(self, source: np.ndarray | str | os.PathLike[str], *overrides: str) -> Context:
        """Returns the frames that `predict` would continue, with their times.

        Args:
            source: As the `frames` of `predict`.
            overrides: How it differs from the training files, such as `data.no_data=0`.
        """
        options = from_overrides(InputOptions, "An input", "data", overrides)
        try:
            if isinstance(source, str | os.PathLike):
                return context_from_file(Path(source), self.data, options)
            return context_from_array(
                np.asarray(source), options.applied_to(self.data), "The input"
            )
        except OptionError as error:
            raise UserError(f"data.{error}") from error

    def predict(
        self,
        frames: np.ndarray | str | os.PathLike[str] | Context,
        horizon: int | None = None,
        *,
        seed: int = 0,
        clip: bool = True,
    ) -> np.ndarray:
        """Continues `frames` from their end.

        Args:
            frames: `(T, H, W, C)` or `(B, T, H, W, C)`, a file, a folder, or what `read` gives.
                Floats are in the data's units; integers are stored values, decoded as the
                training data was.
            horizon: Frames to predict. Default: as in training.
            seed: Picks the sample of a stochastic model.
            clip: Whether to keep the result within the data's range.

        Returns:
            float32 of the same rank, in the data's units, and NaN where the context has no data.
        """
        context = (frames if isinstance(frames, Context) else self.read(frames)).frames
        self._check_frames(context.shape[-3:])
        horizon = self.data.horizon if horizon is None else operator.index(horizon)
        most = min(MAX_FRAMES, MAX_OUTPUT_BYTES * context.shape[-4] // context.nbytes)
        if not 1 <= horizon <= most:
            raise UserError(f"For this input the horizon can be 1 to {most:,}, not {horizon:,}.")
        if not 0 <= seed < 2**31:
            raise UserError(f"The seed can be 0 to {2**31 - 1}, not {seed}.")
        inputs = {"frames": context if context.ndim == 5 else context[None]}
        prediction = self._inference(inputs, horizon, seed, clip)["prediction"]
        return prediction if context.ndim == 5 else prediction[0]

    def evaluate(self, *overrides: str) -> dict[str, Any]:
        """Scores the held-out clips beside persistence.

        Args:
            overrides: Of `data` and `eval`, such as `data.horizon=20`.

        Returns:
            `metrics`, `by_lead`, `baselines`, `baselines_by_lead` and `protocol`.
        """
        return self.score(*overrides).scores

    def score(self, *overrides: str) -> Scored:
        """As `evaluate`, with an animation of some of the clips."""
        for override in overrides:
            if "=" in override and not override.startswith(("data.", "data=", "eval.", "eval=")):
                raise UserError(f"{override!r}: only `data` and `eval` can change after training.")
        # Data of another type starts from the run's lengths, not from that type's defaults.
        lengths = f"data.context={self.data.context}", f"data.horizon={self.data.horizon}"
        whole = any(override.startswith("data=") for override in overrides)
        recipe = Recipe(self.folder.recipe, overrides if whole else lengths + overrides)
        parts, _ = recipe.build()
        return self.score_on(open_data(recipe, parts), parts.eval)

    def score_on(self, splits: Splits, settings: Eval) -> Scored:
        """As `score`, on data that is already open."""
        clips = splits.by_name()[settings.split]
        provenance.check_unseen(self.folder, clips, settings.split)
        self._check_data(splits.description)
        model = InUnits(
            self.model.model, dataclasses.replace(splits.description, bounds=self.data.bounds)
        )
        with progress("scoring") as on_progress:
            inference = Inference(model, settings.batch_size)
            return score(inference, splits, settings, on_progress)

    def export(self, folder: str | os.PathLike[str], format: str = "savedmodel") -> Path:
        """Writes `folder/<next version>` as `savedmodel` or `onnx`, checks it, and returns it."""
        return writing.export(self.model, self._inference, Path(folder), format)

    def depends_on(self, file: Path) -> bool:
        """Whether `file` is the run's weights or some of its training data."""
        places = [self.folder.weights.resolve(), self._data_path]
        return file.is_file() and any(p and file.resolve().is_relative_to(p) for p in places)

    def _check_frames(self, shape: tuple[int, ...]) -> None:
        trained = self.data.frame_shape
        fixed = slice(None) if self.model.model.fixes_frame_size else slice(-1, None)
        if tuple(shape)[fixed] != trained[fixed]:
            raise UserError(f"This run's weights fit frames of {trained}, not {tuple(shape)}.")

    def _check_data(self, other: Description) -> None:
        self._check_frames(other.frame_shape)
        if other.range != self.data.range:
            raise UserError(f"The run's range is {self.data.range}, the data's {other.range}.")
        if other.units != self.data.units:
            raise UserError(f"The run's units are {self.data.units}, the data's {other.units}.")
