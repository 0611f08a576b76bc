"""Moving a frame's pixels, and blending the results (Finn et al., 2016)."""

from typing import Literal

from keras import ops

from vp_keras.typing import Shape, Tensor

Padding = Literal["symmetric", "constant"]
FLOOR = 1e-12


def normalised_kernels(logits: Tensor) -> Tensor:
    """Makes each kernel of `(..., k, k, N)` positive, with sum 1. Negative logits get no weight."""
    weights = ops.relu(ops.cast(logits, "float32") - FLOOR) + FLOOR  # FLOOR is 0 in float16.
    return ops.cast(weights / ops.sum(weights, axis=(-3, -2), keepdims=True), logits.dtype)


def cdna(frames: Tensor, kernels: Tensor, padding: Padding = "symmetric") -> Tensor:
    """Cross-correlates each frame `(B, H, W, C)` with its own kernels `(B, k, k, N)`.

    Returns:
        `(B, H, W, C, N)`.
    """
    size, count = kernels.shape[-2:]
    clips, height, width, channels = ops.shape(frames)
    shifted = ops.reshape(_shifts(frames, size, padding), (clips, size * size, -1))
    warped = ops.einsum("bkp,bkn->bpn", shifted, ops.reshape(kernels, (-1, size * size, count)))
    return ops.reshape(warped, (clips, height, width, channels, count))


def dna(frames: Tensor, kernels: Tensor) -> Tensor:
    """As `cdna`, with kernels for each pixel: `(B, H, W, k, k, N)`."""
    size, count = kernels.shape[-2:]
    clips, height, width, channels = ops.shape(frames)
    shifted = ops.transpose(_shifts(frames, size, "symmetric"), (0, 3, 4, 5, 1, 2))
    shifted = ops.reshape(shifted, (clips, height, width, channels, size * size, 1))
    kernels = ops.reshape(kernels, (clips, height, width, 1, size * size, count))
    return ops.sum(shifted * kernels, axis=4)


def flow_warp(frames: Tensor, flows: Tensor) -> Tensor:
    """Reads each frame bilinearly at p + flow(p), for N flows `(B, H, W, 2, N)` of (dx, dy).

    Returns:
        `(B, H, W, C, N)`. Beyond the frame, its edge continues.
    """
    clips, height, width, channels = ops.shape(frames)
    flows, table = ops.cast(flows, "float32"), ops.reshape(frames, (-1, channels))
    first = ops.reshape(ops.arange(clips, dtype="int32"), (-1, 1, 1, 1)) * height
    columns = _between(flows[:, :, :, 0], width, (-1, 1))
    warped = sum(
        ops.take(table, (first + row) * width + column, axis=0)
        * ops.cast(down * across, frames.dtype)[..., None]
        for row, down in _between(flows[:, :, :, 1], height, (-1, 1, 1))
        for column, across in columns
    )
    return ops.swapaxes(warped, 3, 4)


def _between(shift: Tensor, side: Tensor, shape: Shape) -> list[tuple[Tensor, Tensor]]:
    """The two pixels either side of each shifted one along an axis, and their weights."""
    whole = ops.stop_gradient(ops.floor(shift))
    index = ops.reshape(ops.arange(side, dtype="int32"), shape) + ops.cast(whole, "int32")
    shares = 1 - (shift - whole), shift - whole
    return [(ops.clip(index + step, 0, side - 1), share) for step, share in enumerate(shares)]


def composite(candidates: Tensor, masks: Tensor) -> Tensor:
    """Blends `(B, H, W, C, N)` by masks `(B, H, W, N)` into `(B, H, W, C)`."""
    return ops.sum(candidates * ops.expand_dims(masks, 3), axis=-1)


def _shifts(frames: Tensor, size: int, padding: Padding) -> Tensor:
    """Returns `(B, k, k, H, W, C)`, in which `[:, i, j]` holds each pixel's neighbour (i, j)."""
    reach, (clips, height, width, channels) = size // 2, ops.shape(frames)
    if padding == "constant":
        x = ops.pad(frames, [(0, 0), (reach, reach), (reach, reach), (0, 0)])
    else:  # Spelt out, since ONNX has no symmetric padding.
        x = frames
        for axis in (1, 2):
            before = (slice(None),) * axis
            first = [x[(*before, slice(i, i + 1))] for i in reversed(range(reach))]
            last = [x[(*before, slice(-1 - i, -i or None))] for i in range(reach)]
            x = ops.concatenate([*first, x, *last], axis)
    # Sliced with few axes and by `ops.slice`, whose gradient is several times faster on a CPU.
    rows, row = height + 2 * reach, width * channels
    x = ops.reshape(x, (clips, rows, -1))
    x = ops.stack([ops.slice(x, (0, 0, j * channels), (clips, rows, row)) for j in range(size)], 1)
    x = ops.stack([ops.slice(x, (0, 0, i, 0), (clips, size, height, row)) for i in range(size)], 1)
    return ops.reshape(x, (clips, size, size, height, width, channels))
