"""What happens between training steps."""

import math
import statistics
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np

from vp_keras.data import Splits
from vp_keras.data.dataset import stack
from vp_keras.errors import TrainingDiverged
from vp_keras.evaluation.explaining import Explainer
from vp_keras.evaluation.inference import Inference
from vp_keras.evaluation.scoring import evaluation, validation_settings
from vp_keras.files import write_bytes
from vp_keras.metrics.tally import same_metric
from vp_keras.models import InUnits
from vp_keras.progress import console
from vp_keras.recipes.sections import Parts
from vp_keras.runs.history import History
from vp_keras.training.board import Board
from vp_keras.training.checkpoints import Checkpoints

LOG_EVERY = 10
PREVIEWS_KEPT = 5
MOST_EXPLANATIONS = 20


class Supervisor:
    """Shows progress, logs, validates, keeps the best weights, checkpoints, and stops on NaN.

    Args:
        model: A float32 model on one device, which takes the trainer's weights to be validated.
            Its scores are thus those of the saved run, however that was trained.
    """

    def __init__(
        self,
        model: InUnits,
        parts: Parts,
        splits: Splits,
        checkpoints: Checkpoints,
        on_progress: Callable[[int, int, str], None],
    ) -> None:
        self.model = model
        self.settings, self.keeps_last = parts.train, parts.keeps_last
        self.checkpoints = checkpoints
        self.folder, self.trainer = checkpoints.folder, checkpoints.trainer
        self.step, self.losses = checkpoints.step, checkpoints.losses
        self.on_progress = on_progress
        inference = Inference(model, parts.eval.batch_size)
        self.validation = evaluation(inference, splits, validation_settings(parts))
        self.explainer = Explainer(model)
        for metric in parts.eval.metrics:
            if metric.name == self.settings.monitor.name and not same_metric(
                metric, self.settings.monitor
            ):
                console.print(f"In validation, {metric.name} has the options of train.monitor.")

    def rewind(self, recipe: str) -> None:
        """Takes the run's files back to the checkpoint, from wherever a killed process got."""
        first_step = self.step + 1 if self.step else 0
        self.checkpoints.put_back_best_weights()
        self.history = History(self.folder.history, first_step)
        for preview in self.folder.previews.glob("step-*.gif"):
            if preview >= self._preview(first_step):
                preview.unlink()
        self.board = Board(self.folder.logs, first_step, self.validation.baseline)
        self.board.recipe(recipe, self.step)

    def begin(self) -> None:
        if self.settings.validate_first and not self.step:
            self._validate()
        elif self.step == self.settings.steps and not self.history.has(self.step):
            self._validate()  # `steps` was lowered to where the run had stopped.
            self.checkpoints.save()

    def after_step(self, logs: dict[str, float], stopping: bool) -> None:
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
            rate = float(self.trainer.optimizer.learning_rate.numpy())
            self.board.scalars("train", recent | {"learning_rate": rate}, self.step)
        validate = due(settings.validate_every or settings.checkpoint_every)
        save = due(settings.checkpoint_every) or stopping
        if validate or save:
            # A step's loss is from before its update, so it cannot vouch for the weights.
            for variable in self.trainer.state():
                self._require_finite("weights are", variable.numpy())
        if validate:
            self._validate()
        if save:
            self.checkpoints.save()

    def _validate(self) -> None:
        monitor, step, rival = self.settings.monitor, self.step, self.validation.baseline
        copy_values(self.trainer.model.variables, self.model.variables)
        scored = self.validation.run()
        scores, preview = scored.scores, scored.preview
        ours, baseline = scores["metrics"], scores["baselines"][rival]
        self._require_finite("validation scores are", [v for v in ours.values() if v is not None])
        value = ours[monitor.name]
        badness = math.inf if value is None else monitor.badness(value)
        # A tie goes to the later weights, so a monitor that is never defined keeps the last.
        if kept := self.keeps_last or badness <= self.checkpoints.best:
            self.folder.save_weights(self.model)
            self.checkpoints.best = badness

        losses = {name: statistics.fmean(values) for name, values in self.losses.items()}
        self.losses.clear()
        row = losses | {f"val_{name}": value for name, value in ours.items()}
        self.history.append(step, row | {f"{rival}_{k}": v for k, v in baseline.items()})
        self.board.scalars("validation", ours, step)
        self.board.scalars(rival, baseline, step)
        answer = "forecast" if self.model.data.task == "prediction" else "answer"
        self.board.animation(f"truth and {answer}", preview, step)
        self._explain()
        write_bytes(self._preview(step), preview)
        for old in sorted(self.folder.previews.glob("step-*.gif"))[:-PREVIEWS_KEPT]:
            old.unlink()
        loss = f"loss {losses['loss']:.4g}, " if losses else ""
        latest = self.keeps_last or value is None
        verdict = ", keeping the latest weights" if latest else ", best so far"
        console.print(
            f"step {step}: {loss}validation {monitor.name} {_text(value)} "
            f"({rival} {_text(baseline.get(monitor.name))}){verdict if kept else ''}"
        )

    def _explain(self) -> None:
        """Logs the model's pictures of one clip, but only so often, since each log is kept."""
        settings, clips, data = self.settings, self.validation.clips, self.model.data
        earlier = self.step - (settings.validate_every or settings.checkpoint_every)
        then, now = (MOST_EXPLANATIONS * step // settings.steps for step in (earlier, self.step))
        if self.explainer.pictures and then < now:
            inputs = data.inputs(stack([clips[len(clips) // 2]]))
            for name, maps in self.explainer(inputs, data.horizon, seed=0).items():
                self.board.animation(f"explain/{name}", maps.gif(), self.step, maps.caption)

    def _preview(self, step: int) -> Path:
        return self.folder.previews / f"step-{step:09}.gif"

    def _require_finite(self, subject: str, values: float | list[float] | np.ndarray) -> None:
        if not np.isfinite(values).all():
            raise TrainingDiverged(
                f"The {subject} not finite at step {self.step}. {self.checkpoints.reassurance()} "
                "Try a lower train.optimizer.learning_rate, in a new run folder."
            )


def copy_values(sources: list[keras.Variable], targets: list[keras.Variable]) -> None:
    for source, target in zip(sources, targets, strict=True):
        target.assign(source.numpy())


def _text(score: float | None) -> str:
    return "undefined" if score is None else f"{score:.4g}"
