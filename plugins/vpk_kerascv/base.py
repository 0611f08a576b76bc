"""What the KerasCV transforms share.

A KerasCV layer, when called, draws for each picture from a generator with hidden state. These
transforms draw for each clip instead, and hand the draws to the layer's `augment_images`.
"""

from types import ModuleType
from typing import Any

import keras

from vp_keras.data import Transform
from vp_keras.description import Description
from vp_keras.extras import import_extra


def _keras_cv() -> ModuleType:
    caveat = f"It brings a Keras older than 3.16, which it needs; this is {keras.__version__}."
    return import_extra("keras_cv", "kerascv", caveat)


class KerasCVTransform(Transform):
    def check(self, data: Description) -> Description:
        _keras_cv()
        return super().check(data)

    @staticmethod
    def layer(name: str, *arguments: Any, **options: Any) -> Any:
        """Makes one of `keras_cv.layers`. The ranges that it would draw from go unused."""
        return getattr(_keras_cv().layers, name)(*arguments, dtype="float32", **options)
