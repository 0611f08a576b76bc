"""The expected values are from lpips 0.1.4 on PyTorch 2.13, given the same weights and inputs."""

import os
import sys

import huggingface_hub
import numpy as np
import pytest
from safetensors.numpy import save_file

from tests.metrics.example import headlines, squares
from tests.metrics.lpips_inputs import pairs, random_alexnet
from vp_keras import UserError
from vp_keras.description import Description
from vp_keras.metrics import LPIPSVGG, Diversity, LPIPSAlex, VGGCosine, measure, perceptual

DATA = Description.of_frames((32, 32, 1), context=1, horizon=1)


@pytest.fixture(scope="module")
def vgg():
    try:
        return LPIPSVGG().for_data(DATA)
    except UserError as error:
        stop = pytest.fail if os.environ.get("VPK_REQUIRE_TEST_DATA") else pytest.skip
        stop(f"needs VGG16's weights: {error}")


@pytest.fixture(scope="module")
def alexnet_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alexnet")
    save_file(random_alexnet(), folder / "model.safetensors")
    return folder


@pytest.mark.parametrize(("convention", "expected"), [("default", 0.128060), ("predrnn", 0.131669)])
def test_worked_example(vgg, convention, expected):
    found = headlines([vgg], *squares(), convention=convention)
    assert found["lpips_vgg"] == pytest.approx(expected, abs=2e-6)


def test_vgg_on_colour_in_other_units(vgg):
    truth, forecast = (70 * x - 10 for x in pairs())
    found = measure([vgg], truth, forecast, (-10, 60))["lpips_vgg"].by_lead
    assert found == pytest.approx([0.0139936, 0.1730023, 0.3845651], abs=2e-6)


@pytest.mark.parametrize(
    ("convention", "expected"),
    [("openstl", [0.0023261, 0.0284933, 0.0654271]), ("predrnn", [0.0006862, 0.0084513, 0.022173])],
)
def test_alexnet_from_a_folder(alexnet_folder, convention, expected, monkeypatch):
    monkeypatch.setattr(perceptual, "BATCH_PIXELS", 2 * 37 * 50)  # Two frames, then one.
    found = measure([LPIPSAlex(alexnet_folder)], *pairs(), convention=convention)
    assert found["lpips_alex"].by_lead == pytest.approx(expected, abs=5e-7)


def test_vgg_cosine_and_perceptual_diversity(vgg):
    """The cosines are from PyTorch's `cosine_similarity`, on features computed there in float64."""
    cosines = np.array([0.9841517, 0.8277095, 0.6357341])
    truth, forecast = pairs()
    cosine = VGGCosine()
    metrics = [cosine, Diversity(cosine), Diversity(vgg)]
    found = measure(metrics, truth, np.stack([truth, forecast]))
    assert found["vgg_cosine"].by_lead == pytest.approx((1 + cosines) / 2, abs=2e-6)
    assert found["diversity_vgg_cosine"].by_lead == pytest.approx(1 - cosines, abs=2e-6)
    expected = [0.0139936, 0.1730023, 0.3845651]
    assert found["diversity_lpips_vgg"].by_lead == pytest.approx(expected, abs=2e-6)


def test_frames_with_masked_pixels_are_left_out(alexnet_folder):
    truth, forecast = pairs()
    truth[0, 1, 0, 0] = np.nan
    found = measure([LPIPSAlex(alexnet_folder)], truth, forecast)["lpips_alex"]
    assert found.by_lead == pytest.approx([0.0023261, None, 0.0654271], abs=5e-7)


def test_missing_or_wrong_weights_say_what_to_supply(alexnet_folder, tmp_path):
    save_file({k: v[:1] for k, v in random_alexnet().items()}, tmp_path / "cut.safetensors")
    for metric, message in [
        (LPIPSAlex(), "no download. Set lpips_alex's `weights` to a folder"),
        (LPIPSVGG(tmp_path), r"(?s)does not load.*model.safetensors from the hub model timm/vgg16"),
        (LPIPSVGG(alexnet_folder), "does not load.*features.2.weight"),
        (LPIPSAlex(tmp_path / "cut.safetensors"), r"is \(1, 3, 11, 11\), not \(64, 3, 11, 11\)"),
    ]:
        with pytest.raises(UserError, match=message):
            metric.for_data(DATA)


def test_a_failed_download_and_a_missing_extra_say_what_to_do(monkeypatch):
    def offline(*arguments):
        raise huggingface_hub.errors.LocalEntryNotFoundError("No connection.")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(UserError, match=r"could not be downloaded: No connection.\nSet lpips_vgg"):
        LPIPSVGG().for_data(DATA)
    monkeypatch.setitem(sys.modules, "safetensors", None)
    with pytest.raises(UserError, match=r"pip install 'vp-keras\[pretrained\]'"):
        LPIPSVGG().for_data(DATA)


@pytest.mark.parametrize("shape", [(15, 32, 1), (32, 32, 2)])
def test_unfit_frames_are_refused(shape):
    with pytest.raises(UserError, match="1 or 3 channels and 16 pixels"):
        LPIPSVGG().check(shape)
