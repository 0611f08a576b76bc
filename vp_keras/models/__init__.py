"""The contracts that models follow, and the predictor that stacks any cell."""

from vp_keras.models.classifier import Classifier
from vp_keras.models.contracts import Model, Picture, Predictor, TrainingStep
from vp_keras.models.in_units import InUnits, filled
from vp_keras.models.recurrent import CellStack, Recurrent, UniformStack
from vp_keras.models.restorer import Restorer
from vp_keras.models.sampling import ReverseScheduledSampling, Sampling, ScheduledSampling
from vp_keras.models.streaming import Streaming

__all__ = [
    "CellStack",
    "Classifier",
    "InUnits",
    "Model",
    "Picture",
    "Predictor",
    "Recurrent",
    "Restorer",
    "ReverseScheduledSampling",
    "Sampling",
    "ScheduledSampling",
    "Streaming",
    "TrainingStep",
    "UniformStack",
    "filled",
]
