import io
import json

import numpy as np
import pytest
from PIL import Image
from skimage.color import rgb2ycbcr
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from tests.restoration import toy
from tests.samples import vpk
from vp_keras.data.compressed import Compressed
from vp_keras.errors import UserError
from vp_keras.evaluation.gains import fluctuation

HELD_OUT = {"validation": "b", "test": ["c", "d"]}


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    """The two that are scored differ in length and size."""
    folder = tmp_path_factory.mktemp("videos")
    shapes = (2, 16, 16), (2, 16, 16), (9, 16, 16), (3, 32, 48)
    for seed, (name, shape) in enumerate(zip("abcd", shapes, strict=True)):
        toy.write(folder / f"{name}.mkv", toy.scenery(*shape, seed), codec="ffv1")
    return folder


def overrides(videos):
    return f"data.path={videos}", "data.validation=b", "data.test=[c,d]"


def curves(run, videos):
    """For each test video, PSNR and SSIM by frame: `(restored or compressed, metric, T)`."""

    def luma(frames):
        return rgb2ycbcr(frames)[..., 0] / 255 if frames.shape[-1] == 3 else frames[..., 0]

    def both(truth, answer):
        window = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}
        ssim = structural_similarity(truth, answer, data_range=1, **window)
        return peak_signal_noise_ratio(truth, answer, data_range=1), ssim

    data = Compressed(path=videos, channels=run.data.frame_shape[-1], **HELD_OUT)
    for pair in data.open().test.pairs:
        degraded, clean = (video / 255 for video in pair.videos())
        answers = toy.smoothed(degraded, run), degraded
        yield np.array([list(map(both, luma(clean), luma(x))) for x in answers]).swapaxes(1, 2)


@pytest.mark.parametrize(("which", "luma"), [("run", "as stored"), ("colour_run", "BT.601")])
def test_gains_are_means_over_frames_and_then_over_videos(request, videos, which, luma):
    run = request.getfixturevalue(which)
    scored = run.score(*overrides(videos))
    scores, preview = scored.scores, scored.preview
    expected = list(curves(run, videos))

    gains = np.array([(after - before).mean(-1) for after, before in expected])
    found = [scores, *scores["sequences"].values()]
    found = [[each["metrics"][name] for name in ("delta_psnr", "delta_ssim")] for each in found]
    np.testing.assert_allclose(found, [gains.mean(0), *gains], atol=1e-4)
    baseline = scores["baselines"]["compressed"]
    assert baseline["delta_psnr"] == 0
    assert baseline["luma_psnr"] == pytest.approx(np.mean([c[1, 0].mean() for c in expected]))
    deviation = np.mean([each[0, 0].std() for each in expected])
    assert scores["metrics"]["psnr_std"] == pytest.approx(deviation, abs=1e-4)
    assert luma in scores["protocol"]["luma"]
    assert Image.open(io.BytesIO(preview)).n_frames == 3


def test_some_frames_are_scored_from_their_true_neighbours(run, videos):
    scores = run.evaluate(*overrides(videos), "eval.clips=3")
    (after, before), _ = curves(run, videos)
    expected = (after - before)[0, [0, 4, 8]].mean()
    assert scores["metrics"]["delta_psnr"] == pytest.approx(expected, abs=1e-4)
    assert "psnr_std" not in scores["metrics"]


def test_black_frames_that_the_codec_leaves_exact_do_not_swamp_the_gain(run, tmp_path):
    lengths = {"a": (2, 0), "b": (2, 0), "c": (6, 2), "d": (3, 3)}
    for seed, (name, (length, black)) in enumerate(lengths.items()):
        frames = toy.scenery(length, 64, 64, 10 + seed)
        frames[:black] = 0
        toy.write(tmp_path / f"{name}.mkv", frames, codec="ffv1")
    scores = run.evaluate(*overrides(tmp_path))
    with np.errstate(divide="ignore"):
        (after, before), _ = curves(run, tmp_path)
    assert np.isinf(before[0, :2]).all() and np.isfinite(after[0]).all()
    expected = (after - before)[0, 2:].mean(), after[0, 2:].std()
    found = scores["metrics"]["delta_psnr"], scores["metrics"]["psnr_std"]
    assert found == pytest.approx(expected, abs=1e-4)
    assert scores["sequences"]["d.mkv"]["metrics"]["delta_psnr"] is None
    assert "leave out: 5." in scores["protocol"]["notes"][-1]


def test_fluctuation_pairs_each_peak_with_its_nearest_valley():
    curve = np.array([30, 34, 33, 32, 29, 31, 31, 30.5, 30, 35])
    # The peak of 34 and the flat one of 31 are both nearest to the valley of 29.
    assert fluctuation(curve)["psnr_pvd"] == pytest.approx((5 + 2) / 2)
    assert fluctuation(np.arange(5.0))["psnr_pvd"] is None


def test_the_command_names_the_luma_the_codec_and_each_video(run, videos):
    text = vpk("eval", run.folder.path, *overrides(videos)).stdout
    for part in ("12 whole frames", "Y plane", "HEVC at QP 37", "compressed", "d.mkv"):
        assert part in text


def test_a_seen_video_is_refused_at_any_qp(run):
    with pytest.raises(UserError, match="would flatter"):
        run.evaluate("data.qp=30", "data.test=glyphs_0")
    assert json.loads(run.folder.scores.read_text())["protocol"]["clips"] == 8
