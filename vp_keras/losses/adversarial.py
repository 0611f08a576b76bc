"""The losses of a generative adversarial network."""

from typing import Literal, TypeAlias, get_args

from keras import ops

from vp_keras.errors import OptionError
from vp_keras.typing import Tensor

AdversarialForm: TypeAlias = Literal["least_squares", "log"]


def adversarial_loss(logits: Tensor, real: bool, form: AdversarialForm) -> Tensor:
    """How far a discriminator is from calling each clip `real` (1) or generated (0).

    A discriminator minimises it with the true labels, and a generator with `real=True`.

    Args:
        logits: `(B, ...)`, before any sigmoid.
        real: The label.
        form: `least_squares` (Mao et al., 2017, without the ½), or `log`: binary cross-entropy.

    Returns:
        `(B,)` in float32: the mean over the other axes.
    """
    if form not in get_args(AdversarialForm):
        raise OptionError("form", f"It must be least_squares or log, not {form!r}.")
    logits = ops.cast(logits, "float32")
    if form == "log":
        errors = ops.softplus(-logits if real else logits)
    else:
        errors = ops.square(logits - float(real))
    return ops.mean(ops.expand_dims(errors, -1), tuple(range(1, len(errors.shape) + 1)))
