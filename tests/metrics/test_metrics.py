import multiprocessing
import re

import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from tests.metrics.example import headlines, squares
from vp_keras import UserError, registry
from vp_keras.components import options
from vp_keras.metrics import MAE, MSE, PSNR, RMSE, SSIM, BoxSSIM, MAESum, MSESum, measure
from vp_keras.recipes.manual import describe

GAUSSIAN = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}


def test_worked_example():
    found = headlines([MSE(), MSESum(), MAESum(), PSNR(), SSIM(), BoxSSIM()], *squares())
    expected = {"mse": 0.057766, "mse_sum": 59.152, "mae_sum": 99.44, "psnr": 12.38331}
    assert found == pytest.approx(expected | {"ssim": 0.175580, "ssim_box": 0.258903}, abs=5e-6)


@pytest.mark.parametrize(("convention", "ssim"), [("openstl", 0.396311), ("predrnn", 0.261722)])
def test_worked_example_under_conventions(convention, ssim):
    found = headlines([MSE(), MSESum(), SSIM(), BoxSSIM()], *squares(), convention=convention)
    expected = {"mse": 0.057766, "mse_sum": 59.152, "ssim": ssim, "ssim_box": 0.258903}
    assert found == pytest.approx(expected, abs=5e-6)


@pytest.mark.parametrize("convention", ["openstl", "predrnn"])
def test_conventions_clip_and_truncate_as_their_sources_do(convention):
    random = np.random.default_rng(0)
    truth = random.integers(0, 256, (2, 2, 20, 24, 3)).astype("float32") / 255
    raw = (truth + random.normal(0, 0.3, truth.shape)).astype("float32")
    clipped = raw.clip(0, 1)
    if convention == "openstl":
        errors, pair, peak, ssim_range = raw - truth, (truth, clipped), 1, 2
    else:
        errors, pair = clipped - truth, (np.uint8(truth * 255), np.uint8(clipped * 255))
        peak = ssim_range = 255
    frames = [(pair[0][at], pair[1][at]) for at in np.ndindex(2, 2)]
    expected = {
        "mse": np.square(errors).mean(),
        "mse_sum": np.square(errors).mean((0, 1)).sum(),
        "mae": abs(errors).mean(),
        "mae_sum": abs(errors).mean((0, 1)).sum(),
        "psnr": np.mean([peak_signal_noise_ratio(*f, data_range=peak) for f in frames]),
        "ssim": np.mean(
            [structural_similarity(*f, data_range=ssim_range, channel_axis=-1) for f in frames]
        ),
    }
    found = headlines([MSE(), MAE(), PSNR(), SSIM()], truth, raw, convention=convention)
    assert found == pytest.approx(expected, rel=2e-6)


@pytest.mark.parametrize(
    "shape", [(11, 11, 1), (23, 40, 3), (74, 75, 1), (180, 13, 2), (12, 180, 1), (90, 100, 1)]
)
def test_each_frame_matches_scikit_image(shape):
    random = np.random.default_rng(0)
    truth = random.uniform(-30, 50, (2, 2, *shape))
    forecast = truth + random.normal(0, 15, truth.shape)
    psnr, ssim = PSNR()(truth, forecast, 80), SSIM()(truth, forecast, 80)
    box = BoxSSIM()(truth, forecast, 80)
    for at in np.ndindex(2, 2):
        pair = truth[at], forecast[at]
        assert psnr[at] == pytest.approx(peak_signal_noise_ratio(*pair, data_range=80))
        expected = structural_similarity(*pair, data_range=80, channel_axis=-1, **GAUSSIAN)
        assert ssim[at] == pytest.approx(expected, abs=1e-9)
        expected = structural_similarity(*pair, data_range=80, channel_axis=-1)
        assert box[at] == pytest.approx(expected, abs=1e-9)


def test_a_masked_border_scores_as_if_it_were_cut_off():
    truth, forecast = np.random.default_rng(0).random((2, 2, 2, 90, 30, 2))
    metrics = [MSE(), MAE(), RMSE(), PSNR(), SSIM(), BoxSSIM()]
    expected = headlines(metrics, truth[:, :, 7:, :-3], forecast[:, :, 7:, :-3])
    truth[:, :, :7] = truth[:, :, :, -3:] = np.nan
    assert headlines(metrics, truth, forecast) == pytest.approx(expected, rel=1e-9)


def test_ssim_leaves_out_exactly_the_windows_with_a_masked_pixel():
    truth, forecast = np.random.default_rng(0).random((2, 40, 40))
    _, local = structural_similarity(truth, forecast, data_range=1, full=True, **GAUSSIAN)
    local[15:26, 10:21] = truth[20, 15] = np.nan
    found = SSIM()(truth.reshape(1, 1, 40, 40, 1), forecast.reshape(1, 1, 40, 40, 1), 1)
    assert found.item() == pytest.approx(np.nanmean(local[5:-5, 5:-5]), abs=1e-9)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_ssim_works_in_a_process_that_was_forked_after_its_use():
    arguments = *np.random.default_rng(0).random((2, 1, 20, 64, 64, 1)), 1
    expected = SSIM()(*arguments)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(SSIM(), arguments).get(60), expected)


def test_rmse_pools_before_taking_the_root():
    forecast = np.array([[1.0, 1.0], [3.0, 7.0]]).reshape(2, 2, 1, 1, 1)
    value, by_lead = measure([RMSE()], 0 * forecast, forecast, (0, 10))["rmse"]
    assert [value, *by_lead] == pytest.approx(np.sqrt([15, 5, 25]))


def test_arrays_of_other_shapes_are_refused():
    with pytest.raises(UserError, match=r"They are \(2, 4, 4, 1\) and"):
        measure([MSE()], *np.zeros((2, 2, 4, 4, 1)))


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


@pytest.mark.parametrize("name", registry.names("metrics"))
def test_help_explains_every_option(name):
    metric = registry.load("metrics", name)
    text = describe(metric, name)
    for option in options(metric):
        assert re.search(rf"^  {option}: .*\n {{6}}\S", text, re.MULTILINE)
