"""From users' files to batches: sources, then splits, then windows."""

from vp_keras.data.array_files import ArrayFile
from vp_keras.data.dataset import Clips, Dataset, Span, Splits
from vp_keras.data.locations import listing
from vp_keras.data.sequences import Sequence, Windows
from vp_keras.data.transforms import Transform
from vp_keras.data.video_files import decoded

__all__ = [
    "ArrayFile",
    "Clips",
    "Dataset",
    "Sequence",
    "Span",
    "Splits",
    "Transform",
    "Windows",
    "decoded",
    "listing",
]
