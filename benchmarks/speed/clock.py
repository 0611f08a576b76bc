"""Timing a function in this process."""

import resource
import time

# Calls are repeated until they have taken this long, so short ones are timed more often.
SECONDS = 1.5


def once(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def best(function, seconds=SECONDS):
    """The shortest of as many calls as fill `seconds`, and of at least one."""
    times = [once(function)]
    while sum(times) < seconds:
        times.append(once(function))
    return min(times)


def timed(function, seconds=SECONDS):
    """Times a first call and the `best` after it, under the names that `vpk bench` gives."""
    return {
        "first_call_seconds": once(function),
        "seconds": best(function, seconds),
        "peak_memory_bytes": peak_memory(),
    }


def peak_memory():
    """The most bytes that this process has held, on Linux."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
