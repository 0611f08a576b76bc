"""A predict request, from its body to its reply."""

import asyncio
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from vp_keras.errors import UserError
from vp_keras.serving import forms
from vp_keras.serving.batching import Batcher, joined, rows
from vp_keras.serving.checks import Work, checked
from vp_keras.serving.guard import Exchange
from vp_keras.serving.limits import Limits, Refusal
from vp_keras.serving.servable import Servable, Signature
from vp_keras.typing import Batch

T = TypeVar("T")
SMALL = 2**19  # Bytes that are read or written in a few milliseconds, and so need no thread.


class Predictor:
    """Requests are checked before they queue, so a bad one never waits for the model."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.batcher = Batcher()
        self.coders = ThreadPoolExecutor(2, "coder")
        self.queued = 0

    async def __call__(
        self, exchange: Exchange, query: Mapping[str, str], model: Servable
    ) -> tuple[bytes, str]:
        """Returns the reply and its media type."""
        asked, work = await self._read(exchange, query, model)
        accept = exchange.headers.get("accept")
        media = accept if accept in (forms.JSON, forms.NPY, forms.NPZ) else asked.media
        outputs = asked.signature.outputs
        if media == forms.NPY and len(outputs) > 1 and "prediction" not in outputs:
            raise UserError(f"{asked.signature.name} has several outputs. Accept {forms.NPZ}.")

        def make_room(values: int) -> None:
            self.limits.check_reply(size := forms.reply_bytes(values, media))
            exchange.hold(sum(each.nbytes for each in work.inputs.values()) + 4 * values + size)

        make_room(work.values)
        if self.queued >= self.limits.queue:
            raise Refusal(503, f"The queue is full, with {self.queued} requests. Try again.")
        self.queued += 1
        running = asyncio.create_task(self._run(asked.signature, work, make_room))
        gone = asyncio.create_task(exchange.receive())
        try:
            await asyncio.wait([running, gone], return_when=asyncio.FIRST_COMPLETED)
            if not running.done():
                raise Refusal(499, "The client has gone.")
        finally:
            self.queued -= 1
            running.cancel()
            gone.cancel()
        results = running.result()
        size = forms.reply_bytes(sum(each.size for each in results.values()), media)
        return await self._code(size, forms.write, results, asked, media), media

    async def _read(
        self, exchange: Exchange, query: Mapping[str, str], model: Servable
    ) -> tuple[forms.Asked, Work]:
        body = await exchange.body()

        def read() -> tuple[forms.Asked, Work]:
            content_type = exchange.headers.get("content-type", "")
            asked = forms.read(body, content_type, query, model, self.limits)
            work = checked(asked, model.data, self.limits)
            asked.inputs = work.inputs  # Lets go of the undecoded arrays.
            return asked, work

        return await self._code(len(body), read)

    async def _run(
        self, function: Signature, work: Work, make_room: Callable[[int], None]
    ) -> Batch:
        """A large request queues anew for each batch, so that others get their turn."""
        parts = []
        for start in range(0, work.clips, work.batch):
            inputs = rows(work.inputs, start, start + work.batch)
            parts.append(await self.batcher.run(function, inputs, work.batch, work.horizon))
            # Only now is the size of states and other extra outputs known.
            make_room(work.clips * sum(each[0].size for each in parts[0].values()))
        return joined(parts)

    async def _code(self, size: int, function: Callable[..., T], *arguments: Any) -> T:
        if size <= SMALL:
            return function(*arguments)
        return await asyncio.wrap_future(self.coders.submit(function, *arguments))
