"""The Python interface, which the command line wraps."""

from vp_keras.api.importing import import_run
from vp_keras.api.loading import load
from vp_keras.api.run import Run
from vp_keras.api.start import check, init, train

__all__ = ["Run", "check", "import_run", "init", "load", "train"]
