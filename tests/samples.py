"""Small inputs that the tests make for themselves."""

import hashlib

import av
import numpy as np
from click.testing import CliRunner

from vp_keras.cli import main

# 14×18 is not a multiple of the patch size, so padding is always in play.
RECIPE = """\
data: {type: videos, path: clips, channels: 1, context: 3, horizon: 3}
model: {type: mim, filters: 8, layers: 2, kernel_size: 3, patch_size: 4, sampling: scheduled}
train:
  steps: 120
  batch_size: 4
  checkpoint_every: 40
  optimizer: {type: adam, learning_rate: 2e-2}
"""


def sliding_bar(frames, start=0):
    """uint8 `(T, 14, 18, 1)`: a bar that moves 3 pixels a frame and wraps around."""
    picture = np.zeros((14, 18, 1), "uint8")
    picture[:, :4] = 255
    return np.stack([np.roll(picture, 3 * (start + t), axis=1) for t in range(frames)])


def write_video(path, frames, codec="ffv1", layout=None, stored_as=None):
    """By default without loss."""
    path.parent.mkdir(parents=True, exist_ok=True)
    layout = layout or ("gray" if frames.shape[-1] == 1 else "rgb24")
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 10)
        stream.height, stream.width = frames.shape[1:3]
        stream.pix_fmt = stored_as or layout.replace("rgb24", "bgr0")
        for frame in frames:
            pixels = np.ascontiguousarray(frame[..., 0] if frame.shape[-1] == 1 else frame)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, layout)))
        container.mux(stream.encode())
    return path


def vpk(*arguments):
    return CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)


def snapshot(folder):
    return {f: f.is_file() and hashlib.sha256(f.read_bytes()).digest() for f in folder.rglob("*")}
