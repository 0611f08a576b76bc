"""Ctrl-C and SIGTERM as requests to stop after the current step."""

import contextlib
import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator

from vp_keras.progress import console

SIGNALS = (signal.SIGINT, signal.SIGTERM)
ECHO_SECONDS = 0.5  # Wrappers such as `timeout` deliver one request twice.


@contextlib.contextmanager
def deferred() -> Iterator[Callable[[], int]]:
    """Yields a function that gives the signal received, or 0. A second one ends the process.

    Only the main thread can handle signals, so in any other they are left as they are.
    """
    if threading.current_thread() is not threading.main_thread():
        yield lambda: 0
        return
    received: list[int] = []
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    watcher = threading.Thread(target=_watch, args=(reader,), daemon=True)
    watcher.start()
    with contextlib.ExitStack() as undo:
        for action in (reader.close, watcher.join, writer.close):
            undo.callback(action)
        undo.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(writer.fileno()))
        for each in SIGNALS:
            before = signal.signal(each, lambda number, frame: received.append(number))
            undo.callback(signal.signal, each, before or signal.SIG_DFL)
        yield lambda: received[0] if received else 0


def leave(number: int) -> BaseException:
    """Returns what to raise, once the run is saved, for the signal that was put off."""
    return KeyboardInterrupt() if number == signal.SIGINT else SystemExit(128 + number)


def _watch(wakeups: socket.socket) -> None:
    """Python runs no handler while TensorFlow compiles or waits for a worker. A thread does run."""
    first = None
    while byte := wakeups.recv(1):
        if byte[0] not in SIGNALS:
            continue
        if first is None:
            first = time.monotonic()
            console.print("Stopping after this step. Repeat to stop at once, without saving.")
        elif time.monotonic() - first > ECHO_SECONDS:
            os._exit(128 + byte[0])
