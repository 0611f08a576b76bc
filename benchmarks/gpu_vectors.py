"""Checks the models against OpenSTL's outputs in tests/golden, on JAX's default device.

    python -m benchmarks.gpu_vectors [NAME ...]

Prints the largest errors, and fails if one at full float32 precision is over 1e-5.
"""

import os

os.environ["KERAS_BACKEND"] = "jax"

import sys

import jax
import keras
import numpy as np

from tests import openstl_vectors
from vp_keras.backend import compile_function

# Keras's policy, and the precision of JAX's products. On recent NVIDIA cards `default` is TF32.
PRECISIONS = {
    "float32": ("float32", "highest"),
    "TF32": ("float32", "default"),
    "bfloat16": ("mixed_bfloat16", "default"),
}


def largest_error(name, policy, products):
    keras.config.set_dtype_policy(policy)
    model, frames, expected = openstl_vectors.load(name)
    with jax.default_matmul_precision(products):
        forecast = compile_function(lambda x: model(x, horizon=expected.shape[1]), True)(frames)
    return np.abs(np.asarray(forecast, "float32") - expected).max()


def main():
    print(f"{jax.devices()[0].device_kind}, JAX {jax.__version__}\n")
    print("| Vector | Largest output |", " | ".join(PRECISIONS), "|")
    print("|---" * (2 + len(PRECISIONS)) + "|")
    passed = True
    for name in sys.argv[1:] or openstl_vectors.NAMES:
        errors = {label: largest_error(name, *how) for label, how in PRECISIONS.items()}
        scale = np.abs(openstl_vectors.load(name)[2]).max()
        print(f"| {name} | {scale:.2f} |", *(f"{e:.1e} |" for e in errors.values()), flush=True)
        passed &= bool(errors["float32"] <= 1e-5)
    raise SystemExit(not passed)


if __name__ == "__main__":
    main()
