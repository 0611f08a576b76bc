import keras
import numpy as np
import pytest
from scipy.linalg import sqrtm

from tests.metrics.example import headlines
from vp_keras import UserError
from vp_keras.metrics import Frechet

SHAPE = (2, 1, 3, 1)


def flatten(clips):
    return clips.reshape(len(clips), -1)


def clips(count):
    truth, forecast = np.random.default_rng(0).random((2, count, *SHAPE), "float32")
    return truth, (forecast + forecast[:, :1]) ** 2 / 4


def oracle(truth, forecast):
    a, b = (flatten(2 * x.astype("float64") - 1) for x in (truth, forecast))
    cov_a, cov_b = np.cov(a.T), np.cov(b.T)
    trace = np.trace(cov_a + cov_b - 2 * sqrtm(cov_a @ cov_b).real)
    return np.square(a.mean(0) - b.mean(0)).sum() + trace


@pytest.mark.filterwarnings("ignore:Matrix is singular")
@pytest.mark.parametrize("count", [3, 40])
def test_it_matches_scipy_with_fewer_or_more_clips_than_features(count):
    found = headlines([Frechet(flatten)], *clips(count))
    assert found == pytest.approx({"frechet": oracle(*clips(count))}, rel=1e-5)


def test_clips_with_masked_pixels_are_left_out_and_one_clip_is_undefined():
    truth, forecast = clips(20)
    truth[0, 0, 0, 0] = np.nan
    found = headlines([Frechet(flatten)], truth, forecast)["frechet"]
    assert found == pytest.approx(oracle(truth[1:], forecast[1:]), rel=1e-5)
    assert headlines([Frechet(flatten)], truth[:2], forecast[:2]) == {"frechet": None}


def saved(path, layer):
    keras.Sequential([keras.Input(SHAPE), layer]).save(path)
    return path


def test_an_embedder_loads_from_a_keras_file(tmp_path):
    metric = Frechet(saved(tmp_path / "a.keras", keras.layers.Reshape([6])), name="flat")
    assert headlines([metric], *clips(20)) == pytest.approx({"flat": oracle(*clips(20))}, rel=1e-5)
    with pytest.raises(UserError, match=r"fails on \(1, 1, 1, 3, 1\)"):
        headlines([metric], *(x[:, :1] for x in clips(2)))


def test_unfit_embedders_are_refused(tmp_path):
    with_code = saved(tmp_path / "a.keras", keras.layers.Lambda(lambda x: x[:, 0, 0, :, 0]))
    for embedder, message in [
        (with_code, "does not load in safe mode"),
        (tmp_path / "absent.keras", "must be a .keras file"),
        (lambda clips: clips, r"finite \(1, features\)"),
    ]:
        with pytest.raises(UserError, match=message):
            headlines([Frechet(embedder)], *clips(2))
