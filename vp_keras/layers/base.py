"""The base of layers that recipes can build."""

import math
from typing import Any

import keras

from vp_keras.components import Component
from vp_keras.errors import UserError

MAX_WEIGHT_VALUES = 2**29

serializable = keras.saving.register_keras_serializable(package="vp_keras")


class Layer(Component, keras.layers.Layer):
    """A Keras layer whose constructor gives both its recipe options and its `get_config`."""

    kind = "layers"

    def add_weight(self, shape: Any = None, *args: Any, **kwargs: Any) -> keras.Variable:
        if math.prod(shape or ()) > MAX_WEIGHT_VALUES:
            raise UserError(
                f"The model is too large: a weight of {type(self).__name__} would be "
                f"{' × '.join(f'{size:,}' for size in shape)}, and one may have "
                f"{MAX_WEIGHT_VALUES:,} values. Lower its filters, kernel_size or patch_size."
            )
        return super().add_weight(shape, *args, **kwargs)

    @property
    def fixes_frame_size(self) -> bool:
        """Whether some weight is per pixel, so that only the built frame size runs."""
        return any(getattr(layer, "per_pixel", False) for layer in self._flatten_layers())
