"""Scoring a model as its task asks."""

from vp_keras.data.dataset import Splits
from vp_keras.description import Description, Task
from vp_keras.errors import UserError
from vp_keras.evaluation.base import Evaluation, OnProgress, Scored
from vp_keras.evaluation.classifying import ClassificationEvaluation
from vp_keras.evaluation.forecasting import PredictionEvaluation
from vp_keras.evaluation.inference import Inference
from vp_keras.evaluation.restoring import RestorationEvaluation
from vp_keras.models.in_units import require_same_task
from vp_keras.recipes.sections import Eval, Parts

VALIDATION_SAMPLES = 8
EVALUATIONS: dict[Task, type[Evaluation]] = {
    "prediction": PredictionEvaluation,
    "restoration": RestorationEvaluation,
    "classification": ClassificationEvaluation,
}


def check_scoring(parts: Parts, data: Description) -> None:
    """Raises a `UserError` for whatever would stop validation or scoring later."""
    require_same_task(parts.model, data)
    for settings in (parts.eval, validation_settings(parts)):
        if wrong := [metric.name for metric in settings.metrics if data.task not in metric.tasks]:
            raise UserError(f"{wrong[0]} is not a metric for {data.task}. See `vpk ls metrics`.")
        EVALUATIONS[data.task].check(settings, data, parts.model.stochastic)


def validation_settings(parts: Parts) -> Eval:
    """Returns what training scores at each validation: the monitor, and whatever is cheap.

    `eval` may change when a run resumes, so none of it may change what the monitor means.
    """
    monitor = parts.train.monitor
    others = [m for m in parts.eval.metrics if m.name != monitor.name and not m.is_costly]
    several = monitor.is_joint and parts.model.stochastic
    samples = parts.train.validation_samples or (VALIDATION_SAMPLES if several else 1)
    clips = parts.train.validation_clips
    return Eval([monitor, *others], "validation", clips, samples=samples, hindsight=False)


def evaluation(inference: Inference, splits: Splits, settings: Eval) -> Evaluation:
    return EVALUATIONS[inference.data.task](inference, splits, settings)


def score(
    inference: Inference,
    splits: Splits,
    settings: Eval,
    on_progress: OnProgress = lambda done, total: None,
) -> Scored:
    return evaluation(inference, splits, settings).run(on_progress)
