"""The few operations that `keras.ops` cannot express, for TensorFlow and JAX."""

import keras

from vp_keras.backend.noise import Noise

if keras.backend.backend() == "jax":
    from vp_keras.backend.on_jax import (
        adam_update,
        barrier,
        compile_function,
        fused,
        in_xla,
        on_cpu,
        scan,
    )
else:
    from vp_keras.backend.on_tensorflow import (
        adam_update,
        barrier,
        compile_function,
        fused,
        in_xla,
        on_cpu,
        scan,
    )

__all__ = [
    "Noise",
    "adam_update",
    "barrier",
    "compile_function",
    "fused",
    "in_xla",
    "on_cpu",
    "scan",
]
