"""Dense optical flow, by pyramidal Lucas-Kanade under normalised convolution."""

from keras import ops

from vp_keras.typing import Tensor
from vpk_nowcast.grids import pixels, regrid, sample_valid

SMOOTHING = 5.0
PYRAMID = (16, 8, 4, 2, 1)  # Pixels to a cell. The coarsest bounds the speed that can be found.
NODE = 4  # Pixels between the points at which the flow is solved.
BLUR = 0.6  # In cells: enough to stop aliasing.
PULL = 0.1  # A window with this share of the frame's mean texture half trusts its own motion.


def optical_flow(frames: Tensor, valid: Tensor, smoothing: float = SMOOTHING) -> Tensor:
    """Returns the one motion field that best explains every pair of consecutive frames.

    Where there is no texture or no data, the motion is that of the surroundings. An empty field or
    a single frame has none. The result does not depend on the units of any channel.

    Args:
        frames: Finite float32 `(B, T, H, W, C)`.
        valid: The same shape; 1 where there is data, else 0.
        smoothing: Standard deviation, in pixels, of the window that shares one motion.

    Returns:
        `(B, 1, H, W, 2)`: the rows and columns that each pixel's content has just moved by.
    """
    size = ops.shape(frames)[2:4]
    both = ops.concatenate([_standardised(frames, valid), valid], axis=-1)
    flow = None
    for cell in PYRAMID:
        level, cover = ops.split(regrid(both, size, 1, cell, BLUR * cell), 2, axis=-1)
        level, observed = level / ops.maximum(cover, 1e-6), ops.cast(cover > 0.5, "float32")
        if flow is None:
            guess = ops.zeros_like(level[:, :1, :, :, :1] * pixels(level))
        else:
            guess = regrid(flow, size, NODE, cell, BLUR * max(NODE, cell)) / cell
        equations = _normal_equations(level, observed, guess)
        flow = _solve(_mean(equations), _mean(guess), PULL / 10)
        window = max(smoothing, 2 * cell)
        for sigma in (3 * window, window):
            flow = _solve(regrid(equations, size, cell, NODE, sigma), flow, PULL)
        flow = flow * cell
    return ops.stop_gradient(regrid(flow, size, NODE, 1, BLUR * NODE))


def _standardised(frames: Tensor, valid: Tensor) -> Tensor:
    axes = (1, 2, 3)
    # From the least value, not the mean, so that a constant field becomes exactly zero.
    least = ops.min(ops.where(valid > 0, frames, ops.max(frames, axes, True)), axes, True)
    frames = (frames - least) * valid
    return ops.divide_no_nan(frames, ops.max(frames, axes, keepdims=True))


def _mean(fields: Tensor) -> Tensor:
    return ops.mean(fields, axis=(2, 3), keepdims=True)


def _normal_equations(frames: Tensor, valid: Tensor, guess: Tensor) -> Tensor:
    """Linearises brightness constancy about `guess`, and sums over pairs and channels.

    Returns:
        `(B, 1, H, W, 5)`: yy, yx, xx and the two right-hand sides, relative to the mean texture.
    """
    later = frames[:, 1:]
    earlier, cover = sample_valid(frames[:, :-1], valid[:, :-1], pixels(frames) - guess)
    between, usable = (earlier + later) / 2, cover * valid[:, 1:]
    # A slope that touches a border would see an edge standing still, and pin the flow to it.
    up, down, left, right = _beside(usable)
    weight = usable * up * down * left * right
    up, down, left, right = _beside(between)
    dy, dx = (down - up) / 2, (right - left) / 2
    change = earlier - later + dy * guess[..., :1] + dx * guess[..., 1:]
    products = dy * dy, dy * dx, dx * dx, dy * change, dx * change
    sums = [ops.sum(weight * product, (1, 4), keepdims=True) for product in products]
    return ops.concatenate(sums, axis=-1) / (_mean(sums[0] + sums[2]) / 2 + 1e-9)


def _beside(fields: Tensor) -> tuple[Tensor, ...]:
    x = ops.pad(fields, [(0, 0), (0, 0), (1, 1), (1, 1), (0, 0)])
    return x[:, :, :-2, 1:-1], x[:, :, 2:, 1:-1], x[:, :, 1:-1, :-2], x[:, :, 1:-1, 2:]


def _solve(equations: Tensor, prior: Tensor, pull: float) -> Tensor:
    """Least squares, with a penalty of `pull` on the squared distance from `prior`."""
    yy, yx, xx, y, x = ops.split(equations, 5, axis=-1)
    yy, xx, y, x = yy + pull, xx + pull, y + pull * prior[..., :1], x + pull * prior[..., 1:]
    return ops.concatenate([xx * y - yx * x, yy * x - yx * y], axis=-1) / (yy * xx - yx * yx)
