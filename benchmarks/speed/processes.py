"""Calls functions in other processes, so that frameworks, failures and memory stay apart."""

import contextlib
import json
import os
import pkgutil
import select
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

_shared = {}


class Failed(Exception):
    """The other process raised an error, died or ran out of time."""


def call(function, *arguments, python=sys.executable, fresh=True):
    """Returns what `function`, written `module:name`, returns in another process.

    The arguments and the result travel as JSON. A `fresh` process serves this call alone, so its
    peak memory is this call's. Otherwise the part's calls share one, which saves starting it.
    """
    if fresh:
        with contextlib.closing(Worker(python)) as worker:
            return worker.call(function, arguments)
    if python not in _shared or _shared[python].process.poll() is not None:
        _shared[python] = Worker(python)
    return _shared[python].call(function, arguments)


def close_shared():
    while _shared:
        _shared.popitem()[1].close()


class Worker:
    timeout = 300.0

    def __init__(self, python):
        self.log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self.process = subprocess.Popen(
            [Path(shutil.which(python) or python).absolute(), "-m", __name__],
            cwd=Path(__file__).parents[2],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            text=True,
        )

    def call(self, function, arguments):
        print(json.dumps([function, arguments]), file=self.process.stdin, flush=True)
        if not select.select([self.process.stdout], [], [], self.timeout)[0]:
            self.close()
            raise Failed(f"over {self.timeout:g} s")
        if answer := self.process.stdout.readline():
            return json.loads(answer)
        status = self.process.wait()
        self.log.seek(0)
        log = self.log.read()
        self.close()
        print(log[-4000:], file=sys.stderr)
        raise Failed(signal.strsignal(-status) if status < 0 else log.strip().rpartition("\n")[2])

    def close(self):
        self.process.kill()
        self.process.wait()
        for file in self.process.stdin, self.process.stdout, self.log:
            file.close()


def serve():
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What the functions print must not be taken for an answer.
    for line in sys.stdin:
        function, arguments = json.loads(line)
        print(json.dumps(pkgutil.resolve_name(function)(*arguments)), file=answers, flush=True)


if __name__ == "__main__":
    serve()
