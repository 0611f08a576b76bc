"""A restorer whose answer can be worked out, and videos as users have them."""

from fractions import Fraction

import av
import numpy as np
from keras import ops
from scipy import ndimage

from vp_keras.models import Restorer

ENTRY_POINTS = {"vp_keras.models": {"toy_smoother": "tests.restoration.toy:Smoother"}}
RECIPE = {
    "data": {"type": "compressed", "crop": [16, 16], "context": 3},
    "model": {"type": "toy_smoother"},
    "train": {"steps": 2, "batch_size": 2, "validation_clips": 2},
}
SHARES = 0.5, 0.3, 0.2  # Of the frame before, the frame itself and the frame after.


class Smoother(Restorer):
    """Moves each pixel towards a weighted mean of the 3×3 means in three frames."""

    reach = 1
    margin = 1

    def build(self, frames_shape):
        self.strength = self.add_weight((), lambda shape, dtype: ops.convert_to_tensor(0.25))

    def encode(self, frames):
        padded = ops.pad(frames, [(0, 0), (1, 1), (1, 1), (0, 0)])
        return ops.average_pool(padded, 3, 1)

    def restore(self, frame, features):
        mean = sum(share * features[:, t] for t, share in enumerate(SHARES))
        return frame + self.strength * (mean - frame)

    def loss_terms(self, batch, step):
        restored = self.restore(batch["frames"][:, 1], self.encode_clips(batch["frames"]))
        return {"mse": ops.mean((restored - batch["clean"][:, 1]) ** 2, axis=(1, 2, 3))}


def smoothed(frames, run):
    """What a run of `Smoother` should make of `(T, H, W, C)` on [0, 1]."""
    means = ndimage.uniform_filter(frames, (1, 3, 3, 1), mode="constant")
    mean = ndimage.correlate1d(means, SHARES, axis=0, mode="nearest")
    return (frames + float(run.model.model.strength.numpy()) * (mean - frames)).clip(0, 1)


def scenery(frames, height, width, seed=0):
    """uint8 RGB `(T, H, W, 3)`: soft colours that drift, and stay well inside the range."""
    noise = np.random.default_rng(seed).normal(size=(height, width + 3 * frames, 3))
    soft = ndimage.gaussian_filter(noise, (1.5, 1.5, 0))
    picture = (128 + 25 * soft / soft.std()).clip(40, 215).astype("uint8")
    return np.stack([picture[:, 3 * t : 3 * t + width] for t in range(frames)])


def write(path, pictures, layout="yuv420p", codec="libx264", times=None, sound=None, prepare=None):
    """`times` are in milliseconds. `prepare` may change the video stream before it starts."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        video = container.add_stream(codec, 25, time_base=Fraction(1, 1000))
        (video.height, video.width), video.pix_fmt = pictures.shape[1:3], layout
        if prepare:
            prepare(video)
        if sound:
            audio = container.add_stream(sound, 48_000, layout="mono")
            audio.metadata["language"] = "fin"
            tone = 0.5 * np.sin(np.arange(14_400, dtype="float32") / 10)
            frame = av.AudioFrame.from_ndarray(tone[None], "flt", "mono")
            frame.sample_rate, frame.pts = 48_000, 0
            container.mux([*audio.encode(frame), *audio.encode()])
        for t, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
            frame.pts, frame.time_base = times[t] if times else 40 * t, Fraction(1, 1000)
            container.mux(video.encode(frame))
        container.mux(video.encode())
    return path


def decode(path):
    with av.open(str(path)) as container:
        return list(container.decode(video=0))


def plane(frames, index):
    """One plane of each frame as stored, `(T, H, W, 1)`."""
    dtype = "uint8" if frames[0].format.components[0].bits == 8 else "uint16"
    planes = [frame.planes[index] for frame in frames]
    rows = [np.frombuffer(p, dtype).reshape(p.height, -1)[:, : p.width] for p in planes]
    return np.stack(rows)[..., None]
