"""The schema of a whole recipe, and of its `train` and `eval` sections."""

import dataclasses
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

import numpy as np
from annotated_types import Ge, Le, Lt

from vp_keras.components import Component
from vp_keras.data import Clips, Dataset, Transform
from vp_keras.description import Description
from vp_keras.errors import OptionError
from vp_keras.metrics import Metric
from vp_keras.metrics.conventions import ConventionName
from vp_keras.models import Model
from vp_keras.optimizers import Optimizer
from vp_keras.typing import Batch, Count, Positive

MAX_SAMPLES = 1000
MAX_CLIPS_PER_UPDATE = 16_384
MAX_CLIP_PIXELS = 2**28
SEEDS = 2**31

Samples: TypeAlias = Annotated[int, Ge(1), Le(MAX_SAMPLES)]
Seed: TypeAlias = Annotated[int, Ge(0), Lt(SEEDS)]


@dataclasses.dataclass
class Train(Component):
    """The `train` section of a recipe.

    Args:
        optimizer: Default: `adam`.
        monitor: The validation metric that picks the best weights. Default: `mse`, but
            `delta_psnr` for a restorer and `top1` for a classifier.
        steps: Updates in the whole run.
        batch_size: Clips in a pass through the model, over all devices.
        accumulate: Passes in an update, which thus averages `batch_size` × `accumulate` clips.
        clip_norm: Scales each update's gradient down to at most this norm, taken over a whole
            parameter group. Default: no limit.
        precision: What training computes in. Weights, validation and forecasts stay float32.
        augment: Transforms applied in turn to each training clip.
        from_run: A run whose best weights are the starting point. The model must be the same.
        checkpoint_every: Steps between checkpoints.
        validate_every: Steps between validations. Default: `checkpoint_every`.
        validate_first: Validate before the first step too, so that the best weights are never
            worse than the initial ones.
        validation_clips: At most this many, evenly spaced; null for all.
        validation_samples: Forecasts of each validation clip. Default: 1, but 8 for a stochastic
            model whose monitor scores samples together, as `crps` does.
        keep: Whether the run keeps the weights that were `best` on the monitor, or the `last`.
            `auto` is `best`, but `last` for a stochastic model that is monitored by `mse`, which
            would pick blur, unless `validate_first` is set.
        strategy: A `single` device, `mirrored` over all GPUs, or `multi_worker` over the cluster in
            TF_CONFIG. `auto` uses all that it finds.
        seed: Fixes the initial weights, the order of the clips and all noise.
    """

    optimizer: Optimizer
    monitor: Metric
    steps: Count = 2000
    batch_size: Count = 8
    augment: list[Transform] | None = None
    from_run: Path | None = None
    checkpoint_every: Count = 200
    validate_every: Count | None = None
    validate_first: bool = False
    validation_clips: Count | None = 128
    strategy: Literal["auto", "single", "mirrored", "multi_worker"] = "auto"
    seed: Seed = 0
    accumulate: Count = 1
    clip_norm: Positive | None = None
    precision: Literal["float32", "mixed_bfloat16", "mixed_float16"] = "float32"
    validation_samples: Samples | None = None
    keep: Literal["auto", "best", "last"] = "auto"

    def __post_init__(self) -> None:
        if self.clips_per_update > MAX_CLIPS_PER_UPDATE:
            raise OptionError(
                "accumulate" if self.accumulate > self.batch_size else "batch_size",
                f"An update may have {MAX_CLIPS_PER_UPDATE:,} clips, but batch_size × accumulate "
                f"is {self.clips_per_update:,}.",
            )

    @property
    def clips_per_update(self) -> int:
        return self.batch_size * self.accumulate


class Baseline(Component):
    """A forecast that needs no training. It is given what a model is, and scored as a model is.

    Attributes:
        name: Its key in the results. Default: the class's name in lower case.
    """

    kind = "baselines"
    name: str

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__.lower()

    def fit(self, train_clips: Clips, description: Description) -> None:
        """Is called once, before any forecast. It should read only a few of the clips."""

    def __call__(self, inputs: Batch, horizon: int) -> np.ndarray:
        """Returns `(B, horizon, H, W, C)`, finite at each pixel that the context observed.

        `inputs["frames"]` is in the data's units, and NaN where there is no data.
        """
        raise NotImplementedError

    def extras(self, inputs: Batch, horizon: int) -> Batch:
        """Returns its answers to a model's other outputs, such as `centres`, each `(B, ...)`."""
        return {}

    def other_frames(self, shape: tuple[int, ...]) -> np.ndarray | None:
        """Returns its answer, if it has one, to any of a model's `frame_outputs` of this shape."""
        return None


@dataclasses.dataclass
class Eval(Component):
    """The `eval` section of a recipe.

    Args:
        metrics: Default: `[mse, mae, psnr, ssim]`, but `[delta_psnr, delta_ssim]` for a restorer
            and `[top1, top5]` for a classifier.
        split: Which held-out clips to score. Use `validation` while choosing settings.
        clips: At most this many, evenly spaced. Default: all.
        batch_size: The most clips forecast at once. It changes speed and memory, not scores.
        baselines: Scored beside the model and persistence, such as `[constant]`.
        convention: Scores as the code behind OpenSTL's or PredRNN's published tables does.
            Validation during training always uses `default`.
        samples: Forecasts of each clip, each with its own seed. With more than one, the metrics
            average or pool them, their best and worst are given too, and `crps` and `diversity`
            are added.
        seed: Picks the samples of a stochastic model. Validation during training always uses 0.
        hindsight: Whether a model that can be shown the future, as CVP's posterior can, is also
            scored that way. The result stands among the baselines, under a name that says so.
    """

    metrics: list[Metric]
    split: Literal["test", "validation"] = "test"
    clips: Count | None = None
    batch_size: Count = 16
    baselines: list[Baseline] | None = None
    convention: ConventionName = "default"
    samples: Samples = 1
    seed: Seed = 0
    hindsight: bool = True


@dataclasses.dataclass
class Parts(Component):
    """A recipe, built."""

    data: Dataset
    model: Model
    train: Train
    eval: Eval

    def __post_init__(self) -> None:
        frames, size = self.data.context + self.data.horizon, self.data.chosen_size
        if size and frames * size[0] * size[1] > MAX_CLIP_PIXELS:
            raise OptionError(
                "data",
                f"A clip may have {MAX_CLIP_PIXELS:,} pixels, not {frames:,} frames of "
                f"{size[0]:,}×{size[1]:,}. Lower its size, context or horizon.",
            )

    @property
    def keeps_last(self) -> bool:
        """Whether the run's weights are those of the last validation, rather than the best."""
        train = self.train
        if train.keep != "auto":
            return train.keep == "last"
        return self.model.stochastic and train.monitor.name == "mse" and not train.validate_first
