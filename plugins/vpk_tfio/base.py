"""What the TensorFlow I/O transforms share."""

import warnings
from types import ModuleType

from vp_keras.data import Transform
from vp_keras.description import Description
from vp_keras.errors import UserError


def experimental() -> ModuleType:
    """Returns `tfio.experimental`, whose colour spaces and filters are plain TensorFlow."""
    try:
        with warnings.catch_warnings():
            # Its native library loads only in TensorFlow 2.16, and nothing here needs it.
            warnings.filterwarnings("ignore", ".*libtensorflow_io")
            import tensorflow_io
    except ImportError as error:
        raise UserError(
            f"TensorFlow I/O does not import: {error}\n"
            "It is an extra, and needs Python 3.11 or 3.12.\n"
            "To install it, run: pip install 'vp-keras[tfio]'"
        ) from error
    return tensorflow_io.experimental


class TFIOTransform(Transform):
    def check(self, data: Description) -> Description:
        experimental()
        return super().check(data)
