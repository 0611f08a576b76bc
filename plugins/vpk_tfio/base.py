"""What the TensorFlow I/O transforms share."""

import warnings
from types import ModuleType

from vp_keras.data import Transform
from vp_keras.description import Description
from vp_keras.extras import import_extra


def experimental() -> ModuleType:
    """Returns `tfio.experimental`, whose colour spaces and filters are plain TensorFlow."""
    with warnings.catch_warnings():
        # Its native library loads only in TensorFlow 2.16, and nothing here needs it.
        warnings.filterwarnings("ignore", ".*libtensorflow_io")
        return import_extra("tensorflow_io", "tfio", "It needs Python 3.11 or 3.12.").experimental


class TFIOTransform(Transform):
    def check(self, data: Description) -> Description:
        experimental()
        return super().check(data)
