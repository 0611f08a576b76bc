"""The base of layers that recipes can build."""

import keras

from vp_keras.components import Component

serializable = keras.saving.register_keras_serializable(package="vp_keras")


class Layer(Component, keras.layers.Layer):
    """A Keras layer whose constructor gives both its recipe options and its `get_config`."""

    kind = "layers"

    @property
    def fixes_frame_size(self) -> bool:
        """Whether some weight is per pixel, so that only the built frame size runs."""
        return any(getattr(layer, "per_pixel", False) for layer in self._flatten_layers())
