"""TAU's regulariser."""

from keras import ops

from vp_keras.typing import Tensor

EPSILON = 1e-12


def differential_divergence(
    y_true: Tensor, y_pred: Tensor, temperature: float = 0.1, valid: Tensor | None = None
) -> Tensor:
    """KL(prediction ‖ truth) between the softmaxes of each change from one frame to the next.

    As in OpenSTL, it is a mean over pixels where the paper has a sum, and 0 for under 3 frames.

    Args:
        y_true: `(B, T, H, W, C)`, as are `y_pred` and `valid`.
        valid: A pixel counts only where this is non-zero in both frames.

    Returns:
        float32 `(B,)`.
    """
    batch, length = ops.shape(y_pred)[:2]
    if length <= 2:
        return ops.zeros((batch,), "float32")

    def flat(frames: Tensor) -> Tensor:
        frames = ops.broadcast_to(ops.cast(frames, "float32"), ops.shape(y_pred))
        return ops.reshape(frames, (batch, length, -1))

    p, q = ((each[:, 1:] - each[:, :-1]) / temperature for each in (flat(y_pred), flat(y_true)))
    counted = ops.ones_like(p)
    if valid is not None:
        counted = flat(valid)[:, 1:] * flat(valid)[:, :-1]
        p, q = (ops.where(counted > 0, each, -1e30) for each in (p, q))
    p, q = ops.softmax(p), ops.softmax(q)
    terms = counted * p * ops.log(p / (q + EPSILON) + EPSILON)
    return ops.sum(terms, axis=(1, 2)) / ops.maximum(ops.sum(counted, axis=(1, 2)), 1)
