"""Progress on stderr: a live bar on a terminal, and an occasional line anywhere else."""

import contextlib
import datetime
import time
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

SECONDS_BETWEEN_LINES = 15

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextlib.contextmanager
def progress(title: str) -> Iterator[Callable[..., None]]:
    """Yields `update(done, total, status="")`."""
    columns = TextColumn(title), BarColumn(), TextColumn("{task.description}", markup=False)
    first: list[tuple[float, int]] = []
    last_line = time.monotonic()

    def update(done: int, total: int, status: str = "") -> None:
        nonlocal last_line
        now, text = time.monotonic(), f"{done}/{total} {status}".rstrip()
        if not first:
            first.append((now, done))  # Timing starts here, after any compilation.
        elif done > first[0][1]:
            left = (now - first[0][0]) / (done - first[0][1]) * (total - done)
            text += f", {datetime.timedelta(seconds=round(left))} left"
        bar.update(task, completed=done, total=total, description=text)
        if not console.is_terminal and now - last_line > SECONDS_BETWEEN_LINES:
            console.print(title, text)
            last_line = now

    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("starting", total=None)
        yield update
