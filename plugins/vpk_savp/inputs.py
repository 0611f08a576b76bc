"""What a rollout is given at each step: true frames, actions and states."""

from typing import Annotated

from annotated_types import Ge
from keras import ops

from vp_keras.description import Description
from vp_keras.errors import UserError
from vp_keras.typing import Batch, Tensor

Size = Annotated[int, Ge(0)]


def check_entries(entries: dict[str, int], data: Description) -> None:
    """Compares the model's `action_size` and `state_size` with the fields that it uses."""
    for name, size in entries.items():
        if size and (shape := data.fields[name].shape) != (None, size):
            raise UserError(
                f"model.{name[:-1]}_size is {size}, but the data's {name} are {shape[1:]} a frame."
            )


def check_given(needs: tuple[str, ...], inputs: Batch) -> None:
    if missing := [name for name in needs if name not in inputs]:
        raise UserError(f"This model needs {' and '.join(missing)} beside the frames.")


def in_context(frames: Tensor, context: Tensor, steps: Tensor) -> Tensor:
    numbers = ops.arange(steps, dtype="int32")
    return ops.broadcast_to(numbers[None] < context, (ops.shape(frames)[0], steps))


def leading_actions(actions: Tensor, steps: Tensor) -> Tensor:
    """Returns an action for each step. With too few, an export fails on the reshape."""
    clips, given, size = ops.shape(actions)
    if isinstance(given, int) and isinstance(steps, int) and given < steps:
        raise UserError(f"This context and horizon need {steps} actions, but there are {given}.")
    return ops.reshape(actions[:, :steps], (clips, steps, size))
