"""Whether a model gives the outputs that its metrics read."""

from collections.abc import Collection, Iterable

import numpy as np
from keras import ops

from vp_keras.data.dataset import Clips, stack
from vp_keras.errors import UserError
from vp_keras.metrics import Metric
from vp_keras.models import InUnits
from vp_keras.recipes.sections import Parts


def check_reads(parts: Parts, model: InUnits, clips: Clips) -> None:
    """A model declares only the outputs that are frames, so for any other it is run on a clip."""
    metrics, data = [parts.train.monitor, *parts.eval.metrics], model.data
    outputs: Collection[str] = {"prediction", *model.model.frame_outputs}
    if any(read not in outputs for metric in metrics for read in metric.reads):
        inputs = {k: ops.convert_to_tensor(v) for k, v in data.inputs(stack([clips[0]])).items()}
        outputs = model.infer(inputs, data.horizon, np.zeros(1, "int32"))
    require_reads(metrics, outputs)


def require_reads(metrics: Iterable[Metric], outputs: Collection[str]) -> None:
    for metric in metrics:
        if missing := [read for read in metric.reads if read not in outputs]:
            raise UserError(f"{metric.name} scores `{missing[0]}`, which this model does not give.")
