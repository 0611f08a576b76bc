"""A trained run."""

import contextlib
import dataclasses
import operator
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from vp_keras.api.backends import require_tensorflow
from vp_keras.data import Splits
from vp_keras.data.dataset import stack
from vp_keras.data.input_fields import wanted_fields
from vp_keras.data.input_options import InputOptions
from vp_keras.data.input_reading import read_input
from vp_keras.data.inputs import Context
from vp_keras.description import Description
from vp_keras.errors import OptionError, UserError
from vp_keras.evaluation.base import Scored
from vp_keras.evaluation.explaining import Explainer
from vp_keras.evaluation.inference import Inference
from vp_keras.evaluation.scoring import score
from vp_keras.models import InUnits
from vp_keras.pictures import explanations
from vp_keras.progress import progress
from vp_keras.recipes import Recipe
from vp_keras.recipes.assembly import from_overrides
from vp_keras.recipes.sections import SEEDS, Eval
from vp_keras.runs import provenance
from vp_keras.runs.folder import RunFolder
from vp_keras.training.starting import open_data
from vp_keras.typing import Batch

MAX_OUTPUT_BYTES = 2**32
MAX_EXPLAINED_CLIPS = 16
MAX_EXPLAINED_FRAMES = 200
MAX_EXPLAINED_BYTES = 2**28  # Of the forecast. Its pictures are many times larger.

Source: TypeAlias = np.ndarray | Mapping[str, np.ndarray] | str | os.PathLike[str]


class Run:
    """A trained model, in its data's units. Each task's subclass adds `predict`.

    Attributes:
        folder: The paths of the run's files.
        data: The description of the training data.
        model: The Keras model; `model.model` is the network that the recipe named.
    """

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self.data = folder.description()
        parts, _ = Recipe(folder.recipe).build()
        self._dataset = parts.data
        self.model = InUnits(parts.model, self.data)
        folder.load_weights(self.model)
        self._inference = Inference(self.model, parts.eval.batch_size)
        self._explainer = Explainer(self.model)
        self._fields = wanted_fields(self.data, self.model.needs)

    def read(self, source: Source, *overrides: str) -> Context:
        """Returns the frames that `predict` would continue, with their times and other fields.

        Args:
            source: As the `frames` of `predict`.
            overrides: How it differs from the training files, such as `data.no_data=0`.
        """
        with self._input_options(overrides) as options:
            return read_input(source, self.data, options, self._fields)

    @contextlib.contextmanager
    def _input_options(self, overrides: Sequence[str], kind: type = InputOptions) -> Iterator[Any]:
        options = from_overrides(kind, "An input", "data", overrides)
        try:
            yield options
        except OptionError as error:
            raise UserError(f"data.{error}") from error

    def predict_to(self, source: Path, overrides: Sequence[str], output: Path | None) -> str:
        """Does what `vpk predict` does, and returns the text that it prints."""
        raise NotImplementedError

    def explain(
        self,
        frames: Source | Context,
        horizon: int | None = None,
        *,
        seed: int = 0,
        output: str | os.PathLike[str] | None = None,
    ) -> dict[str, np.ndarray]:
        """Runs the model on the last `context` frames, and returns its own pictures.

        Args:
            output: A new or empty folder to draw them into.

        Returns:
            `context`, `prediction`, and `(T, h, w, K)` for each of `model.model.pictures`, less
            any padding. Boxes and arrows keep their shapes. Each has a batch axis if `frames` has.
        """
        if not self._explainer.pictures:
            raise UserError(
                f"The model of {self.folder.path}, {type(self.model.model).__name__}, offers no "
                "pictures of its own. `vpk predict` gives its answer."
            )
        if output is not None:
            explanations.check_target(Path(output))
        context = frames if isinstance(frames, Context) else self.read(frames)
        (seed,), batched = seed_range(seed, 1), context.frames.ndim == 5
        inputs, horizon = self._request(context, horizon, MAX_EXPLAINED_FRAMES, MAX_EXPLAINED_BYTES)
        if (count := len(inputs["frames"])) > MAX_EXPLAINED_CLIPS:
            raise UserError(f"At most {MAX_EXPLAINED_CLIPS} clips can be explained, not {count:,}.")
        rows = ({name: v[row : row + 1] for name, v in inputs.items()} for row in range(count))
        clips = [self._explainer(row, horizon, seed) for row in rows]
        if output is not None:
            explanations.write(Path(output), clips, batched)
        return stack(map(explanations.arrays, clips)) if batched else explanations.arrays(clips[0])

    def evaluate(self, *overrides: str) -> dict[str, Any]:
        """Scores the held-out clips beside the baselines.

        Args:
            overrides: Of `data` and `eval`, such as `data.horizon=20`.

        Returns:
            `metrics`, `by_lead`, `baselines`, `baselines_by_lead` and `protocol`; with
            `eval.samples` above 1, `ensemble` too.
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
        if self.data.task == "prediction" and not whole:
            overrides = lengths + overrides
        recipe = Recipe(self.folder.recipe, overrides)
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
        require_tensorflow("Exporting")
        from vp_keras.export import writing

        return writing.export(self.model, self._inference, Path(folder), format)

    def check_output(self, source: Source, output: Path) -> None:
        """Refuses an `output` that would replace the input, or something that the run needs."""
        named = isinstance(source, str | os.PathLike) and Path(source)
        if named and output.exists() and output.resolve().is_relative_to(named.resolve()):
            raise UserError(f"{output} is the input. Write the result somewhere else.")
        if self.depends_on(output):
            raise UserError(
                f"{output} is the run's weights, records or data. Write the result elsewhere."
            )

    def depends_on(self, file: Path) -> bool:
        """Whether `file` is one of the run's records, or some of its training data."""
        places = [*self.folder.records(), *self._dataset.places.values()]
        return file.is_file() and any(
            isinstance(place, Path) and file.resolve().is_relative_to(place.resolve())
            for place in places
        )

    def _request(
        self, context: Context, horizon: int | None, longest: int, largest: int, samples: int = 1
    ) -> tuple[Batch, int]:
        """Returns a forecast's inputs and horizon, within `longest` frames and `largest` bytes."""
        frames = context.frames
        self._check_frames(frames.shape[-3:])
        if self.data.task != "prediction":
            if horizon is not None:
                raise UserError(f"This run is for {self.data.task}, which has no horizon.")
            return context.inputs(self._fields, 0), 0
        horizon = self.data.horizon if horizon is None else operator.index(horizon)
        fitting = largest * frames.shape[-4] // frames.nbytes
        most = min(longest, fitting)
        if not 1 <= horizon <= most:
            raise UserError(f"For this input the horizon can be 1 to {most:,}, not {horizon:,}.")
        if samples > fitting // horizon:
            raise UserError(
                f"{samples:,} samples would be over {largest / 2**30:g} GiB. For this input and "
                f"horizon there can be {fitting // horizon:,}."
            )
        return context.inputs(self._fields, horizon), horizon

    def _check_frames(self, shape: tuple[int, ...]) -> None:
        trained = self.data.frame_shape
        fixed = slice(None) if self.model.model.fixes_frame_size else slice(-1, None)
        if tuple(shape)[fixed] != trained[fixed]:
            raise UserError(f"This run's weights fit frames of {trained}, not {tuple(shape)}.")

    def _check_data(self, other: Description) -> None:
        self._check_frames(other.frame_shape)
        if other.classes != self.data.classes:
            odd = sorted(set(other.classes) ^ set(self.data.classes))[:5] or "their order"
            raise UserError(f"The data's classes differ from the run's in {odd}.")
        if other.range != self.data.range:
            raise UserError(f"The run's range is {self.data.range}, the data's {other.range}.")
        if other.units != self.data.units:
            raise UserError(f"The run's units are {self.data.units}, the data's {other.units}.")


def seed_range(first: int, count: int) -> range:
    if not 0 <= operator.index(first) <= SEEDS - count:
        raise UserError(f"The seed can be 0 to {SEEDS - count}, not {first}.")
    return range(first, first + count)
