"""Running concurrent requests as one call of the model."""

import asyncio
import dataclasses
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from vp_keras.typing import Batch

Function = Callable[[Batch], Batch]
CALLS = 2
LINGER_SECONDS = 0.02


@dataclasses.dataclass(eq=False)
class _Job:
    function: Function
    inputs: Batch
    clips: int
    most: int
    kind: object
    result: asyncio.Future[Batch]


class Batcher:
    """Starts a call as soon as a thread is free. What arrived meanwhile shares the next call.

    The clients of a shared call tend to come back together. So after one it waits a moment for as
    many again, since otherwise the first to return would take a whole call for itself.
    """

    def __init__(self, calls: int = CALLS) -> None:
        self.waiting: list[_Job] = []
        self.running: dict[asyncio.Task[None], list[_Job]] = {}
        self.calls = calls
        self.threads = ThreadPoolExecutor(calls, "model")
        self.awaited = 0
        self.lingering: asyncio.TimerHandle | None = None

    async def run(self, function: Function, inputs: Batch, most: int, tag: object) -> Batch:
        """Returns `function(inputs)`. If cancelled while it waits, it is never run.

        Args:
            most: Clips that the call may hold in all.
            tag: Must agree, as the function and the shapes must, for inputs to share a call.
        """
        kind = function, tag, {name: value.shape[1:] for name, value in inputs.items()}
        clips = len(next(iter(inputs.values())))
        job = _Job(function, inputs, clips, most, kind, asyncio.get_running_loop().create_future())
        self.waiting.append(job)
        self._start()
        try:
            return await job.result
        finally:
            if job in self.waiting:
                self.waiting.remove(job)

    def _start(self) -> None:
        while self.waiting and len(self.running) < self.calls:
            if len(self.waiting) < self.awaited:
                return
            self.awaited = 0
            jobs = self._take()
            task = asyncio.create_task(self._call(jobs))
            self.running[task] = jobs
            task.add_done_callback(self._finished)

    def _take(self) -> list[_Job]:
        """The oldest job, and those that can join it."""
        first = self.waiting[0]
        alike = [job for job in self.waiting if job.kind == first.kind]
        busy = sum(j.clips for jobs in self.running.values() for j in jobs if j.kind == first.kind)
        share = -(-(busy + sum(job.clips for job in alike)) // self.calls)
        jobs, room = [], max(first.clips, min(first.most, share))
        for job in alike:
            if job.clips <= room:
                room -= job.clips
                jobs.append(job)
                self.waiting.remove(job)
        return jobs

    def _finished(self, task: asyncio.Task[None]) -> None:
        if self.lingering:
            self.lingering.cancel()
        self.awaited = len(self.running.pop(task))
        self.lingering = task.get_loop().call_later(LINGER_SECONDS, self._stop_lingering)
        self._start()

    def _stop_lingering(self) -> None:
        self.awaited = 0
        self._start()

    async def _call(self, jobs: list[_Job]) -> None:
        if not (jobs := [job for job in jobs if not job.result.done()]):
            return
        try:
            results = await asyncio.wrap_future(self.threads.submit(_together, jobs))
        except Exception as error:
            if len(jobs) > 1:  # Each is tried alone, so that only the one at fault fails.
                for job in jobs:
                    await self._call([job])
            elif not jobs[0].result.done():
                jobs[0].result.set_exception(error)
            return
        for job, result in zip(jobs, results, strict=True):
            if not job.result.done():
                job.result.set_result(result)


def joined(batches: list[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def rows(batch: Batch, start: int, stop: int) -> Batch:
    return {name: value[start:stop] for name, value in batch.items()}


def _together(jobs: list[_Job]) -> list[Batch]:
    outputs = jobs[0].function(joined([job.inputs for job in jobs]))
    ends = np.cumsum([job.clips for job in jobs])
    if unbatched := [name for name, value in outputs.items() if value.shape[:1] != (ends[-1],)]:
        raise RuntimeError(f"The model's {', '.join(unbatched)} has no batch axis.")
    return [rows(outputs, end - job.clips, end) for job, end in zip(jobs, ends, strict=True)]
