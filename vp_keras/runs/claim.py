"""One training process at a time in a run folder."""

from typing import Any, Self

import filelock

from vp_keras.errors import UserError
from vp_keras.runs.folder import RunFolder


class Claim:
    """A lock that the system drops when its process ends, however it ends.

    Entering takes it only if its file exists, so that a mistake found later has made no file.
    `take` must then come before the first write.
    """

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self.lock = filelock.FileLock(folder.lock, blocking=False)

    def __enter__(self) -> Self:
        if self.folder.lock.exists():
            self._acquire()
        self.seen = self._progress()
        return self

    def __exit__(self, *details: Any) -> None:
        self.lock.release(force=True)

    def take(self) -> None:
        self.folder.path.mkdir(parents=True, exist_ok=True)
        self._acquire()
        if self._progress() != self.seen:
            raise self._refusal("has just trained")

    def _acquire(self) -> None:
        try:
            self.lock.acquire()
        except filelock.Timeout as error:
            raise self._refusal("is training") from error

    def _progress(self) -> tuple[Any, ...]:
        return self.folder.holds_a_run(), self.folder.saved_checkpoints()

    def _refusal(self, doing: str) -> UserError:
        return UserError(
            f"Another process {doing} in {self.folder.path}. "
            "Try again when it has ended, or choose another folder with -o."
        )
