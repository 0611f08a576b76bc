"""What happens between training steps."""

import collections
import math
import statistics
from collections.abc import Callable

import keras
import numpy as np

from vp_keras.data import Splits
from vp_keras.errors import TrainingDiverged
from vp_keras.evaluation.inference import Inference
from vp_keras.evaluation.scoring import Evaluation, validation_settings
from vp_keras.files import replacing
from vp_keras.metrics.tally import same_metric
from vp_keras.progress import console
from vp_keras.recipes.sections import Parts
from vp_keras.runs.folder import RunFolder
from vp_keras.runs.history import History
from vp_keras.training.board import Board
from vp_keras.training.checkpoints import Checkpoints

LOG_EVERY = 10
PREVIEWS_KEPT = 5


class Supervisor(keras.callbacks.Callback):
    """Shows progress, logs, validates, keeps the best weights, checkpoints, and stops on NaN."""

    def __init__(
        self,
        folder: RunFolder,
        parts: Parts,
        splits: Splits,
        checkpoints: Checkpoints,
        board: Board,
        on_progress: Callable[[int, int, str], None],
    ) -> None:
        super().__init__()
        self.folder = folder
        self.settings = parts.train
        self.checkpoints = checkpoints
        self.board = board
        self.on_progress = on_progress
        self.step = self.saved_step = checkpoints.trainer.steps_done
        inference = Inference(checkpoints.trainer.model, parts.eval.batch_size)
        self.validation = Evaluation(inference, splits, validation_settings(parts))
        for metric in parts.eval.metrics:
            if metric.name == self.settings.monitor.name and not same_metric(
                metric, self.settings.monitor
            ):
                console.print(f"In validation, {metric.name} has the options of train.monitor.")
        self.history = History(folder.history, self.step)
        self.losses: dict[str, list[float]] = collections.defaultdict(list)

    def on_train_begin(self, logs: None = None) -> None:
        if self.settings.validate_first and not self.step:
            self._validate()

    def on_train_batch_end(self, batch: int, logs: dict[str, float]) -> None:
        self.step += 1
        settings, loss = self.settings, float(logs["loss"])
        self._require_finite("loss is", loss)
        for name, value in logs.items():
            self.losses[name].append(float(value))
        self.on_progress(self.step, settings.steps, f"loss {loss:.4g}")

        def due(every: int) -> bool:
            return self.step % every == 0 or self.step == settings.steps

        if due(LOG_EVERY):
            recent = {name: statistics.fmean(v[-LOG_EVERY:]) for name, v in self.losses.items()}
            rate = float(self.model.optimizer.learning_rate.numpy())
            self.board.scalars("train", recent | {"learning_rate": rate}, self.step)
        validate = due(settings.validate_every or settings.checkpoint_every)
        save = due(settings.checkpoint_every)
        if validate or save:
            # A step's loss is from before its update, so it cannot vouch for the weights.
            for variable in self.model.state():
                self._require_finite("weights are", variable.numpy())
        if validate:
            self._validate()
        if save:
            self.checkpoints.save()
            self.saved_step = self.step

    def _validate(self) -> None:
        monitor, step = self.settings.monitor, self.step
        scores, preview = self.validation.run()
        ours, baseline = scores["metrics"], scores["baselines"]["persistence"]
        self._require_finite("validation scores are", [v for v in ours.values() if v is not None])
        value = ours[monitor.name]
        badness = math.inf if value is None else monitor.badness(value)
        # A tie goes to the later weights, so a monitor that is never defined keeps the last.
        if best := badness <= self.checkpoints.best:
            self.folder.save_weights(self.model.model)
            self.checkpoints.best = badness

        losses = {name: statistics.fmean(values) for name, values in self.losses.items()}
        self.losses.clear()
        row = losses | {f"val_{name}": value for name, value in ours.items()}
        self.history.append(step, row | {f"persistence_{k}": v for k, v in baseline.items()})
        self.board.scalars("validation", ours, step)
        self.board.scalars("persistence", baseline, step)
        self.board.animation("truth and forecast", preview, step)
        self.board.flush()
        with replacing(self.folder.previews / f"step-{step:09}.gif") as draft:
            draft.write_bytes(preview)
        for old in sorted(self.folder.previews.glob("step-*.gif"))[:-PREVIEWS_KEPT]:
            old.unlink()
        loss = f"loss {losses['loss']:.4g}, " if losses else ""
        verdict = ", keeping the latest weights" if value is None else ", best so far"
        console.print(
            f"step {step}: {loss}validation {monitor.name} {_text(value)} "
            f"(persistence {_text(baseline[monitor.name])}){verdict if best else ''}"
        )

    def _require_finite(self, subject: str, values: float | list[float] | np.ndarray) -> None:
        if not np.isfinite(values).all():
            kept = f"The checkpoint of step {self.saved_step} in {self.folder.path} is intact."
            raise TrainingDiverged(
                f"The {subject} not finite at step {self.step}. "
                f"{kept if self.saved_step else 'No checkpoint had been saved.'} "
                "Try a lower train.optimizer.learning_rate, in a new run folder."
            )


def _text(score: float | None) -> str:
    return "undefined" if score is None else f"{score:.4g}"
