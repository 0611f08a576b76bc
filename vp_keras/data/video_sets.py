"""What is said of many videos together: those that cannot be read, and their frame rates."""

from collections.abc import Iterable

from vp_keras.errors import UserError


def unreadable(faults: list[str], skip: bool, any_left: bool) -> list[str]:
    """Returns a note on the videos at fault if they may be skipped, and else names them all."""
    if faults and not (skip and any_left):
        hint = f"To go on without these {len(faults):,}, set data.skip_unreadable=true."
        raise UserError("\n".join(faults + [hint] * any_left))
    return [f"Unreadable videos left out: {len(faults):,}. {faults[0]}"] if faults else []


def median_step(time_steps: Iterable[float | None]) -> tuple[float | None, list[str]]:
    """Returns the usual seconds between frames, and a note if the videos differ in them."""
    if not (steps := sorted(filter(None, time_steps))):
        return None, []
    note = f"Frame rates differ: {1 / steps[-1]:.3g} to {1 / steps[0]:.3g} a second."
    return steps[len(steps) // 2], [note] * (steps[-1] > 1.05 * steps[0])
