"""Milliseconds a frame to score MSE, PSNR and SSIM, by the code that `vpk eval` runs and by a loop
over scikit-image's functions. Both get float32 frames and use the 11×11 Gaussian window. We compute
in float64, and scikit-image in float32. The difference is the largest relative one between the
scores by lead time.
"""

from functools import partial

from benchmarks.speed import Case, clock, processes

COLUMNS = {
    "scikit-image, ms": "{theirs:s}",
    "Ours, ms": "{ours:s}",
    "Ratio": "{ratio:.1f}",
    "Difference": "{difference:.0e}",
}
SHAPES = (  # Clips, frames, height, width, channels.
    (64, 10, 32, 32, 1),
    (32, 10, 64, 64, 1),
    (16, 10, 64, 64, 3),
    (4, 10, 127, 161, 3),
    (4, 10, 256, 256, 1),
    (1, 2, 720, 1280, 3),
)
TOLERANCE = 1e-4


def cases(options):
    for shape in SHAPES:
        label = "{}×{}, {}".format(*shape[2:4], "colour" if shape[4] == 3 else "grey")
        measure = partial(processes.call, f"{__name__}:measure", shape, fresh=False)
        yield Case({"Frames": label}, measure)


def measure(shape):
    import numpy as np
    import skimage
    from skimage import metrics as peer

    from vp_keras import metrics

    random = np.random.default_rng(0)
    truth = random.random(shape, "float32")
    forecast = (truth + 0.1 * random.standard_normal(shape, "float32")).clip(0, 1)
    window = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}

    def theirs():
        scores = np.empty((3, *shape[:2]))
        for clip, lead in np.ndindex(*shape[:2]):
            pair = truth[clip, lead], forecast[clip, lead]
            scores[:, clip, lead] = (
                peer.mean_squared_error(*pair),
                peer.peak_signal_noise_ratio(*pair, data_range=1),
                peer.structural_similarity(*pair, data_range=1, channel_axis=-1, **window),
            )
        return scores.mean(axis=1)

    def ours():
        scores = metrics.measure([metrics.MSE(), metrics.PSNR(), metrics.SSIM()], truth, forecast)
        return np.array([scores[name].by_lead for name in ("mse", "psnr", "ssim")])

    if not (difference := np.abs(ours() / theirs() - 1).max()) < TOLERANCE:
        raise RuntimeError(f"the scores differ by {difference:g}")
    times = {f.__name__: 1e3 * clock.best(f, 0.5) / (shape[0] * shape[1]) for f in (theirs, ours)}
    return times | {
        "ratio": times["theirs"] / times["ours"],
        "difference": difference,
        "peer": f"scikit-image {skimage.__version__}",
    }
