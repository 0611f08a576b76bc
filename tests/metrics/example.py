import numpy as np

from vp_keras.metrics import measure


def squares():
    """One 32×32 frame with a bright square, and a dimmer forecast of it, out of place."""
    truth, forecast = np.zeros((1, 1, 32, 32, 1)), np.full((1, 1, 32, 32, 1), 0.02)
    truth[0, 0, 8:20, 8:20] = 1
    forecast[0, 0, 10:22, 9:21] = 0.8
    return truth, forecast


def headlines(*arguments, **options):
    return {name: score.value for name, score in measure(*arguments, **options).items()}
