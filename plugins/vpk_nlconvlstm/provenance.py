"""Pictures of where the middle frame's state came from."""

import itertools
from collections.abc import Callable

import numpy as np
from keras import ops

from vp_keras.models import Picture
from vp_keras.typing import Batch, Tensor
from vpk_nlconvlstm.warp import Similarity

PROBES = np.array(list(itertools.product((1 / 6, 1 / 2, 5 / 6), repeat=2)))  # Each y and x.

PICTURES = {
    "sources": Picture(
        "heat",
        "Where the state of nine pixels of the middle frame came from, each scaled to its peak.",
    ),
    "arrows": Picture(
        "arrows", "From each of the nine pixels to its largest source, frame by frame."
    ),
    "aligned": Picture("frames", "Each frame, carried to the middle one as its state was."),
    "shift": Picture(
        "signed",
        "How far from each pixel of the middle frame its sources lie on average, in pixels.",
        ("to the right", "down"),
    ),
}


def traced(
    frames: Tensor, features: Tensor, reach: int, similarity: Callable[[Tensor, Tensor], Similarity]
) -> Batch:
    """Returns `PICTURES` for clips `(B, T, H, W, C)`. They are blank at frames out of `reach`.

    They follow the warps alone, and leave out what the gates forget and the kernels spread.
    """
    clips, length, height, width, channels = frames.shape
    centre = length // 2
    places = np.stack(np.meshgrid(np.arange(width), np.arange(height)), -1).astype("float32")
    places = ops.broadcast_to(places, (clips, height, width, 2))
    probes = np.zeros((clips, height, width, len(PROBES)), "float32")
    rows, columns = (PROBES * (height, width)).astype(int).T
    probes[:, rows, columns, np.arange(len(PROBES))] = 1

    shares = {centre: ops.convert_to_tensor(probes)}
    carried = {centre: ops.concatenate([frames[:, centre], places], axis=-1)}
    arrows = []
    for way in (-1, 1):
        chain: list[Similarity] = []
        for t in range(centre + way, centre + way * (reach + 1), way):
            if 0 <= t < length:
                chain.insert(0, similarity(features[:, t], features[:, t - way]))
                shares[t] = chain[0].trace(shares[t - way])
                carried[t] = ops.concatenate([frames[:, t], places], axis=-1)
                for link in chain:
                    carried[t] = link.warp(carried[t])
                ends = [_peaks(shares[each], each) for each in (t - way, t)]
                arrows.append(ops.concatenate([*ends, ops.ones_like(ends[0][..., :1])], axis=-1))

    def over_time(maps: dict[int, Tensor]) -> Tensor:
        return ops.stack([maps.get(t, 0 * maps[centre]) for t in range(length)], axis=1)

    peaked = {t: x / ops.max(x, axis=(1, 2), keepdims=True) for t, x in shares.items()}
    return {
        "sources": ops.max(over_time(peaked), axis=-1, keepdims=True),
        "arrows": ops.concatenate([ops.zeros((clips, 0, 7)), *arrows], axis=1),
        "aligned": over_time({t: x[..., :channels] for t, x in carried.items()}),
        "shift": over_time({t: x[..., channels:] - places for t, x in carried.items()}),
    }


def _peaks(shares: Tensor, frame: int) -> Tensor:
    """`(B, H, W, N)` to `(B, N, 3)`: the frame's number, and each map's peak as x and y."""
    clips, height, width, count = shares.shape
    peak = ops.argmax(ops.reshape(shares, (clips, height * width, count)), axis=1)
    x, y = (ops.cast(each, "float32") + 0.5 for each in (peak % width, peak // width))
    return ops.stack([ops.full_like(x, frame), x / width, y / height], axis=-1)
