import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from vp_keras import UserError
from vp_keras.metrics import MAE, MSE, PSNR, SSIM


def test_worked_example():
    truth, forecast = np.zeros((1, 1, 32, 32, 1)), np.full((1, 1, 32, 32, 1), 0.02)
    truth[0, 0, 8:20, 8:20] = 1
    forecast[0, 0, 10:22, 9:21] = 0.8
    scores = [metric()(truth, forecast, 1).item() for metric in (MSE, MAE, PSNR, SSIM)]
    assert scores == pytest.approx([0.057766, 99.44 / 1024, 12.38331, 0.175580], abs=5e-6)


@pytest.mark.parametrize("shape", [(11, 11, 1), (23, 40, 3), (74, 75, 1), (150, 13, 2)])
def test_each_frame_matches_scikit_image(shape):
    random = np.random.default_rng(0)
    truth = random.uniform(-30, 50, (2, 2, *shape))
    forecast = truth + random.normal(0, 15, truth.shape)
    psnr, ssim = PSNR()(truth, forecast, 80), SSIM()(truth, forecast, 80)
    window = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}
    for at in np.ndindex(2, 2):
        pair = truth[at], forecast[at]
        assert psnr[at] == pytest.approx(peak_signal_noise_ratio(*pair, data_range=80))
        expected = structural_similarity(*pair, data_range=80, channel_axis=-1, **window)
        assert ssim[at] == pytest.approx(expected, abs=1e-9)


def test_exact_frames_are_capped_and_counted():
    truth = np.zeros((1, 2, 4, 4, 1))
    forecast = truth + np.array([0, 0.1]).reshape(1, 2, 1, 1, 1)
    scores = PSNR()(truth, forecast, 1)
    assert scores[0] == pytest.approx([100, 20])
    assert PSNR().counts(scores) == {"psnr_capped_frames": 1}


def test_ssim_names_both_sizes_when_frames_are_too_small():
    frames = np.zeros((1, 1, 8, 20, 1))
    with pytest.raises(UserError, match=r"11×11.*8×20"):
        SSIM()(frames, frames, 1)
