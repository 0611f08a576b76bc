"""Video prediction, restoration and classification on Keras 3 and TensorFlow.

The functions are imported on first use, because TensorFlow takes seconds to load.
"""

import importlib
import os
from typing import Any

from vp_keras.errors import TrainingDiverged, UserError

__all__ = [
    "Run",
    "TrainingDiverged",
    "UserError",
    "check",
    "import_run",
    "init",
    "load",
    "report",
    "train",
]

# TensorFlow's plain CPU allocator returns every large buffer to the system, so each step pays
# to fault the same pages in again. The setting is read when TensorFlow is imported.
os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")
# The thread that starts a oneDNN kernel then shares its work, rather than sleeping until it ends.
os.environ.setdefault("TF_ONEDNN_THREADPOOL_USE_CALLER_THREAD", "true")


def __getattr__(name: str) -> Any:
    if name in __all__:
        package = "reporting" if name == "report" else "api"  # A report may need no TensorFlow.
        return getattr(importlib.import_module(f"vp_keras.{package}"), name)
    raise AttributeError(f"module 'vp_keras' has no attribute {name!r}")
