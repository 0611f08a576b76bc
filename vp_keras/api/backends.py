"""What the Python API refuses on Keras's other backends."""

import keras

from vp_keras.errors import UserError


def require_tensorflow(work: str) -> None:
    """Call it before importing the code for `work`, since TensorFlow may not be installed."""
    if (backend := keras.backend.backend()) != "tensorflow":
        raise UserError(
            f"{work} needs Keras's TensorFlow backend, not {backend}. "
            "Install TensorFlow, and set KERAS_BACKEND=tensorflow."
        )
